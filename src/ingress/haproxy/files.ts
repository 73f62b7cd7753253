import { fingerprint, type TrustedCas } from "../model/material.js";
import { limitedCas } from "./chain-depth.js";

/** A file that the configuration names. All but `plain` ones can be given to a running HAProxy. */
export interface ProxyFile {
  readonly type: "cert" | "ca-file" | "crl-file" | "plain";
  readonly path: string;
  readonly content: string;
}

/** A file in `folder` that is named after its content, so it never changes. */
export function contentFile(folder: string, type: ProxyFile["type"], content: string): ProxyFile {
  return { type, path: `${folder}/${type}-${fingerprint(content)}`, content };
}

/** The options that name an authority's files, on a `server` line or in a `crt-list`. */
export function authorityOptions(
  authority: TrustedCas,
  dataFolder: string,
): { words: string[]; files: ProxyFile[] } {
  const files = [contentFile(dataFolder, "ca-file", limitedCas(authority).certificates)];
  if (authority.revocations) files.push(contentFile(dataFolder, "crl-file", authority.revocations));
  return { words: files.flatMap(({ type, path }) => [type, path]), files };
}
