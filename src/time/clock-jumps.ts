import { SECOND, sleep, systemClock } from "./clock.js";

const CHECK_PERIOD = 5 * SECOND;
const SMALLEST_JUMP = 10 * SECOND;

/**
 * Until `signal` aborts, calls `jumped` whenever the time of day has been set forward or back, with
 * the milliseconds of the jump. A machine that wakes from sleep has jumped forward.
 */
export async function watchClockJumps(jumped: (by: number) => void, signal: AbortSignal): Promise<void> {
  const offset = (): number => Date.now() - performance.now();
  let before = offset();
  while (!signal.aborted) {
    await sleep(systemClock, CHECK_PERIOD, signal);
    const now = offset();
    if (Math.abs(now - before) >= SMALLEST_JUMP) jumped(now - before);
    before = now;
  }
}
