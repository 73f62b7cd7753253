import { type KeyDescription, listNames, type ParsedCertificate, subjectText } from "../../pki/index.js";
import { readSigned } from "../../pki/signature.js";

/** What there is to say about a certificate, as plain values that keep no buffer alive. */
export interface CertificateDetails {
  readonly subject: string;
  readonly issuer: string;
  /** Its alternative names, such as `DNS:shop.example.com`. */
  readonly names: readonly string[];
  readonly serial: string;
  /** SHA-256, in hex. */
  readonly fingerprint: string;
  readonly notBefore: Date;
  readonly notAfter: Date;
  readonly isCA: boolean;
  /** It names itself as its issuer. */
  readonly isSelfIssued: boolean;
  readonly key: KeyDescription;
  /** The hash of its signature, if that is one for which collisions can be made. */
  readonly brokenHash?: string;
}

/** By the OID of the signature algorithm (RFC 3279, 2.2). */
const BROKEN_HASHES: Readonly<Record<string, string | undefined>> = {
  "1.2.840.113549.1.1.2": "MD2",
  "1.2.840.113549.1.1.4": "MD5",
  "1.2.840.113549.1.1.5": "SHA-1",
  "1.2.840.10040.4.3": "SHA-1",
  "1.2.840.10045.4.1": "SHA-1",
};

/** The details of a parsed certificate. */
export function detailsOf(certificate: ParsedCertificate): CertificateDetails {
  const { subject, issuer, names, serialNumber, fingerprint, notBefore, notAfter, isCA, key, der } =
    certificate;
  return {
    subject: subjectText(subject),
    issuer: subjectText(issuer),
    names: listNames(names),
    serial: serialNumber,
    fingerprint,
    notBefore,
    notAfter,
    isCA,
    isSelfIssued: subject.equals(issuer),
    key,
    brokenHash: BROKEN_HASHES[readSigned(der).algorithmId],
  };
}
