import type { KubeObject } from "../../api/object.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { splitIntoBatches, storeBatch } from "./batch.js";
import { Batcher } from "./batcher.js";
import { entryId, type HistoryEntry, idOfCertificate } from "./entry.js";
import { type HistoryMetrics, historyMetrics } from "./metrics.js";

/** Far above the number of certificates that are signed, and wait for their request's status to be written. */
const MOST_REMEMBERED = 2000;

/** Whether the store will not take the history until an administrator acts: a right or the CRD is missing. */
export function isHistoryRefused(error: unknown): boolean {
  return failedWith(error, "Forbidden", "Unserved");
}

/** The two take different rights, so each can fail by itself. */
type Activity = "writing" | "pruning";

/** Writes entries to the store in batches, and each to the log. */
export class HistoryRecorder {
  readonly metrics: HistoryMetrics;

  readonly #runtime: Runtime;
  readonly #batcher: Batcher<HistoryEntry>;
  /** The ids of the latest entries, so that a certificate of ours is not recorded again from its request. */
  readonly #recent = new Set<string>();
  readonly #failureListeners = new Set<() => void>();
  readonly #failing = new Set<Activity>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.metrics = historyMetrics(runtime.metrics);
    this.#batcher = new Batcher(runtime.clock, (entries) => this.#store(entries));
  }

  /** Calls `listener` whenever storing fails. Returns a function that stops that. */
  onFailure(listener: () => void): () => void {
    this.#failureListeners.add(listener);
    return () => this.#failureListeners.delete(listener);
  }

  /** Whether this process has just recorded this certificate for this request. */
  has(request: KubeObject, fingerprint: string): boolean {
    return this.#recent.has(idOfCertificate(request.metadata.uid ?? "", fingerprint));
  }

  /**
   * Records a certificate that is about to be handed out. It resolves once the entry is stored, or is
   * refused: a missing right must not stop renewals. It rejects if the store is away.
   */
  async record(entry: HistoryEntry): Promise<void> {
    try {
      await this.#batcher.add(entry, { urgent: true });
    } catch (error) {
      if (!isHistoryRefused(error)) throw error;
    }
    this.#logOnce(entry);
  }

  /** Records what has happened already, unless it was recorded before it happened. */
  note(entry: HistoryEntry): void {
    // A failure is counted, and the entry is then taken from its request again.
    if (this.#logOnce(entry)) this.#batcher.add(entry, { urgent: false }).catch(() => {});
  }

  /** Stores entries that the history was found to lack. */
  async backfill(entries: readonly HistoryEntry[]): Promise<void> {
    await this.#store(entries);
    for (const entry of entries) this.#logOnce(entry);
  }

  /** Resolves when no entry waits to be written. */
  flush(): Promise<void> {
    return this.#batcher.flush();
  }

  /** Raises the alert, and says why in the log once. */
  failed(activity: Activity, error: unknown): void {
    if (this.#failing.size === 0 && isHistoryRefused(error)) {
      this.#runtime.log.warn(
        { err: error },
        'the history cannot be kept; apply "certloom crds", and allow get, list, create and delete on historybatches.certloom.dev',
      );
    }
    this.#failing.add(activity);
    this.metrics.failing.set(1);
    for (const listener of this.#failureListeners) listener();
  }

  /** Ends the alert, unless the other activity still fails. */
  succeeded(activity: Activity): void {
    this.#failing.delete(activity);
    this.metrics.failing.set(Number(this.#failing.size > 0));
  }

  /** Writes what waits, and leaves the alert to the next leader. */
  async endTerm(): Promise<void> {
    await this.flush();
    this.#failing.clear();
    this.metrics.failing.set(0);
  }

  async #store(entries: readonly HistoryEntry[]): Promise<void> {
    try {
      const { store, namespace } = this.#runtime;
      for (const batch of splitIntoBatches(entries)) await storeBatch(store, batch, namespace);
    } catch (error) {
      if (isHistoryRefused(error)) this.metrics.unstored.inc(entries.length);
      this.failed("writing", error);
      throw error;
    }
    this.metrics.stored.inc(entries.length);
    this.succeeded("writing");
  }

  /** Tells whether the entry is new. */
  #logOnce(entry: HistoryEntry): boolean {
    if (this.#recent.has(entryId(entry))) return false;
    this.#recent.add(entryId(entry));
    const [oldest] = this.#recent;
    if (oldest && this.#recent.size > MOST_REMEMBERED) this.#recent.delete(oldest);

    const message = entry.outcome === "Issued" ? "certificate issued" : "request denied";
    this.#runtime.log.info({ history: { ...entry, pem: undefined } }, message);
    return true;
  }
}
