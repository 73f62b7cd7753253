import { createHash } from "node:crypto";

/** A certificate with its chain and its key. */
export interface PemKeyPair {
  /** Where it comes from. It stays the same through renewals. */
  readonly id: string;
  /** PEM of our own writing, with no blank line. */
  readonly pem: string;
}

/** The CAs that a peer's certificate must chain to, as PEM of our own writing. */
export interface TrustedCas {
  readonly certificates: string;
  readonly revocations?: string;
  /**
   * The most CAs between a peer and its root. With it, an endpoint may be refused if its own certificate is one
   * of the roots. A client is not.
   */
  readonly maxIntermediates?: number;
}

export type TlsVersion = "TLSv1.0" | "TLSv1.1" | "TLSv1.2" | "TLSv1.3";

/** What a TLS handshake may agree on. Ciphers have OpenSSL's names, with colons between them. */
export interface TlsParameters {
  /** Protocol names, with commas between them. */
  readonly alpn?: string;
  /** Up to TLS 1.2. */
  readonly ciphers?: string;
  /** In TLS 1.3. */
  readonly cipherSuites?: string;
  readonly minVersion?: TlsVersion;
  readonly maxVersion?: TlsVersion;
  /** More options, in the proxy's own language. */
  readonly snippet?: readonly string[];
}

/** A short hash of a text. It is long enough that no tenant can find a collision with another's text. */
export function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 24);
}
