import { DEFAULT_DURATION } from "../api/cert-manager/certificate-renewal.js";
import { parseDuration } from "../time/duration.js";
import { causeOf, PermanentError } from "./errors.js";

/** The lifetime that `field` of a request asks for, in milliseconds. */
export function requestedDuration(field: string, text: string = DEFAULT_DURATION): number {
  try {
    const duration = parseDuration(text);
    if (duration <= 0) throw new Error("it must be longer than zero");
    return duration;
  } catch (error) {
    throw new PermanentError(`${field}: ${causeOf(error)}`);
  }
}
