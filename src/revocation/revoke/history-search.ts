import type { HistoryEntry, IssuedEntry } from "../../authority/history/entry.js";
import { scanHistory } from "../../authority/history/read.js";
import { isHistoryRefused } from "../../authority/history/recorder.js";
import type { Store } from "../../store/store.js";

type Wanted = (entry: IssuedEntry) => boolean;

interface Question {
  readonly wanted: Wanted;
  /** By fingerprint. While batches are being merged, an entry is in two of them. */
  readonly found: Map<string, IssuedEntry>;
}

/** Finds issued certificates in the history. Questions that come during one scan share the next. */
export class HistorySearch {
  readonly #store: Store;
  readonly #flush: () => Promise<void>;
  #scanning: Promise<unknown> = Promise.resolve();
  #next: { readonly questions: Question[]; readonly wasRead: Promise<boolean> } | undefined;

  /** `flush` stores the entries that this process still holds. */
  constructor(store: Store, flush: () => Promise<void> = async () => {}) {
    this.#store = store;
    this.#flush = flush;
  }

  /** Resolves to nothing if a right or the CRD is missing. */
  async find(wanted: Wanted): Promise<IssuedEntry[] | undefined> {
    if (!this.#next) {
      const questions: Question[] = [];
      const wasRead = this.#scanning.then(() => this.#scan(questions));
      this.#scanning = wasRead.catch(() => {});
      this.#next = { questions, wasRead };
    }
    const found = new Map<string, IssuedEntry>();
    this.#next.questions.push({ wanted, found });
    return (await this.#next.wasRead) ? [...found.values()] : undefined;
  }

  async #scan(questions: readonly Question[]): Promise<boolean> {
    this.#next = undefined;
    const take = (entries: readonly HistoryEntry[]): void => {
      for (const entry of entries) {
        if (entry.outcome !== "Issued") continue;
        for (const { wanted, found } of questions) {
          // Anybody can copy a certificate into a later request, so the CA's own entry or the first one counts.
          const known = found.get(entry.fingerprint);
          const isBetter = !known || (known.pem && (!entry.pem || entry.time < known.time));
          if (isBetter && wanted(entry)) found.set(entry.fingerprint, entry);
        }
      }
    };
    try {
      await this.#flush();
      await scanHistory(this.#store, take);
      return true;
    } catch (error) {
      if (isHistoryRefused(error)) return false;
      throw error;
    }
  }
}
