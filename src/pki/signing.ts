import { randomBytes } from "node:crypto";
import { type ParsedCertificate, parseCertificate } from "./certificate.js";
import { derTime, encode, explicit, integer, octetString, oid, primitiveTag, sequence, Tag } from "./der.js";
import { encodeTextName, NameTag } from "./names.js";
import { PkiError } from "./pki-error.js";
import type { PrivateKey } from "./private-key.js";
import {
  basicConstraintsExtension,
  type CertificateProfile,
  ExtensionId,
  extension,
  nameExtensions,
  usageExtensions,
} from "./profile.js";
import { keyIdentifier, keyMatches } from "./public-key.js";
import {
  algorithmIdentifier,
  canSignWith,
  defaultSignatureAlgorithm,
  type SignatureAlgorithm,
  signBody,
  withSignature,
} from "./signature.js";
import type { SigningKey } from "./signer.js";
import { sameName } from "./subject.js";
import { effectiveUsages } from "./usages.js";

/** Where clients find revocation data and the CA's certificate, named as in `spec.ca`. */
export interface IssuerUrls {
  readonly crlDistributionPoints?: readonly string[];
  readonly ocspServers?: readonly string[];
  readonly issuingCertificateURLs?: readonly string[];
}

/** Everything that a new certificate says, apart from who issued it. */
export interface CertificateTemplate {
  readonly profile: CertificateProfile;
  readonly spki: Buffer;
  readonly notBefore: Date;
  readonly notAfter: Date;
  readonly urls?: IssuerUrls;
}

/** A CA's key and certificate; or, for a self-signed certificate, the holder's key alone. */
export interface KeyAndCertificate {
  readonly key: PrivateKey;
  readonly certificate?: ParsedCertificate;
}

const ocspAccess = "1.3.6.1.5.5.7.48.1";
const caIssuersAccess = "1.3.6.1.5.5.7.48.2";

function urlExtensions({
  crlDistributionPoints = [],
  ocspServers = [],
  issuingCertificateURLs = [],
}: IssuerUrls) {
  const uri = (url: string) => encodeTextName(NameTag.uri, url);
  const listOf = (items: Buffer[]) => (items.length > 0 ? encode(Tag.sequence, items) : undefined);
  const access = [
    ...ocspServers.map((url) => sequence(oid(ocspAccess), uri(url))),
    ...issuingCertificateURLs.map((url) => sequence(oid(caIssuersAccess), uri(url))),
  ];
  const points = crlDistributionPoints.map((url) => sequence(explicit(0, explicit(0, uri(url)))));
  return [
    extension(ExtensionId.authorityInfoAccess, listOf(access)),
    extension(ExtensionId.crlDistributionPoints, listOf(points)),
  ];
}

function keyIdExtensions({ profile, spki }: CertificateTemplate, certificate: ParsedCertificate | undefined) {
  // If a leaf has the same subject as its CA, OpenSSL needs both key identifiers to see that it is not
  // self-signed.
  const isNamesake = certificate !== undefined && sameName(certificate.subject, profile.subject);
  const authorityKeyId =
    certificate?.subjectKeyId ?? (isNamesake ? keyIdentifier(certificate.spki) : undefined);
  const needsOwnId = profile.isCA || isNamesake;
  return [
    extension(ExtensionId.subjectKeyId, needsOwnId ? octetString(keyIdentifier(spki)) : undefined),
    extension(
      ExtensionId.authorityKeyId,
      authorityKeyId && sequence(encode(primitiveTag(0), authorityKeyId)),
    ),
  ];
}

/** 126 random bits, in 16 bytes that are positive and minimal as a DER INTEGER. */
function serialNumber(): Buffer {
  const bytes = randomBytes(16);
  bytes.writeUInt8((bytes.readUInt8(0) & 0x3f) | 0x40);
  return encode(Tag.integer, bytes);
}

/** What is to be signed. The profile's signature algorithm is used only if the key can make it. */
function toBeSigned(
  template: CertificateTemplate,
  key: Pick<SigningKey, "spki" | "spec">,
  ca: ParsedCertificate | undefined,
): { body: Buffer; algorithm: SignatureAlgorithm } {
  const { profile, spki, notBefore, notAfter, urls = {} } = template;
  if (!keyMatches(key, ca ?? template)) {
    throw new PkiError(`the private key does not match the ${ca ? "CA certificate" : "request"}`);
  }

  const wanted = profile.signatureAlgorithm;
  const algorithm = wanted && canSignWith(key.spec, wanted) ? wanted : defaultSignatureAlgorithm(key.spec);
  const extensions = sequence(
    ...usageExtensions(effectiveUsages(profile.usages, profile.isCA)),
    basicConstraintsExtension(profile),
    ...keyIdExtensions(template, ca),
    ...urlExtensions(urls),
    ...nameExtensions(profile),
  );
  const version3 = explicit(0, integer(2));
  const body = sequence(
    version3,
    serialNumber(),
    algorithmIdentifier(algorithm),
    (ca ?? profile).subject,
    sequence(derTime(notBefore), derTime(notAfter)),
    profile.subject,
    spki,
    explicit(3, extensions),
  );
  return { body, algorithm };
}

/** Signs a certificate as `ca`, or without one as the holder itself. Our CAs reach it through `issue`. */
export async function signCertificateWith(
  template: CertificateTemplate,
  signer: SigningKey,
  ca?: ParsedCertificate,
): Promise<ParsedCertificate> {
  const { body, algorithm } = toBeSigned(template, signer, ca);
  return parseCertificate(withSignature(body, algorithm, await signer.sign(body, algorithm)));
}

/** Signs with a key in memory. It is for placeholder certificates, whose key nobody trusts. */
export function signCertificate(
  template: CertificateTemplate,
  { key, certificate }: KeyAndCertificate,
): ParsedCertificate {
  const { body, algorithm } = toBeSigned(template, key, certificate);
  return parseCertificate(signBody(body, key, algorithm));
}
