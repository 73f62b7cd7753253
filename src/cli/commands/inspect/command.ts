import { Command } from "commander";
import { inspect } from "../../../insight/inspect/findings.js";
import { systemClock } from "../../../time/clock.js";
import { addConnectFlags } from "../../connect.js";
import { EXIT } from "../../exit.js";
import { printJson } from "../../output/print.js";
import { requestJson, requestText } from "../../output/request-report.js";
import { reportJson, reportText } from "./report.js";
import { type InspectFlags, readMaterial } from "./source.js";

/** `certloom inspect`. */
export function inspectCommand(): Command {
  const command = new Command("inspect")
    .description(
      "Show what a Secret, a CertificateRequest, a file or a server holds, and check its chain and key. Exits with 1 on a problem.",
    )
    .argument(
      "<target...>",
      "a Secret (NAME, secret/NAME), a CertificateRequest (cr/NAME), a file, a folder with tls.crt, HOST:PORT, or - for stdin",
    )
    .option("--key <file>", "the private key that should match")
    .option("--ca <file>", "the CAs that the chain should lead to, in place of ca.crt")
    .option("--password-file <file>", "holds the password of a PKCS#12 file")
    .option("--servername <name>", "the name to ask a server for, in place of its host");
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
