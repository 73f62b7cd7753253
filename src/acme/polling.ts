import type { Again } from "../runtime/controller.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { later, MINUTE, SECOND } from "../time/clock.js";

const POLLS: Backoff = { first: 50, longest: 30 * SECOND };
/** ZeroSSL asks for a day between polls, and is done in minutes. */
const LONGEST_POLL = 2 * MINUTE;

/** When to look again at something that the server is working on. */
export function nextPoll(polls: number, retryAt: Date | undefined, now: Date): Again {
  const ours = later(now, backoffDelay(POLLS, polls));
  const asked = new Date(Math.min(retryAt?.getTime() ?? 0, later(now, LONGEST_POLL).getTime()));
  return { againAt: asked > ours ? asked : ours, busy: true };
}
