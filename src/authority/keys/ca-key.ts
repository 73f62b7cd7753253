import { base64, type Secret, secretBytes } from "../../api/kubernetes/core.js";
import { encodePrivateKey, memorySigner, PkiError, parsePrivateKey, type Signer } from "../../pki/index.js";

/** The key of a CA. */
export interface CaKey extends Signer {
  /** The entries, as base64, that give another Secret the same key. */
  secretData(): Record<string, string>;
}

/** The entries of a Secret, as base64, that hold its key. */
export function keyEntriesOf({ data = {} }: Secret): Record<string, string> {
  return Object.fromEntries(Object.entries(data).filter(([entry]) => entry === "tls.key"));
}

/** Reads one entry of a Secret. A `PkiError` names the entry. */
export function parseEntry<T>(secret: Secret, key: string, parse: (content: Buffer) => T): T {
  const content = secretBytes(secret, key);
  if (!content) throw new PkiError(`${key} is missing`);
  try {
    return parse(content);
  } catch (error) {
    throw error instanceof PkiError ? new PkiError(`${key}: ${error.message}`) : error;
  }
}

/** The key in a Secret's `tls.key`. */
export function keyInSecret(secret: Secret): CaKey {
  const key = parseEntry(secret, "tls.key", parsePrivateKey);
  return { ...memorySigner(key), secretData: () => ({ "tls.key": base64(encodePrivateKey(key, "PKCS8")) }) };
}
