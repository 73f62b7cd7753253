import { Command } from "commander";
import { systemClock } from "../time/clock.js";
import { addConnectFlags } from "./connect.js";
import { EXIT } from "./exit.js";
import { inspect } from "./inspect-findings.js";
import { reportJson, reportText } from "./inspect-report.js";
import { type InspectFlags, readMaterial } from "./inspect-source.js";
import { printJson } from "./output.js";

/** `certloom inspect`. */
export function inspectCommand(): Command {
  const command = new Command("inspect")
    .description(
      "Show what a Secret or PEM file holds, and check its chain and key. Exits with 1 on a problem.",
    )
    .argument(
      "<target...>",
      "a Secret (NAME, secret/NAME), a PEM file, a folder with tls.crt, or - for stdin",
    )
    .option("--key <file>", "the private key that should match")
    .option("--ca <file>", "the CAs that the chain should lead to, in place of ca.crt");
  return addConnectFlags(command, { allNamespaces: false }).action(run);
}

async function run(target: string[], flags: InspectFlags): Promise<void> {
  const inspection = inspect(await readMaterial(target, flags), systemClock.now());
  if (flags.output === "json") printJson(reportJson(inspection));
  else process.stdout.write(reportText(inspection));
  process.exitCode = inspection.ok ? EXIT.ok : EXIT.notWell;
}
