import { createHash } from "node:crypto";
import { children, constructedTag, decode, primitiveTag, readTime, required, Tag } from "./der.js";
import { type PemInput, parseBlock, requirePem, writePem } from "./pem.js";
import {
  type CertificateProfile,
  ExtensionId,
  type Extensions,
  readExtensions,
  readProfile,
} from "./profile.js";
import { type KeyDescription, readKeyDescription } from "./public-key.js";
import { readSigned } from "./signature.js";
import { readSubject, subjectFields } from "./subject.js";

/** An X.509 certificate as plain data. Its buffers are views of `der`; it holds no native object. */
export interface ParsedCertificate extends CertificateProfile {
  /** Empty if the subject has none. */
  readonly commonName: string;
  /** DER, like `subject`. */
  readonly issuer: Buffer;
  readonly notBefore: Date;
  readonly notAfter: Date;
  /** The content of the DER INTEGER, a leading zero byte included, in lower-case hex. */
  readonly serialNumber: string;
  /** SHA-256 of `der`, in lower-case hex. */
  readonly fingerprint: string;
  readonly spki: Buffer;
  readonly key: KeyDescription;
  readonly subjectKeyId?: Buffer;
  readonly authorityKeyId?: Buffer;
  readonly der: Buffer;
}

/** At least one certificate. In a chain, the leaf comes first. */
export type Certificates = [ParsedCertificate, ...ParsedCertificate[]];

function readKeyIds(extensions: Extensions) {
  const subject = extensions.get(ExtensionId.subjectKeyId)?.value;
  const authority = extensions.get(ExtensionId.authorityKeyId)?.value;
  return {
    subjectKeyId: subject && decode(subject).content,
    authorityKeyId:
      authority && children(decode(authority)).find(({ tag }) => tag === primitiveTag(0))?.content,
  };
}

/** Reads one DER certificate (RFC 5280, 4.1). It checks neither the signature nor the dates. */
export function parseCertificate(der: Buffer): ParsedCertificate {
  const { body, algorithm } = readSigned(der);
  const fields = children(body);
  const hasVersion = fields[0]?.tag === constructedTag(0);
  const [serial, , issuerName, validity, subject, publicKey, ...optional] = fields.slice(hasVersion ? 1 : 0);

  const wrapper = optional.find(({ tag }) => tag === constructedTag(3));
  const extensions = readExtensions(wrapper && decode(wrapper.content));
  const profile = readProfile(subject, extensions);
  const [notBefore, notAfter] = children(validity);
  const spki = required(publicKey, Tag.sequence).der;
  const issuer = required(issuerName, Tag.sequence).der;
  // A damaged issuer must fail here, and not later when somebody prints it.
  readSubject(issuer);

  return {
    ...profile,
    ...readKeyIds(extensions),
    signatureAlgorithm: algorithm,
    commonName: subjectFields(profile.subject).commonName,
    issuer,
    notBefore: readTime(notBefore),
    notAfter: readTime(notAfter),
    serialNumber: required(serial, Tag.integer).content.toString("hex"),
    fingerprint: createHash("sha256").update(der).digest("hex"),
    spki,
    key: readKeyDescription(spki),
    der,
  };
}

/** Every certificate of a PEM text, in order. Other blocks are passed over; none at all is an error. */
export function parseCertificates(pem: PemInput): Certificates {
  const [first, ...rest] = requirePem(pem, /^(X509 )?CERTIFICATE$/, "certificate");
  return [parseBlock(first, parseCertificate), ...rest.map((block) => parseBlock(block, parseCertificate))];
}

/** Certificates as clean PEM. */
export function encodeCertificates(certificates: readonly { readonly der: Buffer }[]): string {
  return certificates.map(({ der }) => writePem("CERTIFICATE", der)).join("");
}

/** Each certificate once, at the place where it first appears. */
export function distinct(certificates: readonly ParsedCertificate[]): ParsedCertificate[] {
  return [...new Map(certificates.map((each) => [each.fingerprint, each])).values()];
}
