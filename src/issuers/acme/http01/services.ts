import { isIPv6 } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { Challenge } from "../../../api/acme/challenge.js";
import { EndpointSlice, SERVICE_NAME_LABEL, Service } from "../../../api/kubernetes/services.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { watch } from "../../../runtime/watch.js";
import type { Draft, Store } from "../../../store/store.js";
import { isHeld, isOver } from "../states.js";
import { Turns } from "../turns.js";
import { SOLVER_LABELS, serviceName, serviceType } from "./routes.js";
import { SOLVER_PORT } from "./token-server.js";

const MANAGER = "acme.certloom.dev";
/** Tells these from cert-manager's Services, which have the solver's label too. */
const OURS = { "app.kubernetes.io/managed-by": MANAGER };

/** Where proxies reach this process. */
export interface Target {
  readonly address: string;
  readonly port: number;
}

/**
 * The Services that challenges' routes lead to, each without a selector and with one EndpointSlice.
 * A namespace's challenges share one, which is made for the first and removed after the last.
 */
export class SolverServices {
  readonly #store: Store;
  readonly #services: Cache<Service>;
  readonly #slices: Cache<EndpointSlice>;
  readonly #usersOf: Index<Challenge>;
  readonly #changes = new Turns(1);

  constructor(runtime: Runtime) {
    const challenges = runtime.cache(Challenge);
    this.#store = runtime.store;
    this.#services = runtime.cache(Service, { labels: OURS });
    this.#slices = runtime.cache(EndpointSlice, { labels: OURS });
    this.#usersOf = challenges.index((challenge) => serviceNeededBy(challenge).map(keyOf));

    runtime.controller({
      // It is switched on and off with the controller whose work it clears away.
      name: "challenges",
      watches: [watch(this.#services), watch(this.#slices), watch(challenges, serviceNeededBy)],
      reconcile: (ref) => this.#changes.take(keyOf(ref), () => this.#removeIfUnused(ref)),
    });
  }

  /** Makes sure that a challenge's Service is there, and leads to `target`. */
  async provide(challenge: Challenge, target: Target): Promise<void> {
    const ref = serviceOf(challenge);
    const slice = sliceFor(ref, target);
    await Promise.all([this.#services.loaded(), this.#slices.loaded()]);

    await this.#changes.take(keyOf(ref), async () => {
      if (!this.#services.get(ref)) await this.#store.create(Service, serviceFor(challenge));
      const current = this.#slices.get(ref) ?? (await this.#store.create(EndpointSlice, slice));
      // Another replica led when the slice was made.
      if (!isDeepStrictEqual(targetOf(current), target)) {
        await this.#store.patch(EndpointSlice, ref, { ports: slice.ports, endpoints: slice.endpoints });
      }
    });
  }

  async #removeIfUnused(ref: ObjectRef): Promise<void> {
    if (this.#usersOf(keyOf(ref)).length > 0) return;
    const remove = async <T extends KubeObject>(cache: Cache<T>): Promise<void> => {
      if (cache.get(ref)) await this.#store.delete(cache.kind, ref);
    };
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

function sliceFor(service: ObjectRef, { address, port }: Target): Draft<EndpointSlice> {
  const labels = {
    ...SOLVER_LABELS,
    ...OURS,
    [SERVICE_NAME_LABEL]: service.name,
    "endpointslice.kubernetes.io/managed-by": MANAGER,
  };
  return {
    metadata: { ...service, labels },
    addressType: isIPv6(address) ? "IPv6" : "IPv4",
    ports: [{ name: "http", port, protocol: "TCP" }],
    endpoints: [{ addresses: [address], conditions: { ready: true } }],
  };
}

function targetOf({ endpoints, ports }: EndpointSlice): Partial<Target> {
  return { address: endpoints?.[0]?.addresses[0], port: ports?.[0]?.port };
}
