import { Bundle } from "../../api/trust/bundle.js";
import { messageOf } from "../../runtime/log.js";
import { failedWith } from "../../store/store-error.js";
import { crlKeyProblem } from "../roots/bundle-crls.js";
import type { GatheredRoots } from "../roots/bundle-roots.js";
import type { TargetFailure } from "./fan-out.js";
import { type Output, TARGET_SIZE_LIMIT } from "./output.js";

/** What a Bundle's `Synced` condition should say. */
export interface SyncState {
  readonly status: "True" | "False";
  readonly reason: string;
  readonly message: string;
}

/** Why a Bundle cannot be worked on at all, if there is a reason. */
export function refusal(bundle: Bundle, secretTargets: boolean): SyncState | undefined {
  const problems = Bundle.validateSpec(bundle).map(({ message }) => message);
  const crlProblem = crlKeyProblem(bundle);
  if (crlProblem) problems.push(crlProblem);
  if (problems.length > 0) return { status: "False", reason: "InvalidSpec", message: problems.join("; ") };
  if (secretTargets || !bundle.spec.target?.secret) return undefined;

  const message = "spec.target.secret cannot be used while the operator has --secret-targets-enabled=false";
  return { status: "False", reason: "SecretTargetsDisabled", message };
}

/** The verdict on an output that no target can hold. */
export function tooLarge({ size, contents }: Output, { roots }: GatheredRoots): SyncState | undefined {
  if (size <= TARGET_SIZE_LIMIT || contents.length === 0) return undefined;
  return {
    status: "False",
    reason: "BundleTooLarge",
    message:
      `the size of ${roots.length} certificates in all formats, with any CRLs, is ${size} bytes, over the limit of 1 MiB ` +
      "for a ConfigMap or Secret; use fewer sources or formats, or two Bundles",
  };
}

/**
 * The condition after failed writes. A conflict with another writer is not reported, since the next try will
 * succeed.
 */
export function failedTargets(failures: readonly TargetFailure[]): SyncState | undefined {
  const [first, ...others] = failures.filter(({ error }) => !failedWith(error, "Conflict"));
  if (!first) return undefined;

  const more = others.length > 0 ? ` (and ${others.length} more)` : "";
  return {
    status: "False",
    reason: `Sync${first.kind}TargetFailed`,
    message: `cannot write the ${first.kind} in namespace ${first.namespace}${more}: ${messageOf(first.error)}`,
  };
}

/** The verdict when all is done. It counts neither roots nor namespaces, so their changes cost no write. */
export function synced({ spec }: Bundle, { expired }: GatheredRoots): SyncState {
  const reach = spec.target?.namespaceSelector ? "every selected namespace" : "every namespace";
  const done = spec.target ? `Synced to ${reach}` : "The sources are in order; there is no spec.target";
  const leftOut = expired > 0 ? `; expired certificates left out: ${expired}` : "";
  return { status: "True", reason: "Synced", message: `${done}${leftOut}` };
}
