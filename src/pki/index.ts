export {
  type Certificates,
  distinct,
  encodeCertificates,
  type ParsedCertificate,
  parseCertificate,
  parseCertificates,
} from "./certificate.js";
export { earliestExpiry, isIssuedBy, isSelfSigned, isValidAt, type SplitChain, splitChain } from "./chain.js";
export {
  authorityProblem,
  certificateLabel,
  chainProblem,
  constraintViolation,
  validityProblem,
} from "./chain-rules.js";
export { clientObjection } from "./client-objections.js";
export { type Unpacked, unpack } from "./containers.js";
export { ipBytes, normaliseIp } from "./ip-address.js";
export { generateKey, isSlowKey, keySpec } from "./key-generation.js";
export { bundleEntries, caEntries, type TrustEntry } from "./keystore/content.js";
export { jksKeystore, jksTruststore } from "./keystore/jks.js";
export { pkcs12Keystore, pkcs12Truststore } from "./keystore/pkcs12.js";
export type { Pkcs12Profile } from "./keystore/pkcs12-protection.js";
export { memo } from "./memo.js";
export { type NameConstraints, sameNameConstraints } from "./name-constraints.js";
export { buildNames, listNames, type Names, type OtherName, sameNames } from "./names.js";
export { type PemBlock, type PemInput, pemLimits, readPem, writePem } from "./pem.js";
export { PkiError } from "./pki-error.js";
export {
  encodePrivateKey,
  type KeyEncoding,
  type PrivateKey,
  parsePrivateKey,
  privateKeyDer,
} from "./private-key.js";
export type { CertificateProfile } from "./profile.js";
export {
  canonicalSpki,
  describeKey,
  type KeyAlgorithm,
  type KeyDescription,
  type KeySpec,
  keyIdentifier,
  keyMatches,
} from "./public-key.js";
export { createRequest, createRequestWith, type ParsedRequest, parseRequest } from "./request.js";
export { defaultSignatureAlgorithm, refusedAlgorithm, type SignatureAlgorithm } from "./signature.js";
export { memorySigner, type SigningKey } from "./signer.js";
export {
  type CertificateTemplate,
  type IssuerUrls,
  type KeyAndCertificate,
  signCertificate,
  signCertificateWith,
} from "./signing.js";
export {
  isEmptySubject,
  type SubjectFields,
  sameName,
  sameSubject,
  subjectFields,
  subjectFromFields,
} from "./subject.js";
export { subjectFromLiteral, subjectText } from "./subject-text.js";
export { effectiveUsages, type Usage } from "./usages.js";
