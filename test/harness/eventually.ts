import { setTimeout } from "node:timers/promises";

/** How long to wait, in milliseconds. The default holds on a busy machine. */
export interface Patience {
  timeout?: number;
  /** The longest pause between tries. */
  interval?: number;
}

let assertionsMade = () => 0;

/** The benchmarks use this file without vitest, so vitest's set-up hands in its count. */
export function countAssertionsWith(count: () => number): void {
  assertionsMade = count;
}

/**
 * Tries `attempt` until it succeeds, and resolves to what it gave. To succeed it must not throw, and must either give a
 * value other than `false`, or give nothing after an `expect`. So a lookup that finds nothing does not end the wait.
 */
export async function eventually<T>(
  attempt: () => T | Promise<T>,
  { timeout = 60_000, interval = 250 }: Patience = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeout;
  for (let pause = 10; ; pause *= 1.5) {
    try {
      const before = assertionsMade();
      const result = await attempt();
      const isAbsent = (result === undefined || result === null) && assertionsMade() === before;
      if (result === false || isAbsent) throw new Error(`Still ${result} after ${timeout} ms: ${attempt}`);
      return result as Exclude<T, false>;
    } catch (error) {
      if (error instanceof Hopeless || Date.now() > deadline) throw error;
    }
    await setTimeout(Math.min(pause, interval));
  }
}

/** Ends the wait at once: what is waited for can no longer happen. */
export class Hopeless extends Error {}
