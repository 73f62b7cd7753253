import { DAY } from "../time/clock.js";
import { parseDuration } from "../time/duration.js";
import { causeOf, PermanentError } from "./errors.js";

const DEFAULT_DURATION = 90 * DAY;

/** The lifetime that `field` of a request asks for, in milliseconds. */
export function requestedDuration(field: string, text: string | undefined): number {
  if (text === undefined) return DEFAULT_DURATION;
  try {
    const duration = parseDuration(text);
    if (duration <= 0) throw new Error("it must be longer than zero");
    return duration;
  } catch (error) {
    throw new PermanentError(`${field}: ${causeOf(error)}`);
  }
}
