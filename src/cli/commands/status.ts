import { Command } from "commander";
import type { LabelSelector } from "../../api/label-selector.js";
import { operatorStateOf } from "../../insight/health/operator-state.js";
import { judgedKinds, Overview } from "../../insight/health/overview.js";
import { ListedSource } from "../../insight/objects/listed-source.js";
import { Lookup } from "../../insight/objects/lookup.js";
import { describeProblem } from "../../store/folder/manifests/problem.js";
import { readManifestProblems } from "../../store/folder/state/problems-file.js";
import { systemClock } from "../../time/clock.js";
import { addConnectFlags, type ConnectFlags, withStore } from "../connect.js";
import { EXIT } from "../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../flags/namespace-flags.js";
import { selectorFlag } from "../flags/selector-flag.js";
import { printable, printJson } from "../output/print.js";
import { statusTable, summarise } from "../output/status-table.js";
import { chooseCertificates, noneFound } from "./choose-certificates.js";

interface StatusFlags extends ConnectFlags, NamespaceFlags {
  readonly selector?: LabelSelector;
  readonly strict?: boolean;
}

/** `certloom status`. */
export function statusCommand(): Command {
  const command = new Command("status")
    .description("List Certificates, soonest expiry first. Exits with 1 if any is not Ready.")
    .argument("[names...]", "only these Certificates")
    .addOption(selectorFlag())
    .option("--strict", "also exit with 1 if any has a problem, or a folder's manifests have an error");
  return addNamespaceFlags(addConnectFlags(command)).action(status);
}

async function status(names: string[], flags: StatusFlags): Promise<void> {
  await withStore(flags, judgedKinds, async (connection) => {
    const { store, scope } = connection;
    const { clusterResourceNamespace, trustNamespace } = flags;
    const certificates = await chooseCertificates(connection, names, flags.selector);
    const now = systemClock.now();
    const lookup = new Lookup(store);
    const operator = await operatorStateOf(store, now);
    const overview = await Overview.load(new ListedSource(lookup), {
      ...scope,
      clusterResourceNamespace,
      trustNamespace,
      operator,
    });
    const summaries = summarise(certificates, (certificate) => overview.verdictOf(certificate, now));
    const manifestErrors =
      flags.state === undefined
        ? []
        : readManifestProblems(flags.state).filter(({ severity }) => severity === "error");

    if (flags.output === "json") printJson({ certificates: summaries, unseen: [...lookup.unseen].sort() });
    else if (summaries.length === 0) process.stderr.write(noneFound(connection));
    else process.stdout.write(statusTable(summaries, now));
    for (const error of manifestErrors) process.stderr.write(`${printable(describeProblem(error))}\n`);

    const hasProblem = manifestErrors.length > 0 || summaries.some(({ health }) => health === "problem");
    const isWell = summaries.every(({ ready }) => ready) && !(flags.strict && hasProblem);
    process.exitCode = isWell ? EXIT.ok : EXIT.notWell;
  });
}
