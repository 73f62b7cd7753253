import type { ParsedCertificate } from "./certificate.js";
import {
  children,
  constructedTag,
  decode,
  type Element,
  encode,
  malformed,
  readOid,
  required,
  Tag,
} from "./der.js";
import { NameTag } from "./names.js";
import { PkiError } from "./pki-error.js";
import { ExtensionId, readExtensions } from "./profile.js";
import { readSigned } from "./signature.js";

/** The tag of an ENUMERATED value. */
export const enumeratedTag = 0x0a;

/** RFC 5280, 5.3.1. */
const reasonCodes = {
  unspecified: 0,
  keyCompromise: 1,
  cACompromise: 2,
  affiliationChanged: 3,
  superseded: 4,
  cessationOfOperation: 5,
  certificateHold: 6,
  removeFromCRL: 8,
  privilegeWithdrawn: 9,
  aACompromise: 10,
} as const;

/** Why a certificate was revoked, under the names of RFC 5280. */
export type RevocationReason = keyof typeof reasonCodes;

const reasonNames = new Map<number, RevocationReason>(
  Object.entries(reasonCodes).map(([name, code]) => [code, name as RevocationReason]),
);

/** One revoked certificate of a CA. */
export interface RevokedCertificate {
  /** In the form that `normaliseSerial` gives. */
  readonly serial: string;
  readonly revokedAt: Date;
  readonly reason: RevocationReason;
}

/** The number that stands for a reason in a CRL, an OCSP answer and an ACME request. */
export function reasonCode(reason: RevocationReason): number {
  return reasonCodes[reason];
}

/** Whether a text is the name of a reason. */
export function isRevocationReason(text: string): text is RevocationReason {
  return Object.hasOwn(reasonCodes, text);
}

/** A DER CRLReason. Nothing for `unspecified`, which RFC 5280, 5.3.1 says to leave out. */
export function encodeReason(reason: RevocationReason): Buffer | undefined {
  return reason === "unspecified" ? undefined : encode(enumeratedTag, Buffer.from([reasonCodes[reason]]));
}

/** The reason in a DER CRLReason. One that is absent or unknown is `unspecified`. */
export function readReason(der: Buffer | undefined): RevocationReason {
  const code = der && required(decode(der), enumeratedTag).content.at(-1);
  return reasonNames.get(code ?? 0) ?? "unspecified";
}

/**
 * A serial number as `ParsedCertificate.serialNumber` has it: the content of its DER INTEGER, in lower-case
 * hex. It takes what other tools print: upper case, colons, `0x`, and more or fewer leading zeros.
 */
export function normaliseSerial(text: string): string {
  const digits = text.trim().replace(/^0x/i, "").replaceAll(":", "").toLowerCase();
  if (!/^[0-9a-f]{1,128}$/.test(digits)) {
    throw new PkiError(`${JSON.stringify(text)} is not a serial number in hexadecimal, such as 4f:1a:09`);
  }
  const significant = digits.replace(/^0+(?=.)/, "");
  const bytes = significant.length % 2 === 0 ? significant : `0${significant}`;
  return bytes >= "8" ? `00${bytes}` : bytes;
}

/** A serial number from its DER INTEGER. */
export function readSerial(element: Element | undefined): string {
  const { content } = required(element, Tag.integer);
  if (content.length === 0 || content.length > 64) throw malformed();
  return normaliseSerial(content.toString("hex"));
}

/** Where a certificate says that its revocation is published. Whoever issued it chose these addresses. */
export interface RevocationUrls {
  readonly crl: readonly string[];
  readonly ocsp: readonly string[];
}

const ocspAccess = "1.3.6.1.5.5.7.48.1";

function urisAmong(names: readonly (Element | undefined)[]): string[] {
  return names.flatMap((name) => (name?.tag === NameTag.uri ? [name.content.toString("latin1")] : []));
}

/** The URIs among a certificate's CRL distribution points and OCSP responders (RFC 5280, 4.2.1.13 and 4.2.2.1). */
export function revocationUrls({ der }: ParsedCertificate): RevocationUrls {
  const wrapper = children(readSigned(der).body).find(({ tag }) => tag === constructedTag(3));
  const extensions = readExtensions(wrapper && decode(wrapper.content));
  const itemsOf = (id: string): Element[][] => {
    const value = extensions.get(id)?.value;
    return value ? children(decode(value)).map((item) => children(item)) : [];
  };
  const insideFirstField = (element: Element | undefined): Element[] =>
    element?.tag === constructedTag(0) ? children(element, element.tag) : [];

  const fullNames = itemsOf(ExtensionId.crlDistributionPoints).flatMap(([point]) =>
    insideFirstField(insideFirstField(point)[0]),
  );
  const responders = itemsOf(ExtensionId.authorityInfoAccess)
    .filter(([method]) => readOid(method) === ocspAccess)
    .map(([, location]) => location);
  return { crl: urisAmong(fullNames), ocsp: urisAmong(responders) };
}
