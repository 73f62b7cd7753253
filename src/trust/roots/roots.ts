import {
  type ParsedCertificate,
  type PemInput,
  PkiError,
  parseCertificates,
  readPem,
} from "../../pki/index.js";
import { later } from "../../time/clock.js";
import { SourceError } from "./source-error.js";

/** Certificates to be trusted. */
export type Roots = readonly ParsedCertificate[];

/** Roots that will be other roots at a known time, though nothing is edited. */
export interface TimedRoots {
  readonly roots: Roots;
  readonly changeAt?: Date;
}

/** The certificates of a PEM text that holds some, and nothing else. `origin` names it in errors. */
export function parseRoots(pem: PemInput, origin: string): Roots {
  try {
    const stranger = readPem(pem).find(({ label }) => !/^(X509 )?CERTIFICATE$/.test(label));
    if (!stranger) return parseCertificates(pem);
    const kind = stranger.label.includes("PRIVATE KEY") ? "a private key" : `a ${stranger.label} block`;
    throw new PkiError(`there is ${kind} at line ${stranger.line}; a source must hold certificates only`);
  } catch (error) {
    throw error instanceof PkiError
      ? new SourceError("SourceBuildError", `${origin}: ${error.message}`)
      : error;
  }
}

/** The first moment at which a certificate is expired: `notAfter` itself still counts as valid. */
export function firstExpiredAt({ notAfter }: ParsedCertificate): Date {
  return later(notAfter, 1);
}
