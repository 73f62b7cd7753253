import type { Kind } from "../api/kind.js";
import type { ControllerSpec } from "../runtime/controller.js";
import type { EventRecorder } from "../runtime/events.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import type { Calls } from "./calls.js";
import type { IssuerOptions } from "./options.js";
import type { SecretReader } from "./secret-reads.js";
import type { ControllerHandle, IssuerObject } from "./signer.js";

/** What all of an issuer's controllers share, with the defaults filled in. */
export interface Setup {
  readonly runtime: Runtime;
  readonly options: IssuerOptions;
  readonly secrets: SecretReader;
  readonly events: EventRecorder;
  readonly fieldOwner: string;
  readonly timeout: number;
  /** Where an issuer's Secrets are. */
  namespaceOf(issuer: IssuerObject): string;
}

const WORKERS = 32;

/** Adds the controller of one kind, between the author's two hooks. */
export function addController(
  { runtime, options }: Setup,
  kind: Kind,
  calls: Calls<unknown>,
  { watches, reconcile }: Pick<ControllerSpec, "watches" | "reconcile">,
): ControllerHandle {
  const added: Watch[] = [];
  options.beforeSetup?.({
    kind,
    watch(watched, affected) {
      const cache = runtime.cache(watched);
      added.push(watch(cache, affected, { optional: true }));
      return cache;
    },
  });

  const noted = (each: Watch): Watch => ({
    loaded: () => each.loaded(),
    blocked: () => each.blocked?.() ?? false,
    follow: (wake) => each.follow(calls.noting(wake)),
  });
  const controller = runtime.controller({
    name: kind.plural,
    watches: [calls, ...[...watches, ...added].map(noted)],
    reconcile,
    concurrency: WORKERS,
  });
  const handle: ControllerHandle = { kind, wake: calls.noting((ref) => controller.wake(ref)) };
  options.afterSetup?.(handle);
  return handle;
}
