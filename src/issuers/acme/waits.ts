import type { Again } from "../../runtime/controller.js";
import { messageOf } from "../../runtime/log.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";
import { AcmeError } from "./client/acme-error.js";
import { ThrottledError } from "./dns01/provider.js";

const POLLS: Backoff = { first: 50, longest: 30 * SECOND };
const FAILURES: Backoff = { first: 250, longest: 2 * MINUTE };
/** For a rate limit that does not say when it ends. */
const RATE_LIMITS: Backoff = { first: 10 * SECOND, longest: HOUR };
const PASSING_FAILURES = 5;

/** A failure that time may cure: what to show for it, and when to try again. */
export interface Setback extends Again {
  readonly reason: string;
}

/** When to look again at something that the server is working on. */
export function nextPoll(polls: number, retryAt: Date | undefined, now: Date): Again {
  const ours = later(now, backoffDelay(POLLS, polls));
  return { againAt: retryAt && retryAt > ours ? retryAt : ours, busy: true };
}

/** What the last of `failures` failures in a row means. A wait that the server asked for is in the reason. */
export function setback(error: unknown, failures: number, now: Date): Setback {
  const limited = error instanceof ThrottledError || (error instanceof AcmeError && error.isRateLimit);
  const asked = error instanceof ThrottledError || error instanceof AcmeError ? error.retryAt : undefined;
  const passing = failures <= PASSING_FAILURES;
  const soonest = later(now, backoffDelay(limited && !asked ? RATE_LIMITS : FAILURES, failures));
  if (!limited && !asked) return { reason: messageOf(error), againAt: soonest, busy: passing };

  const wanted = Math.max(asked?.getTime() ?? 0, soonest.getTime());
  const againAt = new Date(Math.ceil(wanted / SECOND) * SECOND);
  return {
    reason: `${limited ? "Rate limited" : "Asked to wait"} until ${timestamp(againAt)}: ${messageOf(error)}`,
    againAt,
    busy: passing && againAt < later(now, MINUTE),
  };
}

/** The wait that a reason written by `setback` still calls for. So a restart does not cut one short. */
export function waitIn(reason: string | undefined, now: Date): Again | undefined {
  const until = /^(?:Rate limited|Asked to wait) until (\S+Z): /.exec(reason ?? "")?.[1];
  const againAt = new Date(until ?? 0);
  return againAt > now ? { againAt, busy: againAt < later(now, MINUTE) } : undefined;
}
