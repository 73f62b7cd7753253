import { createHash } from "node:crypto";
import { PkiError, readPem } from "../../pki/index.js";

/** The fingerprints of the blocks of a PEM text. What cannot be read holds none. */
export function fingerprintsIn(pem = ""): string[] {
  try {
    return readPem(pem).map(({ der }) => createHash("sha256").update(der).digest("hex"));
  } catch (error) {
    if (error instanceof PkiError) return [];
    throw error;
  }
}
