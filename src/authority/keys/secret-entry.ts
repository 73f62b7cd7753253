import { type Secret, secretBytes } from "../../api/kubernetes/core.js";
import { PkiError } from "../../pki/index.js";

/** Reads one entry of a Secret. A `PkiError` names the entry. */
export function parseSecretEntry<T>(secret: Secret, key: string, parse: (content: Buffer) => T): T {
  const content = secretBytes(secret, key);
  if (!content) throw new PkiError(`${key} is missing`);
  try {
    return parse(content);
  } catch (error) {
    throw error instanceof PkiError ? new PkiError(`${key}: ${error.message}`) : error;
  }
}
