import { createHash, createPublicKey, type KeyObject } from "node:crypto";
import { children, decode, readBits, readOid, required, Tag } from "./der.js";
import { PkiError } from "./pki-error.js";

/** The kinds of key that can be made and can sign, in cert-manager's words. */
export type KeyAlgorithm = "RSA" | "ECDSA" | "Ed25519";

/** An algorithm and its size in bits. Ed25519 is always 256. */
export interface KeySpec {
  readonly algorithm: KeyAlgorithm;
  readonly size: number;
}

/** What somebody else's certificate may hold: a trust bundle can carry keys that we never use. */
export type KeyDescription = KeySpec | { readonly algorithm: "unknown"; readonly size: 0 };

const rsaEncryption = "1.2.840.113549.1.1.1";
const ecPublicKey = "1.2.840.10045.2.1";
const ed25519 = "1.3.101.112";

const curveSizes: Readonly<Record<string, number>> = {
  "1.2.840.10045.3.1.7": 256,
  "1.3.132.0.34": 384,
  "1.3.132.0.35": 521,
};

function bitLength(integer: Buffer): number {
  const start = integer.findIndex((byte) => byte !== 0);
  if (start === -1) return 0;
  return (integer.length - start - 1) * 8 + (32 - Math.clz32(integer.readUInt8(start)));
}

/** The algorithm and size of a SubjectPublicKeyInfo. */
export function readKeyDescription(spki: Buffer): KeyDescription {
  const [identifier, key] = children(decode(spki));
  const [algorithmId, parameters] = children(identifier);
  const algorithm = readOid(algorithmId);

  if (algorithm === ed25519) return { algorithm: "Ed25519", size: 256 };
  if (algorithm === rsaEncryption) {
    const [modulus] = children(decode(readBits(key)));
    return { algorithm: "RSA", size: bitLength(required(modulus, Tag.integer).content) };
  }
  const size = algorithm === ecPublicKey && parameters?.tag === Tag.oid && curveSizes[readOid(parameters)];
  return size ? { algorithm: "ECDSA", size } : { algorithm: "unknown", size: 0 };
}

/** Like `readKeyDescription`, for a key that we must sign with or for. */
export function readKeySpec(spki: Buffer): KeySpec {
  const key = readKeyDescription(spki);
  if (key.algorithm === "unknown") {
    throw new PkiError("the kind of key is not supported: use RSA, ECDSA (P-256, P-384, P-521) or Ed25519");
  }
  return key;
}

/** `RSA 2048`, `ECDSA P-256` or `Ed25519`. */
export function describeKey({ algorithm, size }: KeyDescription): string {
  if (algorithm === "RSA") return `RSA ${size}`;
  return algorithm === "ECDSA" ? `ECDSA P-${size}` : algorithm;
}

/** Whether two of key, request and certificate have the same public key. */
export function keyMatches(one: { readonly spki: Buffer }, other: { readonly spki: Buffer }): boolean {
  return one.spki.equals(other.spki);
}

/** The key identifier of RFC 5280, 4.2.1.2, method 1. */
export function keyIdentifier(spki: Buffer): Buffer {
  const [, key] = children(decode(spki));
  return createHash("sha1").update(readBits(key)).digest();
}

/** A key that `node:crypto` can verify with. */
export function importPublicKey(spki: Buffer): KeyObject {
  return createPublicKey({ key: spki, format: "der", type: "spki" });
}
