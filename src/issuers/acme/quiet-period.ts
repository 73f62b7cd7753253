import { MINUTE } from "../../time/clock.js";

/** About what one more issuance adds to a burst, in milliseconds. */
const FOR_EACH_OTHER = 100;
const LONGEST_EXTRA = MINUTE;

/**
 * How long an ordinary wait goes without a status that tells of it, when a namespace has `open` such waits. In a burst
 * each takes longer because of the others, and writing a status for each would only slow them all further.
 */
export function quietPeriod(alone: number, open: number): number {
  return alone + Math.min(Math.max(open - 1, 0) * FOR_EACH_OTHER, LONGEST_EXTRA);
}
