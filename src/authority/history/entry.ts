import { createHash } from "node:crypto";
import {
  type CertificateProfile,
  canonicalSpki,
  type KeyDescription,
  keyIdentifier,
  listNames,
  type ParsedCertificate,
  type ParsedRequest,
  subjectText,
} from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";

/** Who asked for a certificate, of whom, and who decided. */
export interface Origin {
  /** The request's namespace. For a CertificateSigningRequest it is the Issuer's, if that has one. */
  readonly namespace?: string;
  /** The name of the Certificate that the request was made for. */
  readonly certificate?: string;
  readonly request: { readonly kind: string; readonly name: string; readonly uid: string };
  readonly requester?: string;
  /** An issuer that is known only by a signer name has the kind `Signer`. */
  readonly issuer: { readonly group: string; readonly kind: string; readonly name: string };
  /** Who or what approved or denied the request, and why. */
  readonly decision?: { readonly by: string; readonly message?: string };
}

/** What a certificate says of its holder, or what a denied request asked for. */
interface Holder {
  /** As in RFC 4514. */
  readonly subject: string;
  /** Such as `DNS:shop.example.com` and `IP:192.0.2.1`. */
  readonly names: readonly string[];
  readonly isCA: boolean;
  /** Such as `ECDSA 256`. */
  readonly keyType: string;
  /** Of the DER SubjectPublicKeyInfo. */
  readonly publicKeySha256: string;
}

/** A certificate that was issued. Times are RFC 3339; serials, digests and key ids are lower-case hex. */
export interface IssuedEntry extends Origin, Holder {
  readonly outcome: "Issued";
  readonly time: string;
  /** In the form that `normalSerial` gives. */
  readonly serial: string;
  /** SHA-256 of the certificate. */
  readonly fingerprint: string;
  readonly notBefore: string;
  readonly notAfter: string;
  /** The CA that signed. Its fingerprint and public key are known if it is ours, or came with the chain. */
  readonly signingCa: {
    readonly subject: string;
    readonly keyId?: string;
    readonly fingerprint?: string;
    readonly publicKeySha256?: string;
  };
  /** The certificate as PEM, if it was not recorded by the CA that signed it. ACME needs it to revoke. */
  readonly pem?: string;
}

/** A request that was denied. What it asked for is missing if its CSR cannot be read. */
export interface DeniedEntry extends Origin, Partial<Holder> {
  readonly outcome: "Denied";
  readonly time: string;
}

/** One line of the history. */
export type HistoryEntry = IssuedEntry | DeniedEntry;

/** A hexadecimal serial in whole lower-case bytes, without colons, `0x` or leading zero bytes. */
export function normalSerial(serial: string): string {
  const digits = serial
    .toLowerCase()
    .replace(/^0x|[:\s]/g, "")
    .replace(/^0+(?=.)/, "");
  return digits.length % 2 === 0 ? digits : `0${digits}`;
}

/** The digest by which the history knows a public key, however the key is written. */
export function publicKeySha256({ spki }: { readonly spki: Buffer }): string {
  return createHash("sha256").update(canonicalSpki(spki)).digest("hex");
}

/** The id of a CA's key: its subject key identifier, which is worked out if the certificate has none. */
export function keyIdOf(ca: ParsedCertificate): string {
  return (ca.subjectKeyId ?? keyIdentifier(ca.spki)).toString("hex");
}

function holderOf(holder: CertificateProfile & { spki: Buffer; key: KeyDescription }): Holder {
  const { algorithm, size } = holder.key;
  return {
    subject: subjectText(holder.subject),
    names: listNames(holder.names),
    isCA: holder.isCA,
    keyType: algorithm === "RSA" || algorithm === "ECDSA" ? `${algorithm} ${size}` : algorithm,
    publicKeySha256: publicKeySha256(holder),
  };
}

/** The entry of a certificate. `ca` is the certificate of the CA that signed, if that is at hand. */
export function issuedEntry(
  origin: Origin,
  certificate: ParsedCertificate,
  time: Date,
  ca?: ParsedCertificate,
): IssuedEntry {
  return {
    outcome: "Issued",
    time: timestamp(time),
    serial: normalSerial(certificate.serialNumber),
    fingerprint: certificate.fingerprint,
    ...holderOf(certificate),
    notBefore: timestamp(certificate.notBefore),
    notAfter: timestamp(certificate.notAfter),
    signingCa: {
      subject: subjectText(certificate.issuer),
      keyId: ca ? keyIdOf(ca) : certificate.authorityKeyId?.toString("hex"),
      fingerprint: ca?.fingerprint,
      publicKeySha256: ca && publicKeySha256(ca),
    },
    ...origin,
  };
}

/** The entry of a denied request. */
export function deniedEntry(origin: Origin, asked: ParsedRequest | undefined, time: Date): DeniedEntry {
  return { outcome: "Denied", time: timestamp(time), ...(asked && holderOf(asked)), ...origin };
}

/** What tells an entry from all others. A request that is signed again after a crash has two entries. */
export function entryId(entry: HistoryEntry): string {
  const { uid } = entry.request;
  return entry.outcome === "Issued" ? idOfCertificate(uid, entry.fingerprint) : uid;
}

/** The id that the entry of a request's certificate has. */
export function idOfCertificate(requestUid: string, fingerprint: string): string {
  return `${requestUid}/${fingerprint}`;
}

/** When retention starts to count: a certificate's expiry, or the time of a denial. */
export function retentionStart(entry: HistoryEntry): string {
  return entry.outcome === "Issued" ? entry.notAfter : entry.time;
}
