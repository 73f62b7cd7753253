import { type Backoff, backoffDelay } from "../../../time/backoff.js";
import { later, MINUTE, SECOND, sleep } from "../../../time/clock.js";
import type { ProviderContext } from "./provider.js";

const POLLS: Backoff = { first: 500, longest: 10 * SECOND };
const LONGEST_WAIT = 2 * MINUTE;

/**
 * Waits, for a bounded time, until a service says that a change has reached all its nameservers. They are
 * anycast: those that answer us may have a record that those near the CA lack.
 */
export async function whilePending(
  isPending: () => Promise<boolean>,
  { clock, signal }: ProviderContext,
): Promise<void> {
  const deadline = later(clock.now(), LONGEST_WAIT);
  let polls = 0;
  do {
    await sleep(clock, backoffDelay(POLLS, ++polls), signal);
  } while ((await isPending()) && clock.now() < deadline);
}
