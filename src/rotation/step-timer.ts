import { later, MINUTE, SECOND } from "../time/clock.js";
import { isOldCaGone } from "./progress/judge.js";
import type { Survey } from "./progress/survey.js";
import type { RotationRecord } from "./record.js";
import type { RotationSettings } from "./settings.js";

const SHORTEST_PAUSE = SECOND;
/** `certloom local --once` waits for a step that has moved within this time. */
const RECENT = 10 * SECOND;
const STALLED = MINUTE;

/**
 * Holdouts are passed over only after the step has stood still for this long, so a step that is merely slow, or an
 * operator that was down, passes over nothing. It is also the whole deadline once the old CA is trusted no more.
 */
const SHORT_DEADLINE = 5 * MINUTE;

/** More than this are no holdouts: the fault is with the CA or the cluster. */
export const MOST_HOLDOUTS = 1000;

/** The timing of one step of a rotation: how often to look, and when it has stood still for too long. */
export class StepTimer {
  #lookedAt = new Date(0);
  #movedAt = new Date(0);
  #step = "";
  /** Only a new low counts as a move, so an object that keeps changing cannot hold up a step. */
  #fewestAwaited = 0;
  #hasWarned = false;

  /** The earliest time for another look. It bounds the rate of re-issues, and of status writes. */
  get nextLook(): Date {
    return later(this.#lookedAt, SHORTEST_PAUSE);
  }

  /** Notes what a look found. */
  looked({ step, since }: RotationRecord, { awaited }: Survey, now: Date): void {
    const thisStep = `${step} ${since.getTime()}`;
    this.#lookedAt = now;
    if (thisStep === this.#step && awaited.count >= this.#fewestAwaited) return;
    this.#step = thisStep;
    this.#fewestAwaited = awaited.count;
    this.#movedAt = now;
    this.#hasWarned = false;
  }

  /** Whether the step has moved lately. */
  hasRecentProgress(now: Date): boolean {
    return now < later(this.#movedAt, RECENT);
  }

  /** Whether the step has not moved for long. */
  isStalled(now: Date): boolean {
    return now >= later(this.#movedAt, STALLED);
  }

  /** True once for each time that a step stalls. */
  hasJustStalled(now: Date): boolean {
    if (this.#hasWarned || !this.isStalled(now)) return false;
    this.#hasWarned = true;
    return true;
  }

  /** When the step passes over what it waits for, unless it moves before. */
  deadline(record: RotationRecord, { awaited }: Survey, { deadline }: RotationSettings): Date | undefined {
    const areTooMany =
      record.step !== "Remove" && awaited.count + (record.overdue?.length ?? 0) > MOST_HOLDOUTS;
    if (awaited.count === 0 || areTooMany) return undefined;
    const afterStandstill = later(this.#movedAt, Math.min(deadline, SHORT_DEADLINE));
    const afterStart = later(record.since, isOldCaGone(record) ? 0 : deadline);
    return new Date(Math.max(afterStart.getTime(), afterStandstill.getTime()));
  }

  /** The times at which `hasRecentProgress` and `isStalled` change. */
  get marks(): Date[] {
    return [later(this.#movedAt, RECENT), later(this.#movedAt, STALLED)];
  }
}
