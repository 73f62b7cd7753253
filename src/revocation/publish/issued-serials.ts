import { HistoryBatch } from "../../api/certloom/history-batch.js";
import { entriesOf } from "../../authority/history/batch.js";
import { normalSerial } from "../../authority/history/entry.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Store, WatchEvent } from "../../store/store.js";
import { SECOND } from "../../time/clock.js";

/** How long a request waits for the history to load. */
const LONGEST_WAIT = 5 * SECOND;

/** Uses 96 bits of the key's hash. That tells keys apart, and the full hash would double the memory. */
function nameOf(caKey: string, serial: string): string {
  return Buffer.from(caKey.slice(0, 24) + normalSerial(serial), "hex").toString("latin1");
}

/**
 * Which serial numbers each CA key has issued, by the history. It keeps nothing else of an entry,
 * and starts to follow the history only when it is first asked.
 */
export class IssuedSerials {
  readonly #store: Store;
  readonly #signal: AbortSignal;
  readonly #byBatch = new Map<string, readonly string[]>();
  /** In how many batches each certificate is. While batches are merged, it is in two. */
  readonly #counts = new Map<string, number>();
  /** While the watch lists, the batches that it has not named yet. */
  #unlisted = new Set<string>();
  #loading: Promise<void> | undefined;
  #isLoaded = false;

  constructor(store: Store, signal: AbortSignal) {
    this.#store = store;
    this.#signal = signal;
  }

  /** Whether the key signed a certificate with this serial number. Gives nothing if the history cannot be read. */
  async has(caKey: string, serial: string): Promise<boolean | undefined> {
    if (!this.#isLoaded) {
      this.#loading ??= this.#follow();
      await unlessAborted(AbortSignal.timeout(LONGEST_WAIT), this.#loading);
    }
    return this.#isLoaded ? this.#counts.has(nameOf(caKey, serial)) : undefined;
  }

  #follow(): Promise<void> {
    return new Promise((loaded) => {
      const report = (event: WatchEvent<HistoryBatch>): void => {
        this.#receive(event);
        if (this.#isLoaded) loaded();
      };
      void this.#store.watch(HistoryBatch, {}, report, this.#signal);
    });
  }

  #receive(event: WatchEvent<HistoryBatch>): void {
    switch (event.type) {
      case "listing":
        this.#unlisted = new Set(this.#byBatch.keys());
        return;
      case "listed":
      case "changed":
        this.#unlisted.delete(event.object.metadata.name);
        this.#add(event.object);
        return;
      case "deleted":
        this.#remove(event.object.metadata.name);
        return;
      case "synced":
      case "unserved":
        for (const batch of this.#unlisted) this.#remove(batch);
        this.#isLoaded = true;
    }
  }

  #add(batch: HistoryBatch): void {
    // The entries of a batch never change.
    if (this.#byBatch.has(batch.metadata.name)) return;
    const names = (entriesOf(batch) ?? []).flatMap((entry) =>
      entry.outcome === "Issued" && entry.signingCa.publicKeySha256
        ? [nameOf(entry.signingCa.publicKeySha256, entry.serial)]
        : [],
    );
    this.#byBatch.set(batch.metadata.name, names);
    for (const name of names) this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
  }

  #remove(batch: string): void {
    for (const name of this.#byBatch.get(batch) ?? []) {
      const count = this.#counts.get(name) ?? 0;
      if (count > 1) this.#counts.set(name, count - 1);
      else this.#counts.delete(name);
    }
    this.#byBatch.delete(batch);
  }
}
