import { sleep, systemClock } from "../../time/clock.js";
import type { ProxySettings } from "../model/settings.js";
import type { Master } from "./master.js";

/**
 * Closes a replaced worker's connections one by one before it is stopped, so that its clients do not all
 * reconnect at once.
 */
export async function closeSessionsGradually(
  master: Master,
  pid: number,
  { over, stopTimeout }: NonNullable<ProxySettings["closeSessions"]>,
  signal: AbortSignal,
): Promise<void> {
  await sleep(systemClock, Math.max(0, stopTimeout - over), signal);
  if (signal.aborted) return;

  const listing = await master.ask(`@!${pid} show sess`);
  const sessions = [...listing.matchAll(/^(0x[\da-f]+): proto=tcp/gm)].map(([, id]) => id);
  for (const id of sessions) {
    if (signal.aborted) return;
    await master.ask(`@!${pid} shutdown session ${id}`);
    await sleep(systemClock, over / sessions.length, signal);
  }
}
