import { isDeepStrictEqual } from "node:util";
import { Challenge } from "../../../api/acme/challenge.js";
import { EndpointSlice, Endpoints, Service } from "../../../api/kubernetes/services.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { KeyedLimit } from "../../../concurrency/keyed-limit.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Logger } from "../../../runtime/log.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { watch } from "../../../runtime/watch.js";
import type { Draft, Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { isHeld, isOver } from "../states.js";
import { endpointsFor, OURS, type SolverAddress, sliceFor } from "./endpoints.js";
import { SOLVER_LABELS, serviceName, serviceType } from "./routes.js";
import { SOLVER_PORT } from "./token-server.js";

/**
 * The Services that challenges' routes lead to, each without a selector, and with an EndpointSlice and Endpoints.
 * A namespace's challenges share one, which is made for the first and removed after the last.
 */
export class SolverServices {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #services: Cache<Service>;
  readonly #slices: Cache<EndpointSlice>;
  readonly #usersOf: Index<Challenge>;
  readonly #changes = new KeyedLimit(1);

  constructor(runtime: Runtime) {
    const challenges = runtime.cache(Challenge);
    this.#store = runtime.store;
    this.#log = runtime.log;
    this.#services = runtime.cache(Service, { labels: OURS });
    this.#slices = runtime.cache(EndpointSlice, { labels: OURS });
    this.#usersOf = challenges.index((challenge) => serviceNeededBy(challenge).map(keyOf));

    runtime.controller({
      // It has the Challenge controller's name, so that `--controllers` switches both on and off together.
      name: "challenges",
      watches: [watch(this.#services), watch(this.#slices), watch(challenges, serviceNeededBy)],
      reconcile: (ref) => this.#changes.take(keyOf(ref), () => this.#removeIfUnused(ref)),
    });
  }

  /** Makes sure that a challenge's Service is there, and leads to `target`. */
  async provide(challenge: Challenge, target: SolverAddress): Promise<void> {
    const ref = serviceOf(challenge);
    const slice = sliceFor(ref, target);
    await Promise.all([this.#services.loaded(), this.#slices.loaded()]);

    await this.#changes.take(keyOf(ref), async () => {
      if (!this.#services.get(ref)) await this.#store.create(Service, serviceFor(challenge));
      const current = this.#slices.get(ref);
      const { ports, endpoints } = slice;
      if (isDeepStrictEqual([current?.ports, current?.endpoints], [ports, endpoints])) return;

      // The EndpointSlice is written last, so a correct one means that both are correct. A different one was written
      // by another leader.
      await this.#provideEndpoints(ref, target);
      if (current) await this.#store.patch(EndpointSlice, ref, { ports, endpoints });
      else await this.#store.create(EndpointSlice, slice);
    });
  }

  /** Most controllers read the slice, so a role that does not cover Endpoints holds up no challenge. */
  async #provideEndpoints(ref: ObjectRef, target: SolverAddress): Promise<void> {
    const endpoints = endpointsFor(ref, target);
    try {
      await this.#store.create(Endpoints, endpoints);
    } catch (error) {
      if (failedWith(error, "AlreadyExists")) {
        await this.#store.patch(Endpoints, ref, { subsets: endpoints.subsets });
      } else if (failedWith(error, "Forbidden")) {
        this.#log.warn(
          `cannot create the Endpoints ${keyOf(ref)}, which older ingress controllers need: let the operator create, patch and delete endpoints`,
        );
      } else if (!failedWith(error, "Unserved")) throw error;
    }
  }

  async #removeIfUnused(ref: ObjectRef): Promise<void> {
    if (this.#usersOf(keyOf(ref)).length > 0) return;
    const remove = async <T extends KubeObject>(cache: Cache<T>): Promise<void> => {
      if (cache.get(ref)) await this.#store.delete(cache.kind, ref);
    };
    if (this.#slices.get(ref) || this.#services.get(ref)) {
      await this.#store.delete(Endpoints, ref).catch((error) => {
        if (!failedWith(error, "Forbidden", "Unserved")) throw error;
      });
    }
    await Promise.all([remove(this.#slices), remove(this.#services)]);
  }
}

function serviceOf(challenge: Challenge): ObjectRef {
  return { namespace: challenge.metadata.namespace, name: serviceName(challenge) };
}

/** A Service outlasts the routes to it: some proxies stop at a route whose backend is missing. */
function serviceNeededBy(challenge: Challenge): ObjectRef[] {
  const mayHaveRoute = challenge.spec?.type === "HTTP-01" && (!isOver(challenge) || isHeld(challenge));
  return mayHaveRoute ? [serviceOf(challenge)] : [];
}

function serviceFor(challenge: Challenge): Draft<Service> {
  return {
    metadata: { ...serviceOf(challenge), labels: { ...SOLVER_LABELS, ...OURS } },
    spec: { type: serviceType(challenge), ports: [{ name: "http", port: SOLVER_PORT }] },
  };
}
