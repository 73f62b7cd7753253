import { readFile } from "node:fs/promises";
import { Command, Option } from "commander";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import type { IssuerRef } from "../../../api/cert-manager/issuer-ref.js";
import {
  BY_COMMAND_LABEL,
  CertificateRevocation,
  type CertificateRevocationSpec,
  DEFAULT_MAX_WAIT,
  REVOCATION_REASONS,
} from "../../../api/certloom/certificate-revocation.js";
import { HistoryBatch } from "../../../api/certloom/history-batch.js";
import { isTrue } from "../../../api/condition.js";
import { generatedName } from "../../../api/generated-name.js";
import { asJson } from "../../../api/json.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { encodeCertificates, parseCertificates } from "../../../pki/index.js";
import { normaliseSerial } from "../../../pki/revocation.js";
import { HistorySearch } from "../../../revocation/revoke/history-search.js";
import { planRevocation, type RevocationPlan, RevocationRefusal } from "../../../revocation/revoke/plan.js";
import { messageOf } from "../../../runtime/log.js";
import { failedWith } from "../../../store/store-error.js";
import { MINUTE, systemClock } from "../../../time/clock.js";
import { formatDuration, parseDuration } from "../../../time/duration.js";
import { addConnectFlags, type ConnectFlags, type OpenedStore, withStore } from "../../connect.js";
import { EXIT, flagValue, UsageError } from "../../exit.js";
import { printJson } from "../../output/print.js";
import { followRevocation } from "./follow.js";
import { printOutcome, printPlan, revocationJson } from "./report.js";

interface RevokeFlags extends ConnectFlags {
  readonly reason: CertificateRevocationSpec["reason"];
  readonly serial?: string;
  readonly secret?: string;
  readonly file?: string;
  readonly all?: boolean;
  readonly issuer?: IssuerRef;
  readonly now?: boolean;
  readonly maxWait?: number;
  readonly dryRun?: boolean;
  readonly wait: boolean;
  readonly timeout?: number;
  readonly clusterResourceNamespace: string;
}

/** How long the command waits for issuers, after the wait for servers. */
const TIME_TO_REVOKE = 2 * MINUTE;

/** `certloom revoke`. */
export function revokeCommand(): Command {
  const command = new Command("revoke")
    .description("Give a Certificate a new key, and then revoke every certificate for the old one.")
    .argument("[name]", "the Certificate")
    .addOption(new Option("--reason <reason>", "why").choices(REVOCATION_REASONS).makeOptionMandatory())
    .option(
      "--serial <hex>",
      "revoke the certificate that the history shows with this serial number",
      flagValue(normaliseSerial),
    )
    .option("--secret <name>", "revoke every certificate for the key in this Secret")
    .option("--file <file>", "revoke the first certificate in this PEM file")
    .option("--all", "revoke every certificate of the namespace that -n names")
    .option(
      "--issuer <issuer>",
      "who issued what is not in the history: NAME, KIND/NAME or KIND.GROUP/NAME",
      issuerNamed,
    )
    .option("--now", "revoke first, without waiting for the new certificate")
    .option(
      "--max-wait <duration>",
      `the longest wait for the new certificate to be served (default: ${DEFAULT_MAX_WAIT})`,
      flagValue(parseDuration),
    )
    .option("--dry-run", "only show what would be revoked")
    .option("--no-wait", "end once the CertificateRevocation is written")
    .option(
      "--timeout <duration>",
      "wait no longer than this (default: 2m more than --max-wait)",
      flagValue(parseDuration),
    )
    .option(
      "--cluster-resource-namespace <name>",
      "the operator's; in it, any certificate may be revoked",
      "cert-manager",
    );
  return addConnectFlags(command, { allNamespaces: false }).action(revoke);
}

function issuerNamed(text: string): IssuerRef {
  const [, type = "issuer", group, name = ""] = /^(?:([^./]+)(?:\.([^/]+))?\/)?(.*)$/s.exec(text) ?? [];
  const kind = ["Issuer", "ClusterIssuer"].find((each) => each.toLowerCase() === type.toLowerCase()) ?? type;
  return { name, kind, group };
}

/** Only the certificate goes into the resource: the file may hold its key too. */
async function certificateIn(file: string): Promise<string> {
  try {
    return encodeCertificates([parseCertificates(await readFile(file))[0]]);
  } catch (error) {
    throw new UsageError(`${file} cannot be read: ${messageOf(error)}`);
  }
}

async function specOf(name: string | undefined, flags: RevokeFlags): Promise<CertificateRevocationSpec> {
  const { serial, secret, file, all, issuer, reason, now, maxWait } = flags;
  if ([name, serial, secret, file, all].filter(Boolean).length !== 1)
    throw new UsageError(
      "say what to revoke in one way: by a Certificate's name, or with --serial, --secret, --file or --all",
    );
  if (all && !flags.namespace) throw new UsageError("--all needs -n, so that no namespace is hit by mistake");

  const pem = file ? await certificateIn(file) : undefined;
  const what = {
    certificateName: name || undefined,
    secretName: secret || undefined,
    serial,
    pem,
    all,
    issuerRef: issuer,
  };
  const spec = {
    ...what,
    reason,
    immediate: now,
    maxWait: maxWait === undefined ? undefined : formatDuration(maxWait),
  };
  const [problem] = CertificateRevocation.validateSpec(
    asJson({ apiVersion: "", kind: "", metadata: { name: "revocation" }, spec }),
  );
  if (problem) throw new UsageError(problem.message);
  return spec;
}

/** Previews the plan with the user's own permissions. The operator makes the real plan, and may see more. */
async function preview(
  { store, namespace }: OpenedStore,
  spec: CertificateRevocationSpec,
  flags: RevokeFlags,
): Promise<RevocationPlan> {
  const isAdmin = namespace === flags.clusterResourceNamespace;
  try {
    return await planRevocation(
      { store, history: new HistorySearch(store), namespace, isAdmin, now: systemClock.now() },
      spec,
    );
  } catch (error) {
    const isHidden =
      failedWith(error, "Forbidden") || (error instanceof RevocationRefusal && error.restsOnHistory);
    if (isHidden) return { targets: [], historyWasRead: false };
    throw error;
  }
}

async function revoke(name: string | undefined, flags: RevokeFlags): Promise<void> {
  const spec = await specOf(name, flags);
  await withStore(flags, [CertificateRevocation, Certificate, Secret, HistoryBatch], async (connection) => {
    const { store, namespace, isAttended } = connection;
    const plan = await preview(connection, spec, flags);
    if (!flags.output) printPlan(plan, spec, flags.dryRun);
    if (flags.dryRun) return flags.output && printJson(revocationJson(plan));

    const stem = name ?? flags.secret ?? "revocation";
    const metadata = {
      namespace,
      name: generatedName(stem, [systemClock.now().getTime()]),
      labels: { [BY_COMMAND_LABEL]: "true" },
    };
    let revocation = await store.create(CertificateRevocation, { metadata, spec });
    if (!flags.output) process.stdout.write(`Created CertificateRevocation ${namespace}/${metadata.name}.\n`);
    if (!isAttended) process.stderr.write('Nothing runs on this state; the next "certloom local" revokes.\n');

    const waits = flags.wait && isAttended;
    const timeout = flags.timeout ?? parseDuration(spec.maxWait ?? DEFAULT_MAX_WAIT) + TIME_TO_REVOKE;
    if (waits) revocation = await followRevocation(store, revocation, timeout);
    if (flags.output) printJson(revocationJson(plan, revocation));
    else if (waits) printOutcome(revocation);
    const isDone = isTrue(revocation, "Ready");
    process.exitCode = waits && !isDone ? EXIT.notWell : EXIT.ok;
  });
}
