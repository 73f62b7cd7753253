import { Command } from "commander";
import { Certificate } from "../api/cert-manager/certificate.js";
import type { LabelSelector } from "../api/label-selector.js";
import { systemClock } from "../time/clock.js";
import { chooseCertificates, noneFound } from "./choose-certificates.js";
import { addConnectFlags, type ConnectFlags, withStore } from "./connect.js";
import { EXIT } from "./exit.js";
import { printJson } from "./output.js";
import { selectorFlag } from "./selector-flag.js";
import { statusTable, summarise } from "./status-table.js";

interface StatusFlags extends ConnectFlags {
  readonly selector?: LabelSelector;
}

/** `certloom status`. */
export function statusCommand(): Command {
  const command = new Command("status")
    .description("List Certificates, soonest expiry first. Exits with 1 if any is not Ready.")
    .argument("[names...]", "only these Certificates")
    .addOption(selectorFlag());
  return addConnectFlags(command).action(status);
}

async function status(names: string[], flags: StatusFlags): Promise<void> {
  await withStore(flags, [Certificate], async (connection) => {
    const certificates = await chooseCertificates(connection, names, flags.selector);
    const now = systemClock.now();
    const summaries = summarise(certificates, now);

    if (flags.output === "json") printJson({ certificates: summaries });
    else if (summaries.length === 0) process.stderr.write(noneFound(connection));
    else process.stdout.write(statusTable(summaries, now));
    process.exitCode = summaries.every(({ ready }) => ready) ? EXIT.ok : EXIT.notWell;
  });
}
