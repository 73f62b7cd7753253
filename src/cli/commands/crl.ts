import { Command, Option } from "commander";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { CRL_PUBLISHED } from "../../api/certloom/crl.js";
import { conditionOf } from "../../api/condition.js";
import { ConfigMap } from "../../api/kubernetes/core.js";
import { keyOf } from "../../api/object.js";
import { counted } from "../../api/text-values.js";
import { normalSerial, publicKeySha256 } from "../../authority/history/entry.js";
import {
  type CaRole,
  type CrlRecord,
  caIdOf,
  crlOfRecord,
  crlSignProblem,
  lossMessage,
  readCrlRecord,
} from "../../authority/revocation/crl-record.js";
import { loadRevocations, type Revocations } from "../../authority/revocation/index.js";
import { encodeCrls, parseCrl } from "../../pki/crl.js";
import { certificateLabel, subjectText } from "../../pki/index.js";
import { SECOND, sleep, systemClock, timestamp } from "../../time/clock.js";
import { addConnectFlags, type ConnectFlags, type OpenedStore, withStore } from "../connect.js";
import { EXIT } from "../exit.js";
import { printable, printJson } from "../output/print.js";
import { findIssuer, type NamedIssuer } from "./find-issuer.js";

interface CrlFlags extends ConnectFlags {
  readonly der?: boolean;
  readonly clusterResourceNamespace: string;
}

/** One CRL as it is stored. */
interface Published {
  readonly record: CrlRecord;
  readonly role: CaRole;
  readonly der: Buffer;
  /** How many stored revocations this CRL does not list yet. */
  readonly lacking: number;
}

/** A script may ask right after a revocation, which the operator publishes within moments. */
const LONGEST_WAIT = 5 * SECOND;
const POLL = SECOND / 4;

/** `certloom crl`. */
export function crlCommand(): Command {
  const command = new Command("crl")
    .description("Print the certificate revocation list of a CA issuer, as PEM.")
    .argument("<issuer>", "NAME, issuer/NAME or clusterissuer/NAME")
    .addOption(
      new Option("--der", "print DER, and only the CRL of the CA that signs now").conflicts(["output"]),
    )
    .option("--cluster-resource-namespace <name>", "where the operator stores revocations", "cert-manager");
  return addConnectFlags(command, { allNamespaces: false }).action(crl);
}

async function crl(name: string, flags: CrlFlags): Promise<void> {
  await withStore(flags, [Issuer, ClusterIssuer, ConfigMap], async (connection) => {
    const named = await findIssuer(connection, name);
    if (!named.issuer.spec.ca)
      throw new Error(`${named.label} has no spec.ca, and only a CA issuer has a CRL`);

    const all = await currentCrls(connection, named, flags.clusterResourceNamespace);
    const [first] = all;
    if (!first) throw new Error(whyNone(connection, named, flags.clusterResourceNamespace));

    const shown = flags.der ? [first] : all;
    if (flags.output)
      printJson({ crls: shown.map(describeCrl), certificates: shown.flatMap(describeEntries) });
    else process.stdout.write(flags.der ? first.der : encodeCrls(shown));

    const faults = shown.flatMap((each) => faultOf(each, new Date()) ?? []);
    const warning = crlSignProblem(first.record.path[0]);
    for (const line of [...faults, ...(warning ? [warning] : [])])
      process.stderr.write(`${printable(line)}\n`);
    process.exitCode = faults.length > 0 ? EXIT.notWell : EXIT.ok;
  });
}

/**
 * The issuer's CRLs, with that of the signing CA first. It waits briefly for CRLs that are about to be
 * published.
 */
async function currentCrls({ store, isAttended }: OpenedStore, { ref }: NamedIssuer, namespace: string) {
  const deadline = Date.now() + LONGEST_WAIT;
  for (;;) {
    const { revocations, configMaps } = await loadRevocations(store, namespace);
    const found = configMaps
      .flatMap((configMap) => readCrlRecord(configMap) ?? [])
      .flatMap((record) => publishedFor(keyOf(ref), record, revocations, namespace) ?? [])
      .sort((one, other) => Number(other.role === "active") - Number(one.role === "active"));

    const isWhole =
      found.length > 0 && found.every(({ role, lacking }) => role === "replaced" || lacking === 0);
    if (isWhole || !isAttended || Date.now() >= deadline) return found;
    await sleep(systemClock, POLL);
  }
}

function publishedFor(
  issuer: string,
  record: CrlRecord,
  revocations: Revocations,
  namespace: string,
): Published | undefined {
  const role = Object.hasOwn(record.issuers, issuer) ? record.issuers[issuer] : undefined;
  if (!role) return undefined;
  const der = crlOfRecord(record, revocations);
  if (!der) throw new Error(lossMessage(record, namespace));
  return {
    record,
    role,
    der,
    lacking: revocations.linesOf(publicKeySha256(record.path[0])).length - record.lines,
  };
}

function whyNone({ isAttended }: OpenedStore, { issuer, label }: NamedIssuer, namespace: string): string {
  const failed = ["Ready", CRL_PUBLISHED]
    .map((type) => conditionOf(issuer, type))
    .find((each) => each?.status === "False");
  if (failed && failed.reason !== "NoCRLSign") return `${label} has no CRL: ${failed.message}`;
  if (!isAttended) return `${label} has no CRL yet; "certloom local" signs one`;
  return `${label} has no CRL in the namespace ${namespace}; is the operator running, with the same --cluster-resource-namespace?`;
}

function faultOf({ record, lacking }: Published, now: Date): string | undefined {
  const name = `The CRL of ${certificateLabel(record.path[0])}`;
  if (now > record.nextUpdate)
    return `${name} expired at ${timestamp(record.nextUpdate)}; is Certloom running?`;
  if (lacking === 0) return undefined;
  return `${name} lacks ${counted(lacking, "revocation")}; see the issuer's ${CRL_PUBLISHED} condition`;
}

function describeCrl({ record, role, der }: Published): object {
  const [ca] = record.path;
  return {
    ca: caIdOf(ca),
    subject: subjectText(ca.subject),
    role,
    number: record.number,
    thisUpdate: timestamp(record.thisUpdate),
    nextUpdate: timestamp(record.nextUpdate),
    pem: encodeCrls([{ der }]),
  };
}

function describeEntries({ record, der }: Published): object[] {
  const ca = caIdOf(record.path[0]);
  return [...parseCrl(der).revoked.values()].map(({ serial, reason, revokedAt }) => ({
    serial: normalSerial(serial),
    reason,
    revokedAt: timestamp(revokedAt),
    ca,
  }));
}
