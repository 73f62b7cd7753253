import { createPublicKey, sign, verify } from "node:crypto";
import {
  isIssuedBy,
  keyMatches,
  type ParsedCertificate,
  type PrivateKey,
  parseCertificates,
  parsePrivateKey,
  sameName,
} from "../../../pki/index.js";
import type { DataFiles } from "./data-folder.js";

/** A CA's certificate with its private key. */
export interface CaPair {
  readonly certificate: ParsedCertificate;
  readonly key: PrivateKey;
}

/** The CAs whose key and certificate are both among a Secret's files, under any names. The last to expire is first. */
export function caPairsIn(files: DataFiles | undefined): CaPair[] {
  const contents = [...(files?.values() ?? [])];
  const keys = contents.flatMap(keysIn);
  if (keys.length === 0) return [];
  return contents
    .flatMap(certificatesIn)
    .filter(({ isCA }) => isCA)
    .flatMap((certificate) => keys.map((key) => ({ certificate, key })))
    .filter(({ certificate, key }) => keyMatches(key, certificate) && canSign(key))
    .sort((a, b) => b.certificate.notAfter.getTime() - a.certificate.notAfter.getTime());
}

/** Whether `files` hold the key of `pair`, with a CA certificate that lasts at least as long. */
export function holdsPair(files: DataFiles | undefined, pair: CaPair): boolean {
  return caPairsIn(files).some(
    ({ certificate, key }) => keyMatches(key, pair.key) && certificate.notAfter >= pair.certificate.notAfter,
  );
}

/** Whether `tls.key` and `tls.crt` are a CA, and no file shows damage. */
export function isWholeCa(files: DataFiles | undefined): files is DataFiles {
  const [key] = keysIn(files?.get("tls.key"));
  const chain = certificatesIn(files?.get("tls.crt"));
  if (!files || !key || !chain[0]?.isCA || !keyMatches(key, chain[0]) || !canSign(key)) return false;

  const cas = certificatesIn(files.get("ca.crt"));
  if (cas.length === 0 && files.get("ca.crt")?.length) return false;
  const all = [...chain, ...cas];
  const isJsonWhole = [...files].every(([name, bytes]) => !name.endsWith(".json") || isJson(bytes));
  return isJsonWhole && all.every((certificate) => hasGoodSignature(certificate, all));
}

/** A certificate whose issuer is not at hand cannot be checked, and passes. */
function hasGoodSignature(certificate: ParsedCertificate, all: readonly ParsedCertificate[]): boolean {
  const { issuer, authorityKeyId } = certificate;
  const issuers = all.filter(({ subject, subjectKeyId }) =>
    authorityKeyId ? subjectKeyId?.equals(authorityKeyId) : sameName(issuer, subject),
  );
  return issuers.length === 0 || issuers.some((each) => isIssuedBy(certificate, each));
}

function keysIn(bytes: Buffer | undefined): PrivateKey[] {
  if (!bytes?.includes("PRIVATE KEY-----")) return [];
  return unlessDamaged(() => [parsePrivateKey(bytes)]) ?? [];
}

function certificatesIn(bytes: Buffer | undefined): ParsedCertificate[] {
  if (!bytes?.includes("CERTIFICATE-----")) return [];
  return unlessDamaged(() => parseCertificates(bytes)) ?? [];
}

/** A key file states its public half, so one with a damaged private half still matches its certificate. */
function canSign({ object, spki, spec }: PrivateKey): boolean {
  const digest = spec.algorithm === "Ed25519" ? null : "sha256";
  const publicKey = createPublicKey({ key: spki, format: "der", type: "spki" });
  return unlessDamaged(() => verify(digest, spki, publicKey, sign(digest, spki, object))) ?? false;
}

function isJson(bytes: Buffer): boolean {
  return unlessDamaged(() => JSON.parse(bytes.toString())) !== undefined;
}

function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
