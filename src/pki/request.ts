import {
  children,
  constructedTag,
  type Element,
  explicit,
  integer,
  oid,
  readOid,
  required,
  sequence,
  setOf,
  Tag,
} from "./der.js";
import { type PemInput, parseBlock, requirePem, writePem } from "./pem.js";
import { PkiError } from "./pki-error.js";
import type { PrivateKey } from "./private-key.js";
import {
  basicConstraintsExtension,
  type CertificateProfile,
  nameExtensions,
  readExtensions,
  readProfile,
  usageExtensions,
} from "./profile.js";
import { type KeySpec, readKeySpec } from "./public-key.js";
import {
  defaultSignatureAlgorithm,
  isSignedBy,
  readSigned,
  refusedAlgorithm,
  signBody,
  withSignature,
} from "./signature.js";
import type { SigningKey } from "./signer.js";
import { subjectFields } from "./subject.js";
import { effectiveUsages } from "./usages.js";

/** A PKCS#10 request as plain data. `signatureAlgorithm` is set only if it is not the key's default. */
export interface ParsedRequest extends CertificateProfile {
  /** Empty if the subject has none. */
  readonly commonName: string;
  readonly spki: Buffer;
  readonly key: KeySpec;
  readonly der: Buffer;
}

/** RFC 2985, 5.4.2. */
export const extensionRequest = "1.2.840.113549.1.9.14";

interface RequestOptions {
  /** `false` leaves out usages and the CA flag, which some CAs refuse. A path length stays. */
  readonly encodeUsages?: boolean;
}

function toBeSigned(
  profile: CertificateProfile,
  key: Pick<SigningKey, "spki" | "spec">,
  { encodeUsages = true }: RequestOptions,
) {
  const extensions = [
    ...nameExtensions(profile),
    ...(encodeUsages ? usageExtensions(effectiveUsages(profile.usages, profile.isCA)) : []),
    profile.isCA && (encodeUsages || profile.maxPathLength !== undefined)
      ? basicConstraintsExtension(profile)
      : undefined,
  ];
  const attributes = extensions.some(Boolean)
    ? sequence(oid(extensionRequest), setOf([sequence(...extensions)]))
    : Buffer.alloc(0);

  const body = sequence(integer(0), profile.subject, key.spki, explicit(0, attributes));
  const algorithm = profile.signatureAlgorithm ?? defaultSignatureAlgorithm(key.spec);
  return { body, algorithm };
}

/** A PEM request, signed by a key in memory. */
export function createRequest(
  profile: CertificateProfile,
  key: PrivateKey,
  options: RequestOptions = {},
): string {
  const { body, algorithm } = toBeSigned(profile, key, options);
  return writePem("CERTIFICATE REQUEST", signBody(body, key, algorithm));
}

/** A PEM request, signed by a key wherever it is. */
export async function createRequestWith(
  profile: CertificateProfile,
  signer: SigningKey,
  options: RequestOptions = {},
): Promise<string> {
  const { body, algorithm } = toBeSigned(profile, signer, options);
  return writePem("CERTIFICATE REQUEST", withSignature(body, algorithm, await signer.sign(body, algorithm)));
}

function requestedExtensions(attributes: Element | undefined): Element | undefined {
  for (const attribute of attributes ? children(attributes, constructedTag(0)) : []) {
    const [type, values] = children(attribute);
    if (readOid(type) === extensionRequest) return children(values, Tag.set)[0];
  }
  return undefined;
}

function readRequest(der: Buffer): ParsedRequest {
  const { body, algorithm } = readSigned(der);
  const [, subject, publicKey, attributes] = children(body);
  const profile = readProfile(subject, readExtensions(requestedExtensions(attributes)));
  const spki = required(publicKey, Tag.sequence).der;
  const key = readKeySpec(spki);

  return {
    ...profile,
    signatureAlgorithm: algorithm === defaultSignatureAlgorithm(key) ? undefined : algorithm,
    commonName: subjectFields(profile.subject).commonName,
    spki,
    key,
    der,
  };
}

/** Reads a PEM request and, unless `verify` is false, checks that its own key signed it. */
export function parseRequest(pem: PemInput, { verify = true } = {}): ParsedRequest {
  const [block] = requirePem(pem, /^(NEW )?CERTIFICATE REQUEST$/, "certificate request");
  const request = parseBlock(block, readRequest);
  if (verify && !isSignedBy(request.der, request.spki)) {
    const algorithm = refusedAlgorithm(request.der);
    throw new PkiError(
      algorithm
        ? `the certificate request is signed with ${algorithm}, which is not accepted: make it again with SHA-256`
        : "the signature of the certificate request does not match its public key",
    );
  }
  return request;
}
