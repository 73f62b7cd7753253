import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { isDeepStrictEqual } from "node:util";
import type { Challenge } from "../../../api/acme/challenge.js";
import type { Kind } from "../../../api/kind.js";
import { HTTPRoute } from "../../../api/kubernetes/gateway-routes.js";
import { Ingress, type IngressRule } from "../../../api/kubernetes/networking.js";
import { type KubeObject, keyOf } from "../../../api/object.js";
import { KeyedLimit } from "../../../concurrency/keyed-limit.js";
import type { Runtime } from "../../../runtime/runtime.js";
import type { Draft, Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { SECOND } from "../../../time/clock.js";
import type { Nameserver } from "../dns/nameserver.js";
import { Resolver } from "../dns/resolver.js";
import type { ChallengeSolver } from "../solver.js";
import type { OwnPod } from "./endpoints.js";
import {
  type SolverPathType,
  solverHttpRoute,
  solverIngress,
  solverMetadata,
  withChallenge,
  withoutChallenge,
} from "./routes.js";
import { SolverServices } from "./services.js";
import { challengeHost, challengePath, type TokenServer, type TokenServerOptions } from "./token-server.js";

/** A proxy's replicas learn of a route at different times, so one good answer proves little. */
const PROBES = 3;

/** How HTTP-01 challenges are solved. */
export interface Http01Options extends TokenServerOptions {
  /** The IP address at which proxies reach this process. Without it, that of `listen`, or the machine's. */
  readonly address?: string;
  /** The Pod that has that address, if it is known. */
  readonly pod?: OwnPod;
  readonly pathType: SolverPathType;
  /** The resolvers of the self-check. With none, the system's. */
  readonly nameservers: readonly Nameserver[];
}

/** Answers challenges by routing their URLs to this process. */
export class Http01 implements ChallengeSolver {
  readonly checks = { first: 50, factor: 1.5, longest: 10 * SECOND };
  readonly patience = 30 * SECOND;

  readonly #store: Store;
  readonly #server: TokenServer;
  readonly #services: SolverServices;
  readonly #options: Http01Options;
  readonly #edits = new KeyedLimit(1);

  constructor(runtime: Runtime, server: TokenServer, options: Http01Options) {
    this.#store = runtime.store;
    this.#services = new SolverServices(runtime);
    this.#server = server;
    this.#options = options;
  }

  async present(challenge: Challenge): Promise<void> {
    const { pod, pathType } = this.#options;
    await this.#services.provide(challenge, {
      address: this.#address(),
      port: await this.#server.port(),
      pod,
    });

    const { ingress, gatewayHTTPRoute } = challenge.spec.solver.http01 ?? {};
    if (gatewayHTTPRoute) await this.#ensure(HTTPRoute, solverHttpRoute(challenge), challenge);
    else if (!ingress?.name) await this.#ensure(Ingress, solverIngress(challenge, pathType), challenge);
    else if (
      !(await this.#edit(ingress.name, challenge, (rules) => withChallenge(rules, challenge, pathType)))
    ) {
      throw new Error(`The Ingress ${ingress.name}, which the solver is to edit, does not exist`);
    }
  }

  async check(challenge: Challenge, signal: AbortSignal): Promise<undefined> {
    const { selfCheck } = await import("./self-check.js");
    const { nameservers } = this.#options;
    const resolver = nameservers.length > 0 ? new Resolver(nameservers, signal) : undefined;
    const url = new URL(`http://${challengeHost(challenge)}${challengePath(challenge)}`);
    for (let probe = 0; probe < PROBES; probe++) await selfCheck(url, challenge.spec.key, resolver, signal);
  }

  async cleanUp(challenge: Challenge): Promise<void> {
    const { ingress, gatewayHTTPRoute } = challenge.spec.solver.http01 ?? {};
    const ref = solverMetadata(challenge);
    if (gatewayHTTPRoute) await this.#store.delete(HTTPRoute, ref).catch(unlessUnserved);
    else if (ingress?.name) await this.#edit(ingress.name, challenge, withoutChallenge);
    else await this.#store.delete(Ingress, ref);
  }

  #address(): string {
    const { address, listen, host } = this.#options;
    const bound = listen ? listen.host : host;
    const found =
      address ?? (bound && isIP(bound) && !/^(0\.0\.0\.0|::)$/.test(bound) ? bound : ownAddress());
    if (!found)
      throw new Error("This machine has no address for proxies to reach; set --acme-http01-address");
    return found;
  }

  /** These kinds are not cached. Reading first is worth a request only for a Challenge that was tried before. */
  async #ensure<T extends KubeObject>(kind: Kind<T>, draft: Draft<T>, challenge: Challenge): Promise<void> {
    if (challenge.status && (await this.#store.get(kind, draft.metadata))) return;
    try {
      await this.#store.create(kind, draft);
    } catch (error) {
      if (!failedWith(error, "AlreadyExists")) throw error;
    }
  }

  /** Changes the rules of a user's Ingress. Resolves to whether there is one. */
  #edit(
    name: string,
    challenge: Challenge,
    change: (rules: readonly IngressRule[], challenge: Challenge) => IngressRule[],
  ): Promise<boolean> {
    const ref = { name, namespace: challenge.metadata.namespace };
    return this.#edits.take(keyOf(ref), async () => {
      const ingress = await this.#store.get(Ingress, ref);
      if (!ingress) return false;

      const before = ingress.spec?.rules ?? [];
      const rules = change(before, challenge);
      if (isDeepStrictEqual(rules, before)) return true;
      const { resourceVersion } = ingress.metadata;
      await this.#store.patch(Ingress, ref, { metadata: { resourceVersion }, spec: { rules } });
      return true;
    });
  }
}

function unlessUnserved(error: unknown): void {
  if (!failedWith(error, "Unserved")) throw error;
}

/** The first address that an EndpointSlice may hold, IPv4 before IPv6. In a pod, that is the pod's. */
function ownAddress(): string | undefined {
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ address }) => !/^(127\.|169\.254\.|::1$|fe80:)/.test(address))
    .sort((a, b) => a.family.localeCompare(b.family))[0]?.address;
}
