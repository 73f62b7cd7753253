import type { PrivateKey } from "./private-key.js";
import type { KeySpec } from "./public-key.js";
import { defaultSignatureAlgorithm, type SignatureAlgorithm, signBytes } from "./signature.js";

/** A key that signs, wherever it is kept: in memory, in a token or in another service. */
export interface SigningKey {
  /** The public half, as a DER SubjectPublicKeyInfo. */
  readonly spki: Buffer;
  readonly spec: KeySpec;
  /**
   * Hashes and signs `bytes`, by default with the usual algorithm for the key. The signature has the
   * form that X.509 uses: PKCS#1 v1.5 for RSA, and a DER sequence for ECDSA.
   */
  sign(bytes: Buffer, algorithm?: SignatureAlgorithm): Promise<Buffer>;
}

/** The signer of a key that is in memory. */
export function memorySigner(key: PrivateKey): SigningKey {
  return {
    spki: key.spki,
    spec: key.spec,
    sign: async (bytes, algorithm = defaultSignatureAlgorithm(key.spec)) => signBytes(bytes, key, algorithm),
  };
}
