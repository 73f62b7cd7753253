import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { COPIED_BY_LABEL, COPY_OF_ANNOTATION } from "../api/certloom/secret-copy.js";
import { fittedName } from "../api/generated-name.js";
import type { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectMeta } from "../api/object.js";
import type { CopyClaim } from "./claims.js";

const CILIUM_NAMESPACE_LABEL = "secretsync.cilium.io/owning-secret-namespace";
const CILIUM_NAME_LABEL = "secretsync.cilium.io/owning-secret-name";

/** What is remembered of a source or a copy: enough to compare them, and none of the data. */
export interface SecretDigest {
  readonly resourceVersion: string | undefined;
  readonly type: string;
  readonly immutable: boolean;
  /** The hash of each key's value. */
  readonly hashes: Readonly<Record<string, string>>;
}

/** The labels and annotations that tell a copy's source. */
export interface CopyMarks {
  readonly labels: Record<string, string>;
  readonly annotations: Record<string, string>;
}

/** The digest of a Secret. */
export function digestOf({ metadata, type = "Opaque", immutable = false, data }: Secret): SecretDigest {
  const hashes = Object.entries(data ?? {}).map(([key, value]) => [
    key,
    createHash("sha256")
      .update(value ?? "")
      .digest("base64"),
  ]);
  return { resourceVersion: metadata.resourceVersion, type, immutable, hashes: Object.fromEntries(hashes) };
}

/** The digest of the copy that these claims ask for together: it has each key that one of them wants. */
export function wantedCopy(source: SecretDigest, claims: readonly CopyClaim[]): SecretDigest {
  const isWanted = (key: string): boolean => claims.some(({ keys }) => keys?.includes(key) ?? true);
  const all = Object.entries(source.hashes);
  const chosen = all.filter(([key]) => isWanted(key));
  // The API server refuses a Secret without the keys that its type requires.
  const keepsType =
    chosen.length === all.length ||
    (source.type === "kubernetes.io/tls" && isWanted("tls.crt") && isWanted("tls.key"));
  return { ...source, type: keepsType ? source.type : "Opaque", hashes: Object.fromEntries(chosen) };
}

function ciliumLabels({ source: { namespace = "", name } }: CopyClaim): Record<string, string> {
  return { [CILIUM_NAMESPACE_LABEL]: namespace, [CILIUM_NAME_LABEL]: fittedName(name) };
}

function includes(whole: Record<string, string> | undefined, part: Record<string, string>): boolean {
  return Object.entries(part).every(([key, value]) => whole?.[key] === value);
}

/** The marks of a copy that the program `keeper` makes. */
export function copyMarks(claim: CopyClaim, keeper: string): CopyMarks {
  return {
    labels: { [COPIED_BY_LABEL]: keeper, ...(claim.naming === "Cilium" && ciliumLabels(claim)) },
    annotations: { [COPY_OF_ANNOTATION]: keyOf(claim.source) },
  };
}

/** Whether a Secret has all these marks. */
export function hasMarks(secret: ObjectMeta, { labels, annotations }: CopyMarks): boolean {
  return includes(secret.labels, labels) && includes(secret.annotations, annotations);
}

/** Whether a Secret says that it is the copy which this claim asks for, in our words or in Cilium's. */
function isCopyFor(secret: ObjectMeta, claim: CopyClaim): boolean {
  if (secret.annotations?.[COPY_OF_ANNOTATION] === keyOf(claim.source)) return true;
  return claim.naming === "Cilium" && includes(secret.labels, ciliumLabels(claim));
}

/**
 * Whether `keeper` may write to a Secret. It may if the Secret has our label, or has no such label and is a copy
 * that a claim asks for.
 */
export function isOurCopy(secret: ObjectMeta, keeper: string, claims: readonly CopyClaim[]): boolean {
  const label = secret.labels?.[COPIED_BY_LABEL];
  return label === undefined ? claims.some((claim) => isCopyFor(secret, claim)) : label === keeper;
}

/** If several claims want one name, the claim whose copy exists wins. If none exists, the first source by name wins. */
export function winningClaim(
  claims: readonly CopyClaim[],
  present: ObjectMeta | undefined,
): CopyClaim | undefined {
  const ordered = claims.toSorted((one, other) => (keyOf(one.source) < keyOf(other.source) ? -1 : 1));
  return ordered.find((claim) => present && isCopyFor(present, claim)) ?? ordered[0];
}

/** How to make a copy like its source. A Secret's type cannot change, nor the data of an immutable one. */
export function copyStep(
  source: SecretDigest,
  copy: SecretDigest | undefined,
  marked: boolean,
): "none" | "create" | "patch" | "recreate" {
  if (!copy) return "create";
  if (copy.type !== source.type) return "recreate";
  if (!isDeepStrictEqual(copy.hashes, source.hashes)) return copy.immutable ? "recreate" : "patch";
  return marked ? "none" : "patch";
}
