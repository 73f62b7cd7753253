import { createHash } from "node:crypto";
import * as z from "zod";
import type { ConfigMap } from "../../api/kubernetes/core.js";
import { assembleCrl, crlBody } from "../../pki/crl.js";
import {
  type Certificates,
  certificateLabel,
  type ParsedCertificate,
  parseCertificate,
} from "../../pki/index.js";
import { allowsCrlSigning } from "../../pki/usages.js";
import { DAY, later } from "../../time/clock.js";
import { publicKeySha256 } from "../history/entry.js";
import { parseEntry, type RevocationEntry } from "./entries.js";

/**
 * What a CA is to an issuer. In a staged rotation, `next` will sign and `former` has signed.
 * `replaced` has signed too, but the issuer has its key no more.
 */
export type CaRole = z.infer<typeof caRole>;
const caRole = z.enum(["active", "next", "former", "replaced"]);

/**
 * A signed CRL without its entries. They are the first lines of the CA key's revocations, which never change,
 * so anybody can put the same bytes together again. A CRL of any size is then published by one small write.
 */
export interface CrlRecord {
  /** The CA that signed it, then each issuer above. */
  readonly path: Certificates;
  /** The issuers that use or used this CA, as `NAMESPACE/NAME`, or `NAME` for a ClusterIssuer. */
  readonly issuers: Readonly<Record<string, CaRole>>;
  readonly number: number;
  readonly thisUpdate: Date;
  readonly nextUpdate: Date;
  /** How many lines of revocations it covers, and their SHA-256. */
  readonly lines: number;
  readonly digest: string;
  readonly signature: Buffer;
}

const RECORD_PREFIX = "certloom-crl-";
const RECORD_KEY = "crl.json";

/** RFC 5280, 3.3: an entry stays until a regular CRL has shown it after the certificate's expiry. */
const LISTED_AFTER_EXPIRY = 30 * DAY;

/** The name of a CA in URLs and records. A key with two subjects is two CAs, which list the same serials. */
export function caIdOf({ spki, subject }: ParsedCertificate): string {
  return createHash("sha256").update(spki).update(subject).digest("hex").slice(0, 32);
}

/** The name of the ConfigMap that holds the CRL of the CA with this ID. */
export function crlRecordName(caId: string): string {
  return RECORD_PREFIX + caId;
}

const bytes = z.string().transform((text) => Buffer.from(text, "base64"));
const certificate = bytes.transform((der) => parseCertificate(der));
const stored = z.object({
  version: z.literal(1),
  path: z.tuple([certificate], certificate),
  issuers: z.record(z.string(), caRole),
  number: z.int().nonnegative(),
  thisUpdate: z.coerce.date(),
  nextUpdate: z.coerce.date(),
  lines: z.int().nonnegative(),
  digest: z.string(),
  signature: bytes,
});

/** Stored objects are never changed, so what was worked out for one holds for as long as it is in use. */
const records = new WeakMap<ConfigMap, CrlRecord | undefined>();

function parseRecord({ metadata, data }: ConfigMap): CrlRecord | undefined {
  try {
    const { version: _, ...record } = stored.parse(JSON.parse(data?.[RECORD_KEY] ?? ""));
    return metadata.name === crlRecordName(caIdOf(record.path[0])) ? record : undefined;
  } catch {
    return undefined;
  }
}

/** The record in a ConfigMap, or nothing if it holds none or a damaged one. */
export function readCrlRecord(configMap: ConfigMap | undefined): CrlRecord | undefined {
  if (!configMap?.metadata.name.startsWith(RECORD_PREFIX)) return undefined;
  if (!records.has(configMap)) records.set(configMap, parseRecord(configMap));
  return records.get(configMap);
}

/** The entries of a ConfigMap that hold a record. */
export function crlRecordData({ path, signature, ...fields }: CrlRecord): Record<string, string> {
  const binary = {
    path: path.map(({ der }) => der.toString("base64")),
    signature: signature.toString("base64"),
  };
  return { [RECORD_KEY]: JSON.stringify({ version: 1, ...fields, ...binary }) };
}

/** The SHA-256 of some lines of revocations. */
export function hashOfLines(lines: readonly string[]): string {
  return createHash("sha256").update(lines.join("\n")).digest("hex");
}

/** Whether the lines that a CRL covers are all still there. If not, somebody has deleted or edited some. */
export function isCoveredBy(record: CrlRecord, lines: readonly string[]): boolean {
  return hashOfLines(lines.slice(0, record.lines)) === record.digest;
}

/** What to tell a person when `isCoveredBy` says no. */
export function lossMessage({ path: [ca] }: CrlRecord, namespace: string): string {
  return (
    `Revocations that CRL ${caIdOf(ca)} lists are missing from the ConfigMaps ${namespace}/certloom-revoked-${publicKeySha256(ca)}.*; ` +
    `restore them from a backup, or accept the loss by deleting ConfigMap ${namespace}/${crlRecordName(caIdOf(ca))}`
  );
}

/** What the CA signs for a record. Stored signatures depend on these bytes: a change needs a new `version`. */
export function bodyOfRecord(record: Omit<CrlRecord, "signature">, lines: readonly string[]): Buffer {
  const latest = new Map<string, RevocationEntry>();
  for (const line of lines.slice(0, record.lines)) {
    const entry = parseEntry(line);
    if (entry) latest.set(entry.serial, entry);
  }
  const longAgo = later(record.thisUpdate, -LISTED_AFTER_EXPIRY);
  const revoked = [...latest.values()].filter(
    ({ notAfter, revokedAt }) => !notAfter || notAfter > longAgo || revokedAt > longAgo,
  );
  return crlBody({ ...record, revoked }, record.path[0]);
}

const crls = new WeakMap<CrlRecord, Buffer>();

/** A record's CRL in DER, or nothing if some of its entries are lost. `linesOf` is asked only the first time. */
export function crlOfRecord(
  record: CrlRecord,
  revocations: { linesOf(caKey: string): string[] },
): Buffer | undefined {
  const known = crls.get(record);
  if (known) return known;

  const [ca] = record.path;
  const lines = revocations.linesOf(publicKeySha256(ca));
  if (!isCoveredBy(record, lines)) return undefined;
  const der = assembleCrl(bodyOfRecord(record, lines), record.signature, ca);
  crls.set(record, der);
  return der;
}

/** Why clients refuse the CRLs of a CA, and the cure; or nothing if they accept them. */
export function crlSignProblem(ca: ParsedCertificate): string | undefined {
  if (allowsCrlSigning(ca.usages)) return undefined;
  return (
    `Clients refuse the CRL of ${certificateLabel(ca)}, which lacks the usage "crl sign"; ` +
    "in the CA's Certificate, set spec.usages to [digital signature, cert sign, crl sign], " +
    "and spec.privateKey.rotationPolicy to Never so that the certificates it has signed stay valid"
  );
}
