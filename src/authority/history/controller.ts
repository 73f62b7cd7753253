import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { Kind } from "../../api/kind.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Cache } from "../../runtime/cache.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Watch } from "../../runtime/watch.js";
import { pagesOf } from "../../store/pages.js";
import { later, MINUTE, SECOND } from "../../time/clock.js";
import { isKept, pruneHistory } from "./prune.js";
import { scanBatches } from "./read.js";
import { type HistoryRecorder, isHistoryRefused } from "./recorder.js";
import { entryOf, isDecided, type RecordableRequest } from "./requests.js";
import type { Retention } from "./retention.js";

const PRUNE_EVERY = 10 * MINUTE;

/** No watch reports that a right was granted. */
const RETRY_AFTER = 15 * SECOND;

const BACKFILLED_AT_ONCE = 250;

/** The controller has one job, and so one key. */
const THE_HISTORY = { name: "history" };

/**
 * Adds the `history` controller. It records what other issuers sign and what is denied, as it sees
 * that on requests of these kinds, and keeps the history within its retention.
 */
export function addHistoryController(
  runtime: Runtime,
  recorder: HistoryRecorder,
  kinds: readonly Kind<RecordableRequest>[],
  retention: Retention,
): void {
  const { store, clock, log } = runtime;
  const caches = kinds.map((kind) => runtime.cache(kind));
  /** Whether requests may show entries that the history lacks: at the start of a term, and after a failure. */
  let isBehind = true;
  let isFirstRun = true;
  let lastRun = new Date(0);

  /** An entry is taken as the change arrives, since a tenant may delete its request a moment later. */
  function decisionsIn(cache: Cache<RecordableRequest>): Watch {
    return {
      loaded: () => cache.loaded(),
      follow: () =>
        cache.subscribe((before, after) => {
          if (!after || !isDecided(after)) return;
          if (before && before.metadata.uid === after.metadata.uid && isDecided(before)) return;
          const entry = entryOf(after, clock.now(), (fingerprint) => recorder.has(after, fingerprint));
          if (entry) recorder.note(entry);
        }),
    };
  }

  const gaps: Watch = {
    loaded: async () => {},
    follow(wake) {
      isBehind = true;
      isFirstRun = true;
      lastRun = new Date(0);
      wake(THE_HISTORY);
      return recorder.onFailure(() => {
        if (!isBehind) wake(THE_HISTORY);
        isBehind = true;
      });
    },
  };

  async function backfill(): Promise<void> {
    const decided = caches.flatMap((cache) => cache.list().filter(isDecided));
    const missing = new Map(decided.map((request) => [request.metadata.uid, request]));
    if (missing.size === 0) return;

    await recorder.flush();
    // Pages may be of different moments. An entry that a merge hides from them is only stored once more.
    for await (const batches of pagesOf(store, HistoryBatch)) {
      await scanBatches(batches, (entries) => {
        for (const { request } of entries) missing.delete(request.uid);
      });
    }
    const now = clock.now();
    const requests = [...missing.values()];
    while (requests.length > 0) {
      const entries = requests
        .splice(0, BACKFILLED_AT_ONCE)
        .flatMap((request) => entryOf(request, now) ?? []);
      const kept = entries.filter((entry) => isKept(entry, retention, now));
      if (kept.length > 0) await recorder.backfill(kept);
    }
  }

  async function reconcile(signal: AbortSignal): Promise<Outcome> {
    const now = clock.now();
    const wasBehind = isBehind;
    isBehind = false;
    try {
      if (wasBehind) await backfill();
      const { size, evicted } = await pruneHistory(store, retention, now, signal, isFirstRun);
      isFirstRun = false;
      recorder.metrics.size.set(size);
      recorder.metrics.evicted.inc(evicted);
      if (evicted > 0)
        log.warn({ evicted }, "dropped entries of the history early; raise --history-max-size");
      recorder.succeeded("pruning");
      return { againAt: later(now, PRUNE_EVERY) };
    } catch (error) {
      isBehind ||= wasBehind;
      if (signal.aborted || !isHistoryRefused(error)) throw error;
      recorder.failed("pruning", error);
      return { againAt: later(now, RETRY_AFTER) };
    }
  }

  runtime.controller({
    name: "history",
    longRunning: true,
    watches: [...caches.map(decisionsIn), gaps],
    async reconcile(_ref, signal) {
      // Each run may read the whole history, so failures must not bring one after another.
      const earliest = later(lastRun, RETRY_AFTER);
      if (clock.now() < earliest) return { againAt: earliest };
      lastRun = clock.now();
      return await reconcile(signal);
    },
  });
  runtime.task({ run: (signal) => unlessAborted(signal).then(() => recorder.endTerm()) });
}
