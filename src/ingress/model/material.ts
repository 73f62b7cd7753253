import { createHash } from "node:crypto";

/** A certificate with its chain and its key. */
export interface KeyPair {
  /** Where it comes from. It stays the same through renewals. */
  readonly id: string;
  /** PEM of our own writing, with no blank line. */
  readonly pem: string;
}

/** The CAs that a peer's certificate must chain to, as PEM of our own writing. */
export interface Authority {
  readonly certificates: string;
  readonly revocations?: string;
}

/** A file that the proxy's configuration names. All but `plain` ones can be given to a running proxy. */
export interface ProxyFile {
  readonly type: "cert" | "ca-file" | "crl-file" | "plain";
  readonly path: string;
  readonly content: string;
}

/** A short name for a text. It is long enough that no tenant can make a text for another's name. */
export function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 24);
}

/** A file in `folder` that is named after its content, so it never changes. */
export function contentFile(folder: string, type: ProxyFile["type"], content: string): ProxyFile {
  return { type, path: `${folder}/${type}-${fingerprint(content)}`, content };
}
