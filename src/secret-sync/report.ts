import type { SecretSyncStatus } from "../api/certloom/secret-sync.js";
import type { Condition } from "../api/condition.js";
import { keyOf } from "../api/object.js";
import type { CopyClaim } from "./claims.js";
import type { CopyResult } from "./copier.js";

/** A claim that has been worked on. */
export interface SettledClaim {
  readonly claim: CopyClaim;
  readonly result: CopyResult;
}

/** A SecretSync's status, and its `Ready` condition without the times. */
export interface SyncReport {
  readonly status: Omit<SecretSyncStatus, "conditions">;
  readonly ready: Condition;
}

const MOST_LISTED = 50;

function firstOf<T>(entries: readonly T[]): T[] {
  const distinct = new Map(entries.map((entry) => [JSON.stringify(entry), entry]));
  const ordered = [...distinct].sort(([one], [other]) => (one < other ? -1 : 1));
  return ordered.slice(0, MOST_LISTED).map(([, entry]) => entry);
}

/** Sums up the claims of one SecretSync. `refusal` says why the Secret that it names may not be a source. */
export function reportOf(settled: readonly SettledClaim[], refusal?: string): SyncReport {
  const claimsThat = (kind: CopyResult["kind"]): CopyClaim[] =>
    settled.filter(({ result }) => result.kind === kind).map(({ claim }) => claim);
  const unmade = (kind: "conflict" | "failed") =>
    firstOf(
      settled.flatMap(({ claim, result }) =>
        result.kind === kind
          ? [{ source: keyOf(claim.source), copy: keyOf(claim.copy), message: result.message }]
          : [],
      ),
    );

  const copies = new Set(claimsThat("copied").map(({ copy }) => keyOf(copy))).size;
  const conflicts = unmade("conflict");
  const failures = unmade("failed");
  const missing = firstOf(claimsThat("missing").map(({ source }) => keyOf(source)));
  const needed = claimsThat("missing").find(({ required }) => required);

  const faults = {
    SourceRefused: refusal,
    SourceNotFound: needed && `Secret ${keyOf(needed.source)} does not exist`,
    Conflict: conflicts[0] && `cannot copy ${conflicts[0].source}: ${conflicts[0].message}`,
    CopyFailed: failures[0] && `cannot copy ${failures[0].source}: ${failures[0].message}`,
  };
  const fault = Object.entries(faults).find(([, message]) => message !== undefined);

  return {
    status: {
      copies,
      ...(conflicts.length > 0 && { conflicts }),
      ...(failures.length > 0 && { failures }),
      ...(missing.length > 0 && { missing }),
    },
    ready: fault
      ? { type: "Ready", status: "False", reason: fault[0], message: fault[1] }
      : { type: "Ready", status: "True", reason: "Synced", message: "Every copy is up to date" },
  };
}
