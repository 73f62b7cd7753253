import type { HistoryEntry } from "./history/entry.js";
import type { CaLoader } from "./keys/ca-loader.js";
import type { KeyDevices } from "./keys/devices.js";
import type { RevocationEntry } from "./revocation/index.js";

/** What our own CAs need in order to sign. A process has one, which its features share. */
export interface Authority {
  readonly cas: CaLoader;
  readonly devices: KeyDevices;
  /** Where clients reach our CRLs and OCSP responder, if new certificates are to say so. */
  readonly revocationUrl?: string;
  readonly revocations: {
    /** Whether a key was revoked as compromised. `read` is called only if any was, as it may have to parse. */
    isCompromised(read: () => { readonly spki: Buffer }): Promise<boolean>;
    /** Revokes certificates of one CA key. Once it resolves they are stored. */
    revoke(caKey: string, entries: readonly RevocationEntry[]): Promise<void>;
  };
  readonly history: {
    /** Resolves once the entry is stored, or is known to be refused. It rejects if the store is away. */
    record(entry: HistoryEntry): Promise<void>;
  };
}
