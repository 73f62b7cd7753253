import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { Store } from "../../store/store.js";
import { later } from "../../time/clock.js";
import { batchLabels, entriesOf, splitIntoBatches, storeBatch } from "./batch.js";
import { entryId, type HistoryEntry, retentionStart } from "./entry.js";
import { scanHistory } from "./read.js";
import {
  type BatchRewrite,
  type BatchSummary,
  chooseEvicted,
  planRewrites,
  type Retention,
  type Stored,
  summaryOf,
} from "./retention.js";

/** Eviction makes some room, so that the next few entries do not bring it back. */
const FILL_AFTER_EVICTION = 0.9;

/** Whether retention still keeps an entry. */
export function isKept(entry: HistoryEntry, { keepFor }: Retention, now: Date): boolean {
  return Date.parse(retentionStart(entry)) + keepFor >= now.getTime();
}

/** The new batches are stored before the old ones go, so a crash can only leave an entry twice. */
async function rewrite(
  store: Store,
  { namespace }: Retention,
  names: BatchRewrite,
  keep: (entry: HistoryEntry) => boolean,
): Promise<void> {
  const kept = new Map<string, HistoryEntry>();
  const replaced = new Set<string>();
  for (const name of names) {
    const batch = await store.get(HistoryBatch, { name });
    // A damaged batch is left for a person to look at.
    const entries = batch && entriesOf(batch);
    if (entries) replaced.add(name);
    for (const entry of entries?.filter(keep) ?? []) kept.set(entryId(entry), entry);
  }
  for (const entries of splitIntoBatches([...kept.values()]))
    replaced.delete(await storeBatch(store, entries, namespace));
  for (const name of replaced) await store.delete(HistoryBatch, { name });
}

async function summaries(store: Store, { namespace }: Retention): Promise<BatchSummary[]> {
  return (await store.list(HistoryBatch, { labels: batchLabels(namespace), metadataOnly: true })).map(
    summaryOf,
  );
}

function sizeOf(batches: readonly BatchSummary[]): number {
  return batches.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Drops entries until the history is well within its size, and tells how many. */
async function evict(store: Store, retention: Retention, signal: AbortSignal): Promise<number> {
  const stored: (Stored & { readonly id: string; readonly batch: string })[] = [];
  await scanHistory(
    store,
    (entries, batch) => {
      const { name, bytes } = summaryOf(batch);
      const bytesPerCharacter = bytes / JSON.stringify(entries).length;
      for (const entry of entries) {
        stored.push({
          id: entryId(entry),
          batch: name,
          namespace: entry.namespace ?? "",
          expiry: Date.parse(retentionStart(entry)),
          bytes: JSON.stringify(entry).length * bytesPerCharacter,
        });
      }
    },
    { namespace: retention.namespace },
  );

  const evicted = chooseEvicted(stored, retention.maxSize * FILL_AFTER_EVICTION);
  const ids = new Set(evicted.map(({ id }) => id));
  for (const name of new Set(evicted.map(({ batch }) => batch))) {
    signal.throwIfAborted();
    await rewrite(store, retention, [name], (entry) => !ids.has(entryId(entry)));
  }
  return ids.size;
}

/** Brings the history within its retention. Gives its size then, and how many entries had to go early. */
export async function pruneHistory(
  store: Store,
  retention: Retention,
  now: Date,
  signal: AbortSignal,
  isFirstRun = false,
): Promise<{ size: number; evicted: number }> {
  const before = await summaries(store, retention);
  const rewrites = planRewrites(before, later(now, -retention.keepFor), isFirstRun);
  for (const names of rewrites) {
    signal.throwIfAborted();
    await rewrite(store, retention, names, (entry) => isKept(entry, retention, now));
  }

  const size = sizeOf(rewrites.length > 0 ? await summaries(store, retention) : before);
  if (size <= retention.maxSize) return { size, evicted: 0 };
  const evicted = await evict(store, retention, signal);
  return { size: sizeOf(await summaries(store, retention)), evicted };
}
