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
