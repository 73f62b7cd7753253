import { gunzipSync, gzipSync } from "node:zlib";
import {
  HISTORY_NAMESPACE_LABEL,
  HistoryBatch,
  historyAnnotations,
} from "../../api/certloom/history-batch.js";
import { generatedName } from "../../api/generated-name.js";
import type { Draft, Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import { entryId, type HistoryEntry, retentionStart } from "./entry.js";

/** The most JSON in one batch. Even if it does not compress, the batch stays below etcd's 1.5 MiB. */
const LARGEST_BATCH = 512 * 1024;

/** About what a store adds to the entries of a batch: its name, annotations and managed fields. */
const BATCH_OVERHEAD = 800;

/** Entries in groups that each fit one batch. */
export function splitIntoBatches<T extends HistoryEntry>(entries: readonly T[]): T[][] {
  const groups: T[][] = [];
  let room = 0;
  for (const entry of entries) {
    const { length } = JSON.stringify(entry);
    if (length > room) {
      groups.push([]);
      room = LARGEST_BATCH;
    }
    groups.at(-1)?.push(entry);
    room -= length;
  }
  return groups;
}

/** The labels of the batches that an operator writes and prunes. `namespace` is its only one, if it is kept to one. */
export function batchLabels(namespace: string | undefined): Record<string, string> | undefined {
  return namespace ? { [HISTORY_NAMESPACE_LABEL]: namespace } : undefined;
}

/** The batch of some entries. Its name follows from them, so a write that is tried twice makes one object. */
export function draftBatch(entries: readonly HistoryEntry[], namespace?: string): Draft<HistoryBatch> {
  const packed = gzipSync(JSON.stringify(entries)).toString("base64");
  const expiries = entries.map(retentionStart).sort();
  const begun = (entries[0]?.time ?? "").replace(/\D/g, "");
  return {
    metadata: {
      name: generatedName(`history-${begun}`, entries.map(entryId)),
      labels: batchLabels(namespace),
      annotations: {
        [historyAnnotations.entries]: String(entries.length),
        [historyAnnotations.bytes]: String(packed.length + BATCH_OVERHEAD),
        [historyAnnotations.firstExpiry]: expiries[0] ?? "",
        [historyAnnotations.lastExpiry]: expiries.at(-1) ?? "",
      },
    },
    spec: { entries: packed },
  };
}

/** Stores entries that fit one batch, and gives its name. */
export async function storeBatch(
  store: Store,
  entries: readonly HistoryEntry[],
  namespace?: string,
): Promise<string> {
  const batch = draftBatch(entries, namespace);
  try {
    await store.create(HistoryBatch, batch);
  } catch (error) {
    if (!failedWith(error, "AlreadyExists")) throw error;
  }
  return batch.metadata.name;
}

function looksLikeEntry(entry: Partial<HistoryEntry> | null): boolean {
  return typeof entry?.time === "string" && Boolean(entry.request && entry.issuer);
}

/** The entries of a batch, or nothing if it is damaged. */
export function entriesOf(batch: HistoryBatch): HistoryEntry[] | undefined {
  try {
    const entries = JSON.parse(gunzipSync(Buffer.from(batch.spec.entries, "base64")).toString());
    return Array.isArray(entries) && entries.every(looksLikeEntry) ? entries : undefined;
  } catch {
    return undefined;
  }
}
