import { later, SECOND } from "./clock.js";

/** Waits that grow with each failure, in milliseconds. */
export interface Backoff {
  readonly first: number;
  readonly longest: number;
  /** How many times longer each wait is than the one before. 2 unless given. */
  readonly factor?: number;
}

/** How long to wait after `failures` failures in a row, counting from 1. */
export function backoffDelay({ first, longest, factor = 2 }: Backoff, failures: number): number {
  return Math.min(longest, first * factor ** Math.max(0, failures - 1));
}

/** The time that a `Retry-After` header names, in seconds or as a date (RFC 9110, 10.2.3). */
export function retryTime(header: string | undefined, now: Date): Date | undefined {
  if (!header) return undefined;
  const time = /^\d+$/.test(header) ? later(now, Number(header) * SECOND) : new Date(header);
  return Number.isNaN(time.getTime()) ? undefined : time;
}
