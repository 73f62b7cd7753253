import { setImmediate } from "node:timers/promises";
import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { Store } from "../../store/store.js";
import { batchLabels, entriesOf } from "./batch.js";
import { entryId, type HistoryEntry } from "./entry.js";
import { type HistoryFilter, matcherOf } from "./filter.js";

/** Hears the name of a batch that cannot be read. The other batches are read all the same. */
export type OnDamaged = (batch: string) => void;

type TakeEntries = (entries: readonly HistoryEntry[], batch: HistoryBatch) => void;

/** Scans the history as of one moment. With `namespace`, only the batches of the operator that is kept to it. */
export async function scanHistory(
  store: Store,
  take: TakeEntries,
  { onDamaged, namespace }: { readonly onDamaged?: OnDamaged; readonly namespace?: string } = {},
): Promise<void> {
  await scanBatches(await store.list(HistoryBatch, { labels: batchLabels(namespace) }), take, onDamaged);
}

/** Gives `take` the entries of one batch after another, so that only one is unpacked at a time. */
export async function scanBatches(
  batches: readonly HistoryBatch[],
  take: TakeEntries,
  onDamaged?: OnDamaged,
): Promise<void> {
  for (const batch of batches) {
    const entries = entriesOf(batch);
    if (entries) take(entries, batch);
    else onDamaged?.(batch.metadata.name);
    // A long history must not hold up the renewal of the Lease.
    await setImmediate();
  }
}

/**
 * The entries that pass a filter, oldest first. It reads the whole history, so ask once for many
 * certificates. It fails with `Forbidden` or `Unserved` where the history cannot be read.
 */
export async function readHistory(
  store: Store,
  filter: HistoryFilter = {},
  onDamaged?: OnDamaged,
): Promise<HistoryEntry[]> {
  const matches = matcherOf(filter);
  // While batches are being merged, an entry is in two of them.
  const found = new Map<string, HistoryEntry>();
  const take = (entries: readonly HistoryEntry[]): void => {
    for (const entry of entries.filter(matches)) found.set(entryId(entry), entry);
  };
  await scanHistory(store, take, { onDamaged });
  return [...found.values()].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}
