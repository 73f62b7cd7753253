import type { CaPath } from "../authority/trust/published-trust.js";
import { earliestExpiry } from "../pki/index.js";
import { earliest, later } from "../time/clock.js";
import type { RotationRecord } from "./record.js";
import type { RotationSettings } from "./settings.js";

/** How the work of a step stands. */
export interface StepState {
  /** Something that the step waits for is not so yet. */
  readonly isWaiting: boolean;
  /** A Certificate's Secret holds a certificate of a CA that signs no more. */
  readonly hasOldLeaves: boolean;
  /** Something is behind, whether it is waited for or passed over. */
  readonly isAnyBehind: boolean;
}

/** The fingerprints go on every leaf's Secret, so only those of the last few rotations are kept. */
const MOST_RETIRED = 12;

/** A path that has only lost its top, as when the root above it is retired, is still the same CA. */
function isSameCa(candidate: CaPath, known: CaPath | undefined): boolean {
  return candidate.every(({ fingerprint }, index) => fingerprint === known?.[index]?.fingerprint);
}

/** Whether a certificate on a CA's path is to be dropped at once. */
export function isDistrusted(path: CaPath, { distrusted }: RotationSettings): boolean {
  return path.some(({ fingerprint }) => distrusted.includes(fingerprint));
}

/** Whether a change of a record takes out a CA that has signed, and that the administrator has distrusted. */
export function dropsStolenCa(
  before: RotationRecord,
  after: RotationRecord,
  { stolen }: RotationSettings,
): boolean {
  const kept = [...after.former, after.active];
  return [...before.former, before.active].some(
    (path) => !kept.includes(path) && path.some(({ fingerprint }) => stolen.includes(fingerprint)),
  );
}

function enter(record: RotationRecord, step: RotationRecord["step"], now: Date): RotationRecord {
  return { ...record, step, since: now, soakingSince: undefined };
}

function retire(record: RotationRecord, paths: readonly CaPath[]): RotationRecord {
  const fingerprints = paths.flat().map(({ fingerprint }) => fingerprint);
  const earlier = record.retired.filter((each) => !fingerprints.includes(each));
  return {
    ...record,
    former: record.former.filter((path) => !paths.includes(path)),
    retired: [...earlier.slice(-MOST_RETIRED), ...new Set(fingerprints)],
  };
}

/**
 * The record after what needs no look at anything else, or nothing if that is the same record.
 * `candidate` is the CA in the issuer's Secret, if it is fit to sign.
 */
export function react(
  record: RotationRecord,
  candidate: CaPath | undefined,
  settings: RotationSettings,
  now: Date,
): RotationRecord | undefined {
  const { active, next } = record;
  const spent = record.former.filter((path) => isDistrusted(path, settings) || earliestExpiry(path) <= now);
  if (spent.length > 0) return retire(record, spent);
  if (!candidate) return undefined;

  // A CA that was only on its way in has signed nothing, so it can go at once.
  const withoutNext = next ? { ...retire(record, [next]), next: undefined } : record;
  if (isSameCa(candidate, active)) return next && enter(withoutNext, "Reissue", now);
  if (!isSameCa(candidate, next)) {
    return enter(
      { ...withoutNext, next: candidate, overdue: undefined, hasHoldouts: undefined },
      "Trust",
      now,
    );
  }

  return isDistrusted(active, settings) || now >= trustDeadline(record) ? promote(record, now) : undefined;
}

/** The record after `react` has nothing more to do. It is the same object if nothing has changed. */
export function reactFully(
  record: RotationRecord,
  candidate: CaPath | undefined,
  settings: RotationSettings,
  now: Date,
): RotationRecord {
  const changed = react(record, candidate, settings, now);
  return changed ? reactFully(changed, candidate, settings, now) : record;
}

/** Trust may take half of the time that the old CA had left. The other half is for re-issuing. */
export function trustDeadline({ since, active }: RotationRecord): Date {
  return later(since, (earliestExpiry(active).getTime() - since.getTime()) / 2);
}

function promote(record: RotationRecord, now: Date): RotationRecord {
  const { active, next = active } = record;
  const former = [...record.former, active].filter((path) => !isSameCa(next, path));
  return enter({ ...record, active: next, next: undefined, former }, "Reissue", now);
}

/** The record after a look at how its step stands, or nothing if that is the same record. */
export function advance(
  record: RotationRecord,
  state: StepState,
  settings: RotationSettings,
  now: Date,
): RotationRecord | undefined {
  switch (record.step) {
    case "Idle":
      return state.isAnyBehind ? undefined : { ...record, overdue: undefined, hasHoldouts: undefined };
    case "Trust":
      return afterSoak(record, state, settings, now, promote(record, now));
    case "Reissue":
      return state.hasOldLeaves ? undefined : enter(record, "Retire", now);
    case "Retire": {
      if (state.hasOldLeaves) return enter(record, "Reissue", now);
      const removing = enter(retire(record, record.former), "Remove", now);
      return record.former.length === 0 ? removing : afterSoak(record, state, settings, now, removing);
    }
    case "Remove":
      return state.isWaiting ? undefined : finish(record, state.isAnyBehind, now);
  }
}

/** The record at the end of a rotation. Holdouts are followed until they catch up. */
export function finish(record: RotationRecord, hasHoldouts: boolean, now: Date): RotationRecord {
  return enter(hasHoldouts ? { ...record, hasHoldouts } : { ...record, overdue: undefined }, "Idle", now);
}

/** The soak starts when nothing is waited for, and starts again if something falls behind. */
function afterSoak(
  record: RotationRecord,
  { isWaiting }: StepState,
  { soak }: RotationSettings,
  now: Date,
  then: RotationRecord,
): RotationRecord | undefined {
  const { soakingSince } = record;
  if (isWaiting) return soakingSince && { ...record, soakingSince: undefined };
  if (!soakingSince) return { ...record, soakingSince: now };
  return now >= later(soakingSince, soak) ? then : undefined;
}

/** The next moment at which time alone changes a record. */
export function nextDeadline(
  record: RotationRecord,
  { soak }: RotationSettings,
  now: Date,
): Date | undefined {
  const times = [
    ...[record.active, ...record.former].map((path) => later(earliestExpiry(path), 1)),
    ...(record.next ? [trustDeadline(record)] : []),
    ...(record.soakingSince ? [later(record.soakingSince, soak)] : []),
  ];
  return earliest(times.filter((time) => time > now));
}
