import { constants, sign, verify } from "node:crypto";
import {
  bitString,
  children,
  constructedTag,
  decode,
  derNull,
  oid,
  readBits,
  readOid,
  required,
  sequence,
  Tag,
} from "./der.js";
import { PkiError } from "./pki-error.js";
import type { PrivateKey } from "./private-key.js";
import { importPublicKey, type KeySpec } from "./public-key.js";

const algorithms = {
  SHA256WithRSA: { key: "RSA", hash: "sha256", id: "1.2.840.113549.1.1.11" },
  SHA384WithRSA: { key: "RSA", hash: "sha384", id: "1.2.840.113549.1.1.12" },
  SHA512WithRSA: { key: "RSA", hash: "sha512", id: "1.2.840.113549.1.1.13" },
  ECDSAWithSHA256: { key: "ECDSA", hash: "sha256", id: "1.2.840.10045.4.3.2" },
  ECDSAWithSHA384: { key: "ECDSA", hash: "sha384", id: "1.2.840.10045.4.3.3" },
  ECDSAWithSHA512: { key: "ECDSA", hash: "sha512", id: "1.2.840.10045.4.3.4" },
  PureEd25519: { key: "Ed25519", hash: null, id: "1.3.101.112" },
} as const;

/** The values of `spec.signatureAlgorithm`. */
export type SignatureAlgorithm = keyof typeof algorithms;

const algorithmNames = new Map(
  Object.entries(algorithms).map(([name, { id }]) => [id as string, name as SignatureAlgorithm]),
);

/** We verify these, because old roots and some company CAs use them. We never sign with them. */
const sha1Algorithms = ["1.2.840.113549.1.1.5", "1.2.840.10045.4.1"];
const rsaPss = "1.2.840.113549.1.1.10";
const pssHashes: Readonly<Record<string, string>> = {
  "2.16.840.1.101.3.4.2.1": "sha256",
  "2.16.840.1.101.3.4.2.2": "sha384",
  "2.16.840.1.101.3.4.2.3": "sha512",
};

/** The hash grows with the key, as in cert-manager. */
export function defaultSignatureAlgorithm({ algorithm, size }: KeySpec): SignatureAlgorithm {
  if (algorithm === "Ed25519") return "PureEd25519";
  if (algorithm === "ECDSA") {
    if (size === 521) return "ECDSAWithSHA512";
    return size === 384 ? "ECDSAWithSHA384" : "ECDSAWithSHA256";
  }
  if (size >= 4096) return "SHA512WithRSA";
  return size >= 3072 ? "SHA384WithRSA" : "SHA256WithRSA";
}

/** Whether a key of this kind can make such a signature. */
export function canSignWith(key: KeySpec, algorithm: SignatureAlgorithm): boolean {
  return algorithms[algorithm].key === key.algorithm;
}

/** The hash that is signed, or null for an algorithm that takes the whole message. */
export function hashOfAlgorithm(algorithm: SignatureAlgorithm): "sha256" | "sha384" | "sha512" | null {
  return algorithms[algorithm].hash;
}

/** The DER AlgorithmIdentifier. */
export function algorithmIdentifier(algorithm: SignatureAlgorithm): Buffer {
  const { id, key } = algorithms[algorithm];
  return sequence(oid(id), key === "RSA" ? derNull : undefined);
}

/** The signature of `bytes` by a key in memory. */
export function signBytes(bytes: Buffer, key: PrivateKey, algorithm: SignatureAlgorithm): Buffer {
  if (!canSignWith(key.spec, algorithm)) {
    throw new PkiError(`signatureAlgorithm ${algorithm} cannot be used with an ${key.spec.algorithm} key`);
  }
  return sign(algorithms[algorithm].hash, bytes, key.object);
}

/** Wraps the body of a request, a certificate or a CRL with its signature. */
export function withSignature(body: Buffer, algorithm: SignatureAlgorithm, signature: Buffer): Buffer {
  return sequence(body, algorithmIdentifier(algorithm), bitString(signature));
}

/** Signs the body of a request or certificate with a key in memory. */
export function signBody(body: Buffer, key: PrivateKey, algorithm: SignatureAlgorithm): Buffer {
  return withSignature(body, algorithm, signBytes(body, key, algorithm));
}

/** The three parts of a signed request or certificate. */
export function readSigned(der: Buffer) {
  const [body, identifier, signature] = children(decode(der));
  const [id, parameters] = children(identifier);
  const algorithmId = readOid(id);
  return {
    body: required(body, Tag.sequence),
    algorithm: algorithmNames.get(algorithmId),
    algorithmId,
    parameters,
    signature: readBits(signature),
  };
}

/** The hash to verify with: null where the algorithm has its own, undefined where it is unknown. */
function hashOf({ algorithm, algorithmId, parameters }: ReturnType<typeof readSigned>) {
  if (algorithm) return algorithms[algorithm].hash;
  if (sha1Algorithms.includes(algorithmId)) return "sha1";
  if (algorithmId !== rsaPss) return undefined;

  // RFC 4055, 3.1
  const [hashField] = children(parameters);
  if (hashField?.tag !== constructedTag(0)) return undefined;
  const [hashIdentifier] = children(hashField, constructedTag(0));
  return pssHashes[readOid(children(hashIdentifier)[0])];
}

const refusedNames: Readonly<Record<string, string>> = {
  "1.2.840.113549.1.1.2": "MD2",
  "1.2.840.113549.1.1.4": "MD5",
  "1.2.840.113549.1.1.14": "SHA-224",
  "1.2.840.10045.4.3.1": "SHA-224",
};

/** The name of the algorithm that signed this, if it is one whose signatures are never taken as valid here. */
export function refusedAlgorithm(der: Buffer): string | undefined {
  const signed = readSigned(der);
  if (hashOf(signed) !== undefined) return undefined;
  return refusedNames[signed.algorithmId] ?? `the algorithm ${signed.algorithmId}`;
}

/** Whether the key in `spki` signed this request or certificate. */
export function isSignedBy(der: Buffer, spki: Buffer): boolean {
  try {
    const signed = readSigned(der);
    const hash = hashOf(signed);
    const padding = signed.algorithmId === rsaPss ? constants.RSA_PKCS1_PSS_PADDING : undefined;
    return (
      hash !== undefined &&
      verify(hash, signed.body.der, { key: importPublicKey(spki), padding }, signed.signature)
    );
  } catch {
    // OpenSSL throws, rather than answering no, for a key that does not fit the algorithm.
    return false;
  }
}
