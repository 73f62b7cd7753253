import type { Authority } from "../../authority/authority.js";
import { HistoryRecorder } from "../../authority/history/recorder.js";
import { CaLoader } from "../../authority/keys/ca-loader.js";
import type { Runtime } from "../../runtime/runtime.js";

/** The authority of an operator, which all its features share. */
export interface OperatorAuthority extends Authority {
  readonly history: HistoryRecorder;
}

/** The flags that say how our CAs sign. */
export interface AuthorityFlags {
  readonly revocationUrl?: string;
}

/** Makes the authority of an operator. */
export function createAuthority(runtime: Runtime, { revocationUrl }: AuthorityFlags): OperatorAuthority {
  return { cas: new CaLoader(), revocationUrl, history: new HistoryRecorder(runtime) };
}
