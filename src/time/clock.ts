/** Lengths of time, in milliseconds. */
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** How far another machine's clock may be ahead of ours. */
export const CLOCK_SKEW = 5 * MINUTE;

/** The time of day, and timers that follow it. */
export interface Clock {
  now(): Date;
  /**
   * Runs `action` once `time` has come, be it years away. Returns a function that cancels it.
   * Setting the clock back does not make the wait longer, so an action may find that it is early.
   */
  at(time: Date, action: () => void): () => void;
}

/**
 * Node's timers overflow past 24.8 days and stand still while the machine sleeps,
 * so a long wait is made of short ones that each look at the time of day again.
 */
const LONGEST_TIMER = 10 * MINUTE;

/** The time of day decides when a wait ends, unless it falls this far behind the monotonic clock. */
const TOLERATED_DRIFT = SECOND;

/** The machine's own clock. */
export const systemClock: Clock = {
  now: () => new Date(),

  at(time, action) {
    const latest = performance.now() + (time.getTime() - Date.now()) + TOLERATED_DRIFT;
    const remaining = (): number => Math.min(time.getTime() - Date.now(), latest - performance.now());
    const arm = (): NodeJS.Timeout => setTimeout(fire, Math.min(Math.max(0, remaining()), LONGEST_TIMER));
    const fire = (): void => {
      if (remaining() <= 0) action();
      else timer = arm();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};

/** The moment `milliseconds` after `time`. */
export function later(time: Date, milliseconds: number): Date {
  return new Date(time.getTime() + milliseconds);
}

/** The earliest of the times that are given. */
export function earliest(times: readonly (Date | undefined)[]): Date | undefined {
  return times.reduce((first, time) => (time && (!first || time < first) ? time : first), undefined);
}

/** A time as Kubernetes stores it: RFC 3339, in whole seconds. */
export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, "Z");
}

/** Waits for `milliseconds`. It resolves early, and never rejects, when `signal` aborts. */
export function sleep(clock: Clock, milliseconds: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const cancel = clock.at(later(clock.now(), milliseconds), wake);
    signal?.addEventListener("abort", wake);
  });
}
