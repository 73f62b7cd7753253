import type { HistoryEntry } from "./history/entry.js";
import type { CaLoader } from "./keys/ca-loader.js";

/** What our own CAs need in order to sign. A process has one, which its features share. */
export interface Authority {
  readonly cas: CaLoader;
  /** Where clients reach our CRLs and OCSP responder, if new certificates are to say so. */
  readonly revocationUrl?: string;
  readonly history: {
    /** Resolves once the entry is stored, or is known to be refused. It rejects if the store is away. */
    record(entry: HistoryEntry): Promise<void>;
  };
}
