import { Command } from "commander";
import { systemClock } from "../time/clock.js";
import { addConnectFlags } from "./connect.js";
import { EXIT } from "./exit.js";
import { inspect } from "./inspect-findings.js";
import { reportJson, reportText } from "./inspect-report.js";
import { type InspectFlags, readMaterial } from "./inspect-source.js";
import { printJson } from "./output.js";
import { requestJson, requestText } from "./request-report.js";

/** `certloom inspect`. */
export function inspectCommand(): Command {
  const command = new Command("inspect")
    .description(
      "Show what a Secret, a CertificateRequest or a PEM file holds, and check its chain and key. Exits with 1 on a problem.",
    )
    .argument(
      "<target...>",
      "a Secret (NAME, secret/NAME), a CertificateRequest (cr/NAME), a PEM file, a folder with tls.crt, or - for stdin",
    )
    .option("--key <file>", "the private key that should match")
    .option("--ca <file>", "the CAs that the chain should lead to, in place of ca.crt");
  return addConnectFlags(command, { allNamespaces: false }).action(run);
}

async function run(target: string[], flags: InspectFlags): Promise<void> {
  const material = await readMaterial(target, flags);
  const inspection = inspect(material, systemClock.now());
  const { certificateRequest } = material;
  if (flags.output === "json") {
    printJson({
      ...reportJson(inspection),
      certificateRequest: certificateRequest && requestJson(certificateRequest),
    });
  } else {
    process.stdout.write(reportText(inspection, certificateRequest && requestText(certificateRequest)));
  }
  process.exitCode = inspection.ok ? EXIT.ok : EXIT.notWell;
}
