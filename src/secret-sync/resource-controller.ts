import { isDeepStrictEqual } from "node:util";
import { SecretSync } from "../api/certloom/secret-sync.js";
import { transition } from "../api/condition.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import { later, SECOND } from "../time/clock.js";
import { ClaimTracker } from "./claim-tracker.js";
import { Copier } from "./copier.js";
import { reportOf, type SettledClaim } from "./report.js";
import { isTargetNamespace, resourceClaimers } from "./resource-claimers.js";

/** The operator's name on its copies. */
export const OPERATOR_KEEPER = "certloom";

const CONTROLLER = "secretsyncs";

/** While copies are being made, their status is summed up no more often than this. */
const STATUS_PAUSE = SECOND / 4;

/** Adds the controllers that carry out SecretSyncs, and report on them. */
export function addSecretSyncControllers(runtime: Runtime): void {
  const syncs = runtime.cache(SecretSync);
  const demand = new ClaimTracker(resourceClaimers(runtime, syncs), [], runtime.log);
  /** The SecretSyncs whose status is to be looked at again by a timer. */
  const paused = new Set<string>();

  const copier = new Copier(runtime, {
    controller: CONTROLLER,
    keeper: OPERATOR_KEEPER,
    demand,
    // If the cluster does not serve the API, we see no SecretSyncs. That must not make us remove their copies.
    watches: [watch(syncs, () => [])],
    onProgress({ owner }) {
      if (owner && !paused.has(owner)) reporter.wake({ name: owner });
    },
  });

  function refusalOf({ spec }: SecretSync): string | undefined {
    const named = spec.secret ?? spec.defaultSecret;
    if (!named || !isTargetNamespace(syncs, named.namespace)) return undefined;
    return `Secret ${keyOf(named)} is in a targetNamespace, so it cannot be a source; move it elsewhere`;
  }

  async function report({ name }: ObjectRef): Promise<Outcome> {
    paused.delete(name);
    const sync = syncs.get({ name });
    if (!sync) return undefined;

    const now = runtime.clock.now();
    const claims = demand.claims
      .with("owner", name)
      .map((claim) => ({ claim, result: copier.resultOf(claim) }));
    const settled = claims.filter((each): each is SettledClaim => each.result !== undefined);
    if (demand.stale || settled.length < claims.length) {
      paused.add(name);
      return { againAt: later(now, STATUS_PAUSE), busy: true };
    }

    const { status: summary, ready } = reportOf(settled, refusalOf(sync));
    const condition = transition(sync, { ...ready, observedGeneration: sync.metadata.generation }, now);
    const status = { ...summary, conditions: [condition] };
    if (isDeepStrictEqual(sync.status, status)) return undefined;

    await runtime.store.apply(
      SecretSync,
      { name },
      { status },
      { fieldOwner: "certloom", subresource: "status" },
    );
    if (ready.status === "False") runtime.events.warning(sync, ready.reason ?? "", ready.message ?? "");
    return undefined;
  }

  const everySync = (): ObjectRef[] => syncs.list().map(({ metadata }) => metadata);
  const reporter = runtime.controller({
    name: CONTROLLER,
    watches: [watch(syncs, everySync)],
    reconcile: report,
  });
}
