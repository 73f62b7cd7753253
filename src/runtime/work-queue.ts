import type { Clock } from "../time/clock.js";

/**
 * Keys that wait to be worked on. A key is in line once however often it is added, is never worked on
 * twice at once, and is worked on again if it was added meanwhile.
 */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #concurrency: number;
  readonly #work: (key: string) => Promise<void>;

  readonly #urgent = new Set<string>();
  readonly #waiting = new Set<string>();
  readonly #active = new Map<string, Promise<void>>();
  /** Active keys that were added again, and whether urgently. */
  readonly #again = new Map<string, boolean>();
  readonly #timers = new Map<string, () => void>();
  #dispatch: NodeJS.Immediate | undefined;
  #stopped = false;

  /** `work` must not reject. */
  constructor(clock: Clock, concurrency: number, work: (key: string) => Promise<void>) {
    this.#clock = clock;
    this.#concurrency = concurrency;
    this.#work = work;
  }

  /** How many keys are in line or being worked on. Timers don't count. */
  get depth(): number {
    return this.#urgent.size + this.#waiting.size + this.#active.size;
  }

  /** Puts a key in line: an urgent one ahead of all that are not. */
  add(key: string, urgent = false): void {
    if (this.#stopped) return;
    if (this.#active.has(key)) {
      this.#again.set(key, urgent || this.#again.get(key) === true);
      return;
    }
    if (urgent) {
      this.#waiting.delete(key);
      this.#urgent.add(key);
    } else if (!this.#urgent.has(key)) {
      this.#waiting.add(key);
    }
    this.#dispatchSoon();
  }

  /** Puts a key in line at `time`, in place of its earlier timer. With no time, it only cancels that. */
  schedule(key: string, time: Date | undefined): void {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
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
    for (const keys of [this.#timers, this.#urgent, this.#waiting]) keys.clear();
    await Promise.all(this.#active.values());
  }

  /** Not at once: a burst of changes becomes one pass, and work that does no I/O cannot starve the rest. */
  #dispatchSoon(): void {
    this.#dispatch ??= setImmediate(() => {
      this.#dispatch = undefined;
      for (const line of [this.#urgent, this.#waiting]) {
        for (const key of line) {
          if (this.#active.size >= this.#concurrency) return;
          line.delete(key);
          this.#start(key);
        }
      }
    });
  }

  #start(key: string): void {
    const finish = (): void => {
      const urgent = this.#again.get(key);
      this.#again.delete(key);
      this.#active.delete(key);
      if (urgent !== undefined) this.add(key, urgent);
      this.#dispatchSoon();
    };
    this.#active.set(key, Promise.resolve(key).then(this.#work).finally(finish));
  }
}
