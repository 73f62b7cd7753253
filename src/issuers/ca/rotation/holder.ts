import { createHash } from "node:crypto";
import { PkiError, readPem } from "../../../pki/index.js";

/** A place from which clients take the CAs that they trust. */
export interface Holder {
  /** For messages. */
  readonly name: string;
  /** Whether it trusts a CA by its root, or by its own certificate. */
  readonly by: "anchor" | "signer";
  /** The fingerprints of what it holds. */
  readonly roots: ReadonlySet<string>;
}

/** The fingerprints of the blocks of a PEM text. What cannot be read holds none. */
export function fingerprintsIn(pem = ""): Set<string> {
  try {
    return new Set(readPem(pem).map(({ der }) => createHash("sha256").update(der).digest("hex")));
  } catch (error) {
    if (error instanceof PkiError) return new Set();
    throw error;
  }
}
