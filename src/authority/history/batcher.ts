import { type Clock, later, SECOND } from "../../time/clock.js";

/** The first few items after a pause are written at once, so that a lone request does not wait. */
const WRITTEN_AT_ONCE = 3;
const PAUSE = 2 * SECOND;

/** Below the 32 signatures that one issuer has under way, so that a batch fills while they all wait. */
const FULL_BATCH = 24;
const QUIET = 300;
const LONGEST_WAIT = 1.5 * SECOND;

interface Waiting<T> {
  readonly item: T;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/**
 * Gathers the items of a burst into few writes. A batch is written when it is full, when no more
 * items come, or when its first item has waited long enough.
 */
export class Batcher<T> {
  readonly #clock: Clock;
  readonly #write: (items: readonly T[]) => Promise<void>;
  readonly #writes = new Set<Promise<void>>();
  #waiting: Waiting<T>[] = [];
  #firstAt = 0;
  #lastAt = 0;
  #sincePause = 0;
  #hasUrgent = false;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, write: (items: readonly T[]) => Promise<void>) {
    this.#clock = clock;
    this.#write = write;
  }

  /** Settles as the write of the item's batch does. An item is urgent if somebody's work waits for it. */
  add(item: T, { urgent }: { urgent: boolean }): Promise<void> {
    const now = this.#clock.now();
    this.#sincePause = now.getTime() - this.#lastAt >= PAUSE ? 1 : this.#sincePause + 1;
    this.#lastAt = now.getTime();
    if (this.#waiting.length === 0) this.#firstAt = now.getTime();
    this.#hasUrgent ||= urgent;
    const written = new Promise<void>((resolve, reject) => this.#waiting.push({ item, resolve, reject }));

    // Even a write that is due now goes through the timer, so that the items of this turn join it.
    this.#cancelTimer?.();
    this.#cancelTimer = this.#clock.at(later(now, this.#delay()), () => void this.flush());
    return written;
  }

  /** Writes what waits, and resolves when every write so far has ended. It never rejects. */
  async flush(): Promise<void> {
    const waiting = this.#waiting;
    this.#cancelTimer?.();
    this.#waiting = [];
    this.#hasUrgent = false;

    if (waiting.length > 0) {
      const write = this.#writeFor(waiting).finally(() => this.#writes.delete(write));
      this.#writes.add(write);
    }
    await Promise.all(this.#writes);
  }

  #delay(): number {
    if (this.#sincePause <= WRITTEN_AT_ONCE || this.#waiting.length >= FULL_BATCH) return 0;
    const left = this.#firstAt + LONGEST_WAIT - this.#lastAt;
    return this.#hasUrgent ? Math.min(QUIET, left) : left;
  }

  async #writeFor(waiting: readonly Waiting<T>[]): Promise<void> {
    try {
      await this.#write(waiting.map(({ item }) => item));
      for (const { resolve } of waiting) resolve();
    } catch (error) {
      for (const { reject } of waiting) reject(error);
    }
  }
}
