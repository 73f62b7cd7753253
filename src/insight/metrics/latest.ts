import { unlessAborted } from "../../runtime/abort.js";
import type { Logger } from "../../runtime/log.js";
import { SECOND } from "../../time/clock.js";

/** Gives a value that is loaded on demand: nothing until the first load has ended well. */
export type Latest<T> = () => Promise<T | undefined>;

/** The gauges of one scrape share a load. */
const FRESH_FOR = SECOND / 2;
const LONGEST_WAIT = 2 * SECOND;

/** While a load is slow or fails, as in an outage of the API server, the last value stands and a scrape still ends. */
export function latestOf<T>(load: () => Promise<T>, log: Logger): Latest<T> {
  let value: T | undefined;
  let loading: Promise<void> | undefined;
  let loadedAt = -Infinity;

  async function refresh(): Promise<void> {
    try {
      value = await load();
    } catch (error) {
      log.warn({ err: error }, "cannot bring the metrics up to date");
    }
    loadedAt = performance.now();
  }

  let bounded: Promise<unknown> | undefined;
  return async () => {
    if (!loading && performance.now() - loadedAt > FRESH_FOR) {
      loading = refresh().finally(() => {
        loading = undefined;
      });
      bounded = unlessAborted(AbortSignal.timeout(LONGEST_WAIT), loading);
    }
    await bounded;
    return value;
  };
}
