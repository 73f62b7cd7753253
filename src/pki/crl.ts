import { timestamp } from "../time/clock.js";
import type { ParsedCertificate } from "./certificate.js";
import { certificateLabel } from "./chain-rules.js";
import {
  bitString,
  children,
  constructedTag,
  decode,
  derTime,
  type Element,
  encode,
  explicit,
  integer,
  primitiveTag,
  readTime,
  required,
  sequence,
  Tag,
} from "./der.js";
import { memo } from "./memo.js";
import { type PemInput, parseBlock, requirePem, writePem } from "./pem.js";
import { PkiError } from "./pki-error.js";
import { ExtensionId, type Extensions, extension, readExtensions } from "./profile.js";
import { keyIdentifier, readKeySpec } from "./public-key.js";
import {
  encodeReason,
  type RevocationReason,
  type RevokedCertificate,
  readReason,
  readSerial,
} from "./revocation.js";
import { algorithmIdentifier, defaultSignatureAlgorithm, isSignedBy, readSigned } from "./signature.js";
import { sameName } from "./subject.js";
import { allowsCrlSigning } from "./usages.js";

/** RFC 5280, 5.2 and 5.3. */
const CrlExtensionId = {
  number: "2.5.29.20",
  reason: "2.5.29.21",
  issuingDistributionPoint: "2.5.29.28",
} as const;

/** What a CRL says. */
export interface CrlContent {
  /** Higher in each later CRL of the same CA. */
  readonly number: number;
  readonly thisUpdate: Date;
  readonly nextUpdate: Date;
  readonly revoked: readonly RevokedCertificate[];
}

/** A CRL as plain data. */
export interface ParsedCrl {
  /** DER. */
  readonly issuer: Buffer;
  readonly number?: bigint;
  readonly thisUpdate: Date;
  readonly nextUpdate?: Date;
  /** By serial number, in the form that `normaliseSerial` gives. */
  readonly revoked: ReadonlyMap<string, RevokedCertificate>;
  /** The OID of a critical extension that changes the list's meaning, as in a delta or an indirect CRL. */
  readonly unsupportedExtension?: string;
  readonly der: Buffer;
}

const hexOfTime = memo(
  (date: Date) => String(date.getTime()),
  (date) => derTime(date).toString("hex"),
);

const hexOfReason = memo(String, (reason: RevocationReason) => {
  const field = extension(CrlExtensionId.reason, encodeReason(reason));
  return field ? sequence(field).toString("hex") : "";
});

/** A value of under 128 bytes, in hex. */
function shortValue(tag: string, content: string): string {
  return tag + (content.length / 2).toString(16).padStart(2, "0") + content;
}

/** Entries are put together as text, since a list may have 100,000 and each would cost several buffers. */
function encodeEntries(revoked: readonly RevokedCertificate[]): Buffer | undefined {
  const entries = revoked.map(({ serial, revokedAt, reason }) =>
    shortValue("30", shortValue("02", serial) + hexOfTime(revokedAt) + hexOfReason(reason)),
  );
  // RFC 5280, 5.1.2.6: an empty list is left out.
  return entries.length > 0 ? encode(Tag.sequence, Buffer.from(entries.join(""), "hex")) : undefined;
}

function algorithmOf({ spki }: ParsedCertificate): Buffer {
  return algorithmIdentifier(defaultSignatureAlgorithm(readKeySpec(spki)));
}

/**
 * The part of a CRL that its CA signs (RFC 5280, 5.1.2), for the default signature algorithm of the CA's key.
 * The same input always gives the same bytes, so a stored signature can be joined to it again.
 */
export function crlBody(content: CrlContent, ca: ParsedCertificate): Buffer {
  const version2 = integer(1);
  const authorityKeyId = sequence(encode(primitiveTag(0), ca.subjectKeyId ?? keyIdentifier(ca.spki)));
  const extensions = sequence(
    extension(ExtensionId.authorityKeyId, authorityKeyId),
    extension(CrlExtensionId.number, integer(content.number)),
  );
  return sequence(
    version2,
    algorithmOf(ca),
    ca.subject,
    derTime(content.thisUpdate),
    derTime(content.nextUpdate),
    encodeEntries(content.revoked),
    explicit(0, extensions),
  );
}

/** A DER CRL, from what `crlBody` gave and the CA's signature of it. */
export function assembleCrl(body: Buffer, signature: Buffer, ca: ParsedCertificate): Buffer {
  return sequence(body, algorithmOf(ca), bitString(signature));
}

/** CRLs as PEM. */
export function encodeCrls(crls: readonly { readonly der: Buffer }[]): string {
  return crls.map(({ der }) => writePem("X509 CRL", der)).join("");
}

function isTime(element: Element | undefined): boolean {
  return element?.tag === Tag.utcTime || element?.tag === Tag.generalizedTime;
}

function criticalAmong(extensions: Extensions, understood: readonly string[]): string | undefined {
  return [...extensions].find(([id, { critical }]) => critical && !understood.includes(id))?.[0];
}

const textOf = ({ source, start, end }: Element): string => source.toString("latin1", start, end);
const knownTime = memo(textOf, readTime);
const knownEntryExtensions = memo(textOf, (list: Element) => {
  const extensions = readExtensions(list);
  return {
    reason: readReason(extensions.get(CrlExtensionId.reason)?.value),
    unsupported: criticalAmong(extensions, [CrlExtensionId.reason]),
  };
});

function readEntries(list: Element | undefined): Pick<ParsedCrl, "revoked" | "unsupportedExtension"> {
  const revoked = new Map<string, RevokedCertificate>();
  let unsupportedExtension: string | undefined;
  for (const entry of list ? children(list) : []) {
    const [serialField, date, extensions] = children(entry);
    const serial = readSerial(serialField);
    const revokedAt = date ? knownTime(date) : readTime(date);
    const more = extensions && knownEntryExtensions(extensions);
    unsupportedExtension ??= more?.unsupported;
    revoked.set(serial, { serial, revokedAt, reason: more?.reason ?? "unspecified" });
  }
  return { revoked, unsupportedExtension };
}

/** Reads one DER CRL (RFC 5280, 5.1). It checks neither the signature nor the dates: `crlProblem` does. */
export function parseCrl(der: Buffer): ParsedCrl {
  const fields = children(readSigned(der).body);
  const hasVersion = fields[0]?.tag === Tag.integer;
  const [, issuer, thisUpdate, ...optional] = fields.slice(hasVersion ? 1 : 0);

  const wrapper = optional.find(({ tag }) => tag === constructedTag(0));
  const extensions = readExtensions(wrapper && decode(wrapper.content));
  const number = extensions.get(CrlExtensionId.number)?.value;
  const entries = readEntries(optional.find(({ tag }) => tag === Tag.sequence));
  // A distribution point only limits which certificates the CRL covers. The ones that it lists are still
  // revoked.
  const unsupported = criticalAmong(extensions, [CrlExtensionId.issuingDistributionPoint]);

  return {
    issuer: required(issuer, Tag.sequence).der,
    number: number && BigInt(`0x${readSerial(decode(number))}`),
    thisUpdate: readTime(thisUpdate),
    nextUpdate: isTime(optional[0]) ? readTime(optional[0]) : undefined,
    revoked: entries.revoked,
    unsupportedExtension: unsupported ?? entries.unsupportedExtension,
    der,
  };
}

/** Every CRL of a PEM text, or the one CRL of DER bytes as a distribution point serves them. */
export function parseCrls(input: PemInput): [ParsedCrl, ...ParsedCrl[]] {
  const isDer = typeof input !== "string" && input[0] === Tag.sequence && (input[1] ?? 0) > 0x7f;
  if (isDer) return [parseCrl(Buffer.from(input.buffer, input.byteOffset, input.length))];
  const [first, ...rest] = requirePem(input, /^(X509 )?CRL$/, "revocation list");
  return [parseBlock(first, parseCrl), ...rest.map((block) => parseBlock(block, parseCrl))];
}

/** Whether a CRL has this CA's name, and its key made the signature. */
export function isCrlOf(crl: ParsedCrl, ca: ParsedCertificate): boolean {
  try {
    return sameName(crl.issuer, ca.subject) && isSignedBy(crl.der, ca.spki);
  } catch (error) {
    if (error instanceof PkiError) return false;
    throw error;
  }
}

/** Why a CRL cannot be trusted at `now` for the certificates of `ca`, if it cannot (RFC 5280, 6.3.3). */
export function crlProblem(crl: ParsedCrl, ca: ParsedCertificate, now: Date): string | undefined {
  if (!isCrlOf(crl, ca)) return `the CRL was not signed by ${certificateLabel(ca)}`;
  if (!allowsCrlSigning(ca.usages)) return `${certificateLabel(ca)} lacks the usage "crl sign"`;
  if (crl.unsupportedExtension)
    return `the CRL has the unknown critical extension ${crl.unsupportedExtension}`;
  if (now < crl.thisUpdate) return `the CRL is not valid until ${timestamp(crl.thisUpdate)}`;
  if (crl.nextUpdate && now > crl.nextUpdate) return `the CRL expired at ${timestamp(crl.nextUpdate)}`;
  return undefined;
}
