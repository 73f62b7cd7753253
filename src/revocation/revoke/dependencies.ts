import { RevocationRequest, type RevocationRequestSpec } from "../../api/certloom/revocation-request.js";
import { generatedName } from "../../api/generated-name.js";
import { type FollowedRevocations, isCompromise } from "../../authority/revocation/index.js";
import type { Cache } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import type { HistorySearch } from "./history-search.js";
import type { RevocationScope } from "./plan.js";
import type { RevocationTarget } from "./target.js";

/** What the controllers that revoke share. */
export interface Dependencies {
  readonly runtime: Runtime;
  readonly history: HistorySearch;
  /** What is revoked. RevocationRequests are kept in the same namespace, out of tenants' reach. */
  readonly revoked: FollowedRevocations;
  readonly requests: Cache<RevocationRequest>;
}

/** What a namespace may revoke. An operator that is kept to one namespace has no administrator's. */
export function scopeOf({ runtime, history, revoked }: Dependencies, namespace = ""): RevocationScope {
  const isAdmin = runtime.namespace === undefined && namespace === revoked.namespace;
  return { store: runtime.store, history, namespace, isAdmin, now: runtime.clock.now() };
}

/** Makes the requests that are not there yet, and tells how many those were. `id` stands for whoever asks. */
export async function createRequests(
  { runtime, revoked, requests }: Dependencies,
  id: string,
  targets: readonly RevocationTarget[],
  terms: Pick<RevocationRequestSpec, "reason" | "immediate" | "waitUntil" | "revocation">,
): Promise<number> {
  let made = 0;
  for (const target of targets) {
    const {
      namespace,
      issuerRef,
      serial,
      notAfter,
      publicKeySha256,
      caPublicKeySha256,
      pem,
      replace = [],
    } = target;
    const metadata = { namespace: revoked.namespace, name: generatedName(serial, [id, target.fingerprint]) };
    if (requests.get(metadata)) continue;

    const certificate = { namespace, issuerRef, serial, notAfter, publicKeySha256, caPublicKeySha256, pem };
    const barsKey = target.isOwnKey && isCompromise(terms.reason);
    try {
      await runtime.store.create(RevocationRequest, {
        metadata,
        spec: { ...certificate, ...terms, barsKey, replace: [...replace] },
      });
      made += 1;
    } catch (error) {
      if (!failedWith(error, "AlreadyExists")) throw error;
    }
  }
  return made;
}
