import { setTimeout } from "node:timers/promises";

/** How long to wait, in milliseconds. The default holds on a busy machine. */
export interface Patience {
  timeout?: number;
  /** The longest pause between tries. */
  interval?: number;
}

/** Tries `attempt` until it neither throws nor gives `false`, and resolves to what it gave. */
export async function eventually<T>(
  attempt: () => T | Promise<T>,
  { timeout = 60_000, interval = 250 }: Patience = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeout;
  for (let pause = 10; ; pause *= 1.5) {
    try {
      const result = await attempt();
      if (result === false) throw new Error(`Still false after ${timeout} ms: ${attempt}`);
      return result as Exclude<T, false>;
    } catch (error) {
      if (error instanceof Hopeless || Date.now() > deadline) throw error;
    }
    await setTimeout(Math.min(pause, interval));
  }
}

/** Ends the wait at once: what is waited for can no longer happen. */
export class Hopeless extends Error {}
