import { createHash, createPublicKey, ECDH, type JsonWebKey, type KeyObject } from "node:crypto";
import {
  bitString,
  children,
  decode,
  derNull,
  encode,
  oid,
  readBits,
  readOid,
  required,
  sequence,
  Tag,
} from "./der.js";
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
const uncompressedPoint = 4;

/** The OID of the NIST curve of this size. */
export function curveOid(size: number): string {
  const id = Object.keys(curveSizes).find((each) => curveSizes[each] === size);
  if (!id) throw new PkiError(`there is no curve P-${size}`);
  return id;
}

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
    const [algorithmId, parameters] = children(children(decode(spki))[0]);
    if (readOid(algorithmId) === ecPublicKey && parameters?.tag === Tag.sequence) {
      throw new PkiError(
        "the key spells out its curve's parameters, which TLS does not allow: name the curve with `openssl pkey -in KEY -ec_param_enc named_curve`",
      );
    }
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

function withoutLeadingZeros({ content }: { readonly content: Buffer }): Buffer {
  const digits = content.subarray(
    Math.max(
      0,
      content.findIndex((byte) => byte !== 0),
    ),
  );
  return encode(Tag.integer, (digits[0] ?? 0) < 0x80 ? digits : [Buffer.alloc(1), digits]);
}

/**
 * The usual SubjectPublicKeyInfo of a key. One key can be written in several ways, such as with a compressed
 * point (RFC 5480, 2.2). A key that cannot be read stays as it is.
 */
export function canonicalSpki(spki: Buffer): Buffer {
  try {
    const { algorithm, size } = readKeySpec(spki);
    const bits = readBits(children(decode(spki))[1]);
    if (algorithm === "Ed25519") return sequence(sequence(oid(ed25519)), bitString(bits));
    if (algorithm === "RSA") {
      const numbers = children(decode(bits)).map(withoutLeadingZeros);
      return sequence(sequence(oid(rsaEncryption), derNull), bitString(sequence(...numbers)));
    }
    const curve = size === 256 ? "prime256v1" : `secp${size}r1`;
    const point = bits[0] === uncompressedPoint ? bits : (ECDH.convertKey(bits, curve) as Buffer);
    return sequence(sequence(oid(ecPublicKey), oid(curveOid(size))), bitString(point));
  } catch {
    return spki;
  }
}

/** The key identifier of RFC 5280, 4.2.1.2, method 1. */
export function keyIdentifier(spki: Buffer): Buffer {
  const [, key] = children(decode(spki));
  return createHash("sha1").update(readBits(key)).digest();
}

function toJwk(spki: Buffer): JsonWebKey | undefined {
  const { algorithm, size } = readKeyDescription(spki);
  const bits = readBits(children(decode(spki))[1]);

  if (algorithm === "RSA") {
    const [n, e] = children(decode(bits)).map(({ content }) => content.toString("base64url"));
    return { kty: "RSA", n, e };
  }
  if (algorithm === "ECDSA" && bits[0] === uncompressedPoint) {
    const middle = 1 + Math.ceil(size / 8);
    return {
      kty: "EC",
      crv: `P-${size}`,
      x: bits.toString("base64url", 1, middle),
      y: bits.toString("base64url", middle),
    };
  }
  return undefined;
}

/** A key that `node:crypto` can verify with. Importing a JWK avoids OpenSSL 3's slow search for a decoder. */
export function importPublicKey(spki: Buffer): KeyObject {
  const jwk = toJwk(spki);
  return createPublicKey(jwk ? { key: jwk, format: "jwk" } : { key: spki, format: "der", type: "spki" });
}

/**
 * The SubjectPublicKeyInfo of a private key. The PKCS#1 and SEC 1 forms hold the public half,
 * and OpenSSL 3 writes them ten times as fast as it writes an SPKI.
 */
export function publicHalf(key: KeyObject): Buffer {
  if (key.asymmetricKeyType === "rsa") {
    const [, modulus, exponent] = children(decode(key.export({ type: "pkcs1", format: "der" })));
    return sequence(sequence(oid(rsaEncryption), derNull), bitString(sequence(modulus?.der, exponent?.der)));
  }
  if (key.asymmetricKeyType === "ec") {
    // RFC 5915, 3: both are optional.
    const [, , curve, point] = children(decode(key.export({ type: "sec1", format: "der" })));
    if (curve && point) return sequence(sequence(oid(ecPublicKey), curve.content), point.content);
  }
  return createPublicKey(key).export({ type: "spki", format: "der" });
}
