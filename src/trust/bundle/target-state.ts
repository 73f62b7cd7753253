import { createHash } from "node:crypto";
import { appliedKeys, controllerOf, type KubeObject } from "../../api/object.js";
import { BUNDLE_LABEL } from "../../api/trust/links.js";

/** We apply as trust-manager does, so that either of us can take over, and remove, what the other wrote. */
export const BUNDLE_FIELD_OWNER = "trust-manager";

/** The parts of a ConfigMap or Secret that a Bundle writes. */
export interface TargetFields {
  readonly metadata: { labels?: Record<string, string>; annotations?: Record<string, string> };
  readonly data?: Record<string, string>;
  readonly binaryData?: Record<string, string>;
}

/** What is remembered of a target. Its size does not depend on that of the data. */
export interface TargetState {
  readonly resourceVersion: string | undefined;
  /** A hash of each label, annotation and entry, by path. */
  readonly hashes: ReadonlyMap<string, string>;
  /** The paths that we have applied. */
  readonly applied: readonly string[];
  readonly controller?: { readonly isBundle: boolean; readonly uid: string };
}

/** What to do about one target. With `owned`, it is deleted along with its Bundle. */
export type TargetStep =
  { readonly kind: "none" | "delete" | "withdraw" } | { readonly kind: "apply"; readonly owned: boolean };

const SECTIONS = ["metadata.labels", "metadata.annotations", "data", "binaryData"] as const;

/** A hash of each label, annotation and entry, by path, such as `data/ca.crt`. */
export function fieldHashes({ metadata, data, binaryData }: TargetFields): Map<string, string> {
  const maps = {
    "metadata.labels": metadata.labels,
    "metadata.annotations": metadata.annotations,
    data,
    binaryData,
  };
  const hashes = new Map<string, string>();
  for (const section of SECTIONS) {
    for (const [key, value] of Object.entries(maps[section] ?? {})) {
      const hash = createHash("sha256").update(value ?? "");
      hashes.set(`${section}/${key}`, hash.digest("base64"));
    }
  }
  return hashes;
}

/** Boils a ConfigMap or Secret down to its state. */
export function targetState(object: KubeObject & TargetFields): TargetState {
  const controller = controllerOf(object);
  return {
    resourceVersion: object.metadata.resourceVersion,
    hashes: fieldHashes(object),
    applied: SECTIONS.flatMap((section) =>
      appliedKeys(object, BUNDLE_FIELD_OWNER, section.split(".")).map((key) => `${section}/${key}`),
    ),
    controller: controller && { isBundle: controller.kind === "Bundle", uid: controller.uid },
  };
}

/** Whether somebody else keeps an entry here, or controls the object. */
function isShared(state: TargetState, wanted?: ReadonlyMap<string, string>): boolean {
  const isForeign = (path: string): boolean =>
    !path.startsWith("metadata.") && !state.applied.includes(path) && !wanted?.has(path);
  return state.controller?.isBundle === false || [...state.hashes.keys()].some(isForeign);
}

/** The step for a target that should hold `wanted`. A shared one has no owner, so that it outlives the Bundle. */
export function stepToFill(
  state: TargetState | undefined,
  wanted: ReadonlyMap<string, string>,
  bundleUid: string | undefined,
): TargetStep {
  if (!state) return { kind: "apply", owned: true };

  const owned = !isShared(state, wanted);
  const ownerUid = state.controller?.isBundle ? state.controller.uid : undefined;
  const upToDate =
    ownerUid === (owned ? bundleUid : undefined) &&
    [...wanted].every(([path, hash]) => state.hashes.get(path) === hash) &&
    state.applied.every((path) => wanted.has(path));
  return upToDate ? { kind: "none" } : { kind: "apply", owned };
}

/**
 * The step for a target that is no longer wanted. If the Bundle was deleted, the garbage collector deletes the
 * targets that it owned, or keeps them after `kubectl delete --cascade=orphan`.
 */
export function stepToClear(state: TargetState | undefined, bundleExists: boolean): TargetStep {
  if (!state?.applied.includes(`metadata.labels/${BUNDLE_LABEL}`)) return { kind: "none" };
  if (isShared(state)) return { kind: "withdraw" };
  return { kind: bundleExists ? "delete" : "none" };
}
