import { annotations } from "../api/cert-manager/annotations.js";
import type { IssuerRef } from "../api/cert-manager/issuer-ref.js";
import { type Secret, secretBytes } from "../api/kubernetes/core.js";
import {
  isIssuedBy,
  keyMatches,
  type ParsedCertificate,
  PkiError,
  parseCertificates,
  parsePrivateKey,
} from "../pki/index.js";

function parsed<T>(secret: Secret | undefined, entry: string, parse: (pem: Buffer) => T): T | undefined {
  const pem = secret && secretBytes(secret, entry);
  try {
    return pem?.length ? parse(pem) : undefined;
  } catch (error) {
    if (error instanceof PkiError) return undefined;
    throw error;
  }
}

/** The certificate in a Secret, if it has one that can be read. */
export function leafIn(secret: Secret | undefined): ParsedCertificate | undefined {
  return parsed(secret, "tls.crt", parseCertificates)?.[0];
}

/** The certificate of the CA that signed `leaf`, if the Secret has it. */
export function signerIn(secret: Secret, leaf: ParsedCertificate): ParsedCertificate | undefined {
  const all = ["tls.crt", "ca.crt"].flatMap((entry) => parsed(secret, entry, parseCertificates) ?? []);
  return all.find((each) => each.fingerprint !== leaf.fingerprint && isIssuedBy(leaf, each));
}

/** Whether a Secret has the private key of a certificate. */
export function hasKeyOf(secret: Secret, leaf: ParsedCertificate): boolean {
  const key = parsed(secret, "tls.key", parsePrivateKey);
  return key !== undefined && keyMatches(key, leaf);
}

/** The issuer that a Secret's annotations name. Whoever can write the Secret can change them. */
export function issuerNotedOn({ metadata: { annotations: noted = {} } }: Secret): IssuerRef | undefined {
  const name = noted[annotations.issuerName];
  return name
    ? { name, kind: noted[annotations.issuerKind], group: noted[annotations.issuerGroup] }
    : undefined;
}
