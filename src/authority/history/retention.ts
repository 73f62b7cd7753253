import { historyAnnotations } from "../../api/certloom/history-batch.js";
import type { KubeObject } from "../../api/object.js";
import { DAY } from "../../time/clock.js";

/** How much of the history is kept. */
export interface Retention {
  /** For how many milliseconds after a certificate's expiry, or after a denial. */
  readonly keepFor: number;
  /** In bytes. */
  readonly maxSize: number;
  /** For an operator that is kept to one namespace: it applies only to the batches written for that one. */
  readonly namespace?: string;
}

/** What the metadata of a batch says. Expiries are in milliseconds. */
export interface BatchSummary {
  readonly name: string;
  readonly entries: number;
  readonly bytes: number;
  readonly firstExpiry: number;
  readonly lastExpiry: number;
}

/** Batches to replace by one that has those of their entries that are still kept. */
export type BatchRewrite = readonly string[];

/** A quiet cluster writes a batch for each entry, and many small objects are slow to list. */
const SMALL_BATCH = 20;
const MERGED_FROM = 50;
/** A restart should write nothing. But `certloom local --once` has only first runs, so there is a bound. */
const MERGED_AT_START_FROM = 1000;
const MERGED_BATCH = 500;

/** A batch's summary. If its annotations were removed, the numbers are NaN and no rule applies to it. */
export function summaryOf({ metadata: { name, annotations = {} } }: KubeObject): BatchSummary {
  return {
    name,
    entries: Number(annotations[historyAnnotations.entries]),
    bytes: Number(annotations[historyAnnotations.bytes]) || 0,
    firstExpiry: Date.parse(annotations[historyAnnotations.firstExpiry] ?? ""),
    lastExpiry: Date.parse(annotations[historyAnnotations.lastExpiry] ?? ""),
  };
}

function inGroups(batches: readonly BatchSummary[]): BatchRewrite[] {
  const groups: string[][] = [];
  let room = 0;
  for (const { name, entries } of batches) {
    if (entries > room) {
      groups.push([]);
      room = MERGED_BATCH;
    }
    groups.at(-1)?.push(name);
    room -= entries;
  }
  return groups;
}

/** The rewrites that drop entries which expired before `cutoff`, and that merge small batches. */
export function planRewrites(
  batches: readonly BatchSummary[],
  cutoff: Date,
  isFirstRun = false,
): BatchRewrite[] {
  // A batch that has entries to keep is rewritten at most once a day.
  const isDue = ({ firstExpiry, lastExpiry }: BatchSummary): boolean =>
    lastExpiry < cutoff.getTime() || firstExpiry + DAY < cutoff.getTime();
  const small = batches.filter((batch) => !isDue(batch) && batch.entries < SMALL_BATCH);
  return [
    ...batches.filter(isDue).map(({ name }) => [name]),
    ...(small.length >= (isFirstRun ? MERGED_AT_START_FROM : MERGED_FROM) ? inGroups(small) : []),
  ];
}

/** One entry, as far as eviction cares. */
export interface Stored {
  readonly namespace: string;
  readonly expiry: number;
  readonly bytes: number;
}

/**
 * The entries to drop so that the rest takes at most `size` bytes. Each namespace may keep an equal
 * share, and what one does not use goes to the others. So a tenant that floods the history loses only
 * its own entries: first those that expire first.
 */
export function chooseEvicted<T extends Stored>(entries: readonly T[], size: number): T[] {
  const namespaces = new Map<string, { bytes: number; entries: T[] }>();
  for (const entry of entries) {
    const use = namespaces.get(entry.namespace) ?? { bytes: 0, entries: [] };
    namespaces.set(entry.namespace, use);
    use.bytes += entry.bytes;
    use.entries.push(entry);
  }

  const evicted: T[] = [];
  let room = size;
  for (const [index, use] of [...namespaces.values()].sort((a, b) => a.bytes - b.bytes).entries()) {
    const share = room / (namespaces.size - index);
    for (const entry of use.entries.sort((a, b) => a.expiry - b.expiry)) {
      if (use.bytes <= share) break;
      use.bytes -= entry.bytes;
      evicted.push(entry);
    }
    room -= use.bytes;
  }
  return evicted;
}
