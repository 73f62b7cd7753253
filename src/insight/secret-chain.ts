import { type Secret, secretBytes } from "../api/kubernetes/core.js";
import { type Certificates, PkiError, parseCertificates } from "../pki/index.js";

/** The certificates under one key of a Secret, or what is wrong with them. */
export function chainIn(secret: Secret, key = "tls.crt"): Certificates | { readonly problem: string } {
  const pem = secretBytes(secret, key);
  if (!pem?.length) return { problem: `it has no ${key}` };
  try {
    return parseCertificates(pem);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    return { problem: `${key} cannot be read: ${error.message}` };
  }
}
