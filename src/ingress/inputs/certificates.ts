import { keyOf } from "../../api/object.js";
import {
  buildNames,
  encodeCertificates,
  encodePrivateKey,
  generateKey,
  keyMatches,
  keySpec,
  PkiError,
  parseCertificates,
  parsePrivateKey,
  readPem,
  signCertificate,
  subjectFromFields,
  writePem,
} from "../../pki/index.js";
import { DAY, later } from "../../time/clock.js";
import type { PemKeyPair, TrustedCas } from "../model/material.js";
import type { Contents } from "./source.js";

/** A key pair, and the names that its certificate is for, in lower case. */
export interface NamedKeyPair extends PemKeyPair {
  readonly names: readonly string[];
}

/** The value read from a Secret. If the Secret is now invalid: its last good value, and the problem. */
export interface Usable<T> {
  readonly value: T | undefined;
  readonly problem?: string;
}

/** Reads each state of a Secret once, and falls back on the last state that could be read. */
function keepingLastGood<T>(
  use: string,
  read: (secret: Contents) => T,
): (secret: Contents | undefined) => Usable<T> {
  const results = new WeakMap<Contents, Usable<T>>();
  const attempt = (secret: Contents): Usable<T> => {
    try {
      const value = read(secret);
      secret.lastGood.set(use, value);
      return { value };
    } catch (error) {
      if (!(error instanceof PkiError)) throw error;
      return { value: secret.lastGood.get(use) as T | undefined, problem: error.message };
    }
  };
  return (secret) => {
    if (!secret) return { value: undefined, problem: "it does not exist" };
    const result = results.get(secret) ?? attempt(secret);
    results.set(secret, result);
    return result;
  };
}

/** Parses one key of a Secret, or the whole of a file. */
function field<T>({ data, object }: Contents, name: string, parse: (pem: string) => T): T {
  const text = data.get(name) ?? (object.kind === "file" ? data.get("content") : undefined);
  if (!text) throw new PkiError(`it has no ${name}`);
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof PkiError ? new PkiError(`its ${name} cannot be used: ${error.message}`) : error;
  }
}

/**
 * The certificate and key of a Secret. They are re-encoded, so that no raw text from the Secret reaches the
 * proxy.
 */
export const usableKeyPair = keepingLastGood<NamedKeyPair>("key pair", (secret) => {
  const chain = field(secret, "tls.crt", parseCertificates);
  const key = field(secret, "tls.key", parsePrivateKey);
  const [leaf] = chain;
  if (!keyMatches(leaf, key))
    throw new PkiError("its tls.key does not belong to the first certificate of tls.crt");

  const names = leaf.names.dnsNames.length > 0 ? leaf.names.dnsNames : [leaf.commonName];
  return {
    id: keyOf(secret.object.metadata),
    pem: encodeCertificates(chain) + encodePrivateKey(key, "PKCS8"),
    names: names.map((name) => name.toLowerCase()),
  };
});

/** The CAs of a Secret or a ConfigMap, with its revocation lists. */
export const usableAuthority = keepingLastGood<TrustedCas>("authority", (secret) => ({
  certificates: encodeCertificates(field(secret, "ca.crt", parseCertificates)),
  revocations: secret.data.get("ca.crl") ? field(secret, "ca.crl", revocationLists) : undefined,
}));

function revocationLists(pem: string): string {
  const lists = readPem(pem).filter(({ label }) => label.endsWith("CRL"));
  if (lists.length === 0) throw new PkiError("it holds no revocation list");
  return lists.map(({ der }) => writePem("X509 CRL", der)).join("");
}

function orThrow<T>({ value, problem }: Usable<T>): T {
  if (value === undefined) throw new PkiError(problem);
  return value;
}

/** A Secret's key pair, or its last good one. It throws if there is neither. */
export function servableKeyPair(secret: Contents): PemKeyPair {
  return orThrow(usableKeyPair(secret));
}

/** A Secret's CAs, or its last good ones. It throws if there are neither. */
export function authorityOf(secret: Contents): TrustedCas {
  return orThrow(usableAuthority(secret));
}

/** Whether one of these names, which may be wildcards of one label, stands for `host`. */
export function anyCovers(names: readonly string[], host: string): boolean {
  return names.includes(host) || names.includes(host.replace(/^[^.]+/, "*"));
}

/** A self-signed certificate for `ingress.local`, to serve where there is no other. */
export async function generateFallbackCertificate(now: Date): Promise<PemKeyPair> {
  const key = await generateKey(keySpec({ algorithm: "ECDSA" }));
  const profile = {
    subject: subjectFromFields({ commonName: "ingress.local" }),
    names: buildNames({ dnsNames: ["ingress.local"] }),
    usages: ["digital signature", "server auth"],
    isCA: false,
  };
  const validity = { notBefore: later(now, -DAY), notAfter: later(now, 3650 * DAY) };
  const certificate = signCertificate({ profile, spki: key.spki, ...validity }, { key });
  return { id: "generated", pem: encodeCertificates([certificate]) + encodePrivateKey(key, "PKCS8") };
}
