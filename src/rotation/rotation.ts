import { retiredRootsOf } from "../api/certloom/signing-secret.js";
import { isTrue } from "../api/condition.js";
import { changeBy } from "../authority/trust/trust-change.js";
import { inParallel } from "../concurrency/in-parallel.js";
import type { Again } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { earliest } from "../time/clock.js";
import { advance, finish } from "./advance.js";
import { progressOf } from "./messages.js";
import type { RotatingIssuer } from "./progress/family.js";
import { type Goal, isOldCaGone, type Lag } from "./progress/judge.js";
import { type ProgressDependencies, RotationProgress } from "./progress/progress.js";
import type { Survey } from "./progress/survey.js";
import { type RotationRecord, trustOf } from "./record.js";
import type { RotationSettings } from "./settings.js";
import { askForReissue, showRotation } from "./status.js";
import { MOST_HOLDOUTS, StepTimer } from "./step-timer.js";

/** A staged issuer, its settings, and one version of its record. */
export interface Seen extends RotatingIssuer {
  readonly settings: RotationSettings;
  readonly record: RotationRecord;
  readonly resourceVersion?: string;
}

/** What a look comes to: a record to save, or else when to look again if nothing changes before. */
export type Looked = { readonly record: RotationRecord } | { readonly again?: Again };

const ASKED_AT_ONCE = 8;

/** One rotation that is under way, during one term. It does the work of the present step, and tells when that is over. */
export class Rotation {
  readonly progress: RotationProgress;

  readonly #runtime: Runtime;
  readonly #dependencies: ProgressDependencies;
  readonly #timer = new StepTimer();
  #forbiddenKinds = 0;

  constructor(runtime: Runtime, dependencies: ProgressDependencies, subject: RotatingIssuer) {
    this.#runtime = runtime;
    this.#dependencies = dependencies;
    this.progress = new RotationProgress(dependencies, subject);
  }

  async look(seen: Seen): Promise<Looked> {
    const { clock, events } = this.#runtime;
    const { issuer, record, settings } = seen;
    const timer = this.#timer;
    if (clock.now() < timer.nextLook) return { again: { againAt: timer.nextLook, busy: true } };

    const found = await this.#survey(seen);
    const now = clock.now();
    timer.looked(record, found, now);
    // An issuer that cannot sign is no fault of those who wait for it.
    const isOurFault = !isTrue(issuer, "Ready") && record.step !== "Remove";
    const deadline = isOurFault ? undefined : timer.deadline(record, found, settings);
    const overdue = this.#overdue(record, deadline, now);
    if (overdue.length > 0) {
      const passed = this.#passOver(seen, overdue);
      // The record may not have room for them all, and the last step can end without their names.
      const isOver = record.step === "Remove" && overdue.length === found.awaited.count;
      return { record: isOver ? finish(passed, true, now) : passed };
    }
    const changed = advance(record, found, settings, now);
    if (changed) return { record: changed };

    const isStalled = found.isWaiting && timer.isStalled(now);
    const verdict = progressOf(record, found, settings, isStalled ? deadline : undefined);
    await showRotation(this.#runtime, issuer, verdict);
    if (found.isWaiting && timer.hasJustStalled(now))
      events.warning(issuer, "RotationStalled", verdict.message);
    await this.#askForReissues(settings);

    const times = [this.progress.hasDue ? timer.nextLook : undefined, this.progress.staleAt, deadline];
    const marks = found.isWaiting ? timer.marks.filter((time) => time > now) : [];
    const againAt = earliest([...times, ...marks]);
    return { again: againAt && { againAt, busy: found.isWaiting && timer.hasRecentProgress(now) } };
  }

  async #survey(seen: Seen): Promise<Survey> {
    const { families, leaves } = this.#dependencies;
    const { issuer, caSecret, record, settings } = seen;
    // A root that a rotation above still wants trusted is not ours to take out.
    const isUnderRotation = retiredRootsOf(families.secrets.get(caSecret)) !== undefined;
    const keptAbove = isUnderRotation ? (await leaves.read(caSecret))?.roots : undefined;
    const retired = changeBy([trustOf(record)]).retired.filter((each) => !keptAbove?.includes(each));

    const goal: Goal = {
      record,
      retired,
      passOver: new Set(settings.passOver),
      overdue: new Set(record.overdue),
    };
    const version = JSON.stringify([seen.resourceVersion, retired, settings.passOver]);
    const found = await this.progress.survey(seen, goal, version, this.#runtime.clock.now());

    const { forbidden } = this.progress;
    if (forbidden.size > this.#forbiddenKinds) {
      const message = `Not waiting for objects of these kinds, which the operator may not list: ${[...forbidden].join(", ")}`;
      this.#runtime.events.warning(issuer, "RotationCannotSee", message);
    }
    this.#forbiddenKinds = forbidden.size;
    return found;
  }

  /** With the old CA gone, a Secret that cannot change gets no time at all. */
  #overdue(record: RotationRecord, deadline: Date | undefined, now: Date): Lag[] {
    if (!deadline) return [];
    if (now >= deadline) return this.progress.awaited();
    return isOldCaGone(record) ? this.progress.awaited().filter(({ isImmutable }) => isImmutable) : [];
  }

  #passOver({ issuer, record }: Seen, lags: readonly Lag[]): RotationRecord {
    const named =
      lags
        .slice(0, 5)
        .map(({ text }) => text)
        .join(", ") + (lags.length > 5 ? ` and ${lags.length - 5} more` : "");
    if (record.step === "Remove")
      this.#runtime.events.warning(issuer, "OldRootRemains", `The old CA is still trusted by ${named}`);
    else this.#runtime.events.warning(issuer, "HoldoutsPassedOver", `No longer waiting for ${named}`);
    return {
      ...record,
      overdue: [...new Set([...(record.overdue ?? []), ...lags.slice(0, MOST_HOLDOUTS).map(({ id }) => id)])],
    };
  }

  async #askForReissues({ rate }: RotationSettings): Promise<void> {
    const due = this.progress.takeDue(rate);
    try {
      await inParallel(due, ASKED_AT_ONCE, (certificate) => askForReissue(this.#runtime, certificate));
    } catch (error) {
      for (const { metadata } of due) this.progress.noteChange(metadata);
      throw error;
    }
  }
}
