import { refOf } from "../api/object.js";
import { FairLine } from "../concurrency/fair-line.js";
import { type Clock, later, MINUTE } from "../time/clock.js";

/**
 * A timer takes ten times the memory of a number, so a key that is due later than this has none yet.
 * It is well below the hour after which some controllers look at every Certificate again.
 */
const DISTANT = 5 * MINUTE;

/**
 * Keys that wait to be worked on. A key is in line once however often it is added, is never worked on
 * twice at once, and is worked on again if it was added meanwhile. Namespaces take turns.
 */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #concurrency: number;
  readonly #work: (key: string) => Promise<void>;
  readonly #isExpiring: (key: string) => boolean;

  readonly #line = new FairLine<string>();
  readonly #active = new Map<string, Promise<void>>();
  /** When each key that is in line or in hand was added, by the monotonic clock, oldest first. */
  readonly #addedAt = new Map<string, number>();
  /** Active keys that were added again, and whether urgently. */
  readonly #again = new Map<string, boolean>();
  readonly #timers = new Map<string, () => void>();
  /** When each key without a timer is due, in Unix milliseconds. */
  readonly #distant = new Map<string, number>();
  #review: { readonly time: number; readonly cancel: () => void } | undefined;
  #dispatch: NodeJS.Immediate | undefined;
  #stopped = false;

  /** `work` must not reject. Keys for which `isExpiring` holds go ahead of the ordinary ones. */
  constructor(
    clock: Clock,
    concurrency: number,
    work: (key: string) => Promise<void>,
    isExpiring: (key: string) => boolean = () => false,
  ) {
    this.#clock = clock;
    this.#concurrency = concurrency;
    this.#work = work;
    this.#isExpiring = isExpiring;
  }

  /** How many keys are in line or being worked on. Timers don't count. */
  get depth(): number {
    return this.#addedAt.size;
  }

  /** For how many milliseconds the oldest of those keys has been there. */
  get oldestAge(): number {
    const [oldest] = this.#addedAt.values();
    return oldest === undefined ? 0 : performance.now() - oldest;
  }

  /** The work in hand, by key. */
  get active(): ReadonlyMap<string, Promise<void>> {
    return this.#active;
  }

  /** Whether keys wait although a worker is free. That should never last longer than a moment. */
  get isIdling(): boolean {
    return this.#line.size > 0 && this.#active.size < this.#concurrency;
  }

  /** Puts a key in line: an urgent one ahead of those that are not. */
  add(key: string, urgent = false): void {
    if (this.#stopped) return;
    if (this.#active.has(key)) {
      this.#again.set(key, urgent || this.#again.get(key) === true);
      return;
    }
    const priority = urgent ? "urgent" : this.#isExpiring(key) ? "expiring" : "ordinary";
    this.#line.add(key, { tenant: refOf(key).namespace ?? "", priority });
    if (!this.#addedAt.has(key)) this.#addedAt.set(key, performance.now());
    this.#dispatchSoon();
  }

  /** Puts a key in line at `time`, in place of its earlier timer. With no time, it only cancels that. */
  schedule(key: string, time: Date | undefined): void {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    if (time && !this.#stopped && time > later(this.#clock.now(), DISTANT)) {
      // Replaced in place: a map in which keys are deleted and added again grows to twice its size.
      this.#distant.set(key, time.getTime());
      this.#reviewBefore(time.getTime());
      return;
    }
    this.#distant.delete(key);
    if (!time || this.#stopped) return;
    const cancel = this.#clock.at(time, () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, cancel);
  }

  /** Drops what waits, and resolves when the work in hand has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const cancel of this.#timers.values()) cancel();
    this.#timers.clear();
    this.#review?.cancel();
    this.#distant.clear();
    for (const key of this.#addedAt.keys()) {
      this.#line.delete(key);
      if (!this.#active.has(key)) this.#addedAt.delete(key);
    }
    await Promise.all(this.#active.values());
  }

  /** Sees to a review well before `due`. A review goes through all distant keys, so it never follows another closely. */
  #reviewBefore(due: number): void {
    const time = Math.max(due - DISTANT, this.#clock.now().getTime() + DISTANT / 2);
    if (this.#review && this.#review.time <= time) return;
    this.#review?.cancel();
    this.#review = { time, cancel: this.#clock.at(new Date(time), () => this.#reviewDistant()) };
  }

  /** Gives timers to the distant keys that have come near. */
  #reviewDistant(): void {
    const now = this.#clock.now().getTime();
    let firstDue = Infinity;
    this.#review = undefined;
    for (const [key, time] of this.#distant) {
      if (time > now + DISTANT) {
        firstDue = Math.min(firstDue, time);
        continue;
      }
      this.schedule(key, time > now ? new Date(time) : undefined);
      if (time <= now) this.add(key);
    }
    if (firstDue < Infinity) this.#reviewBefore(firstDue);
  }

  /** Not at once: a burst of changes becomes one pass, and work that does no I/O cannot starve the rest. */
  #dispatchSoon(): void {
    this.#dispatch ??= setImmediate(() => {
      this.#dispatch = undefined;
      while (this.#active.size < this.#concurrency) {
        const key = this.#line.take();
        if (key === undefined) return;
        this.#start(key);
      }
    });
  }

  #start(key: string): void {
    const finish = (): void => {
      const urgent = this.#again.get(key);
      this.#again.delete(key);
      this.#active.delete(key);
      this.#addedAt.delete(key);
      if (urgent !== undefined) this.add(key, urgent);
      this.#dispatchSoon();
    };
    this.#active.set(key, Promise.resolve(key).then(this.#work).finally(finish));
  }
}
