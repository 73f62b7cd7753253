import { type Clock, later } from "../time/clock.js";

/** Holds back the results of tasks that overlap, so that what follows them is done in one burst. */
export class Batches {
  readonly #clock: Clock;
  readonly #longestHold: number;
  #running = 0;
  #held: (() => void)[] = [];
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, longestHold: number) {
    this.#clock = clock;
    this.#longestHold = longestHold;
  }

  /** Settles as `task` does, once no other task is running or the longest hold is over. */
  async run<T>(task: () => Promise<T>): Promise<T> {
    this.#running += 1;
    try {
      return await task();
    } finally {
      this.#running -= 1;
      if (this.#running === 0) this.#release();
      else await this.#hold();
    }
  }

  #hold(): Promise<void> {
    this.#cancelTimer ??= this.#clock.at(later(this.#clock.now(), this.#longestHold), () => this.#release());
    return new Promise((resolve) => this.#held.push(resolve));
  }

  #release(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    for (const resolve of this.#held.splice(0)) resolve();
  }
}
