import type { Authority } from "../../authority/authority.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { HistoryRecorder } from "../../authority/history/recorder.js";
import { CaLoader } from "../../authority/keys/ca-loader.js";
import { followRevocations } from "../../authority/revocation/index.js";
import type { Runtime } from "../../runtime/runtime.js";

/** The authority of an operator, which all its features share. */
export interface OperatorAuthority extends Authority {
  readonly history: HistoryRecorder;
}

/** The flags that say how our CAs sign. */
export interface AuthorityFlags {
  readonly revocationUrl?: string;
  readonly clusterResourceNamespace: string;
}

/** Makes the authority of an operator. */
export function createAuthority(runtime: Runtime, flags: AuthorityFlags): OperatorAuthority {
  const { revocations, cache } = followRevocations(runtime, flags.clusterResourceNamespace);
  return {
    cas: new CaLoader(),
    revocationUrl: flags.revocationUrl,
    history: new HistoryRecorder(runtime),
    revocations: {
      async isCompromised(read) {
        await cache.loaded();
        return revocations.hasCompromisedKeys && revocations.isCompromised(publicKeySha256(read()));
      },
      async revoke(caKey, entries) {
        await cache.loaded();
        await revocations.revoke(caKey, entries);
      },
    },
  };
}
