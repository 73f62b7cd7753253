import { expect } from "vitest";
import { gatewayCrds } from "../harness/gateway-crds.js";
import {
  type Address,
  ingress,
  type RequestOptions,
  type ServedCluster,
  serveCluster,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  type Cluster,
  eventually,
  freeAddress,
  type KeyPair,
  type Manifest,
  type Manifests,
  makeCA,
  makeCertificate,
  startCluster,
} from "../harness/index.js";
import { CONTROLLER, gateway, gatewayClass, http, object, route } from "./objects.js";

/** One control plane and one HAProxy, for all cases. */
export const world = {} as {
  cluster: Cluster;
  proxy: ServedCluster;
  ca: KeyPair;
  /** Where backends listen, and what the proxy publishes. */
  address: string;
  echoes: Record<string, Address>;
};

export async function startWorld(): Promise<void> {
  const address = freeAddress();
  const [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
  // The proxy starts on a cluster without the Gateway API, and must take it up when it comes.
  const proxy = await serveCluster(cluster, { flags: ["--publish-address", address] });
  await cluster.apply(gatewayCrds());
  await cluster.apply(gatewayClass());
  const names = ["one", "two", "three"];
  const echoes = await Promise.all(names.map(async (name) => [name, await startEcho(name, address)]));
  Object.assign(world, { cluster, proxy, ca, address, echoes: Object.fromEntries(echoes) });
}

/** Conditions as `{Accepted: "True Accepted"}`. Each must be about the object's present generation. */
function summary(conditions: Manifest[], { metadata }: Manifest): Record<string, string> {
  for (const condition of conditions) expect(condition.observedGeneration).toBe(metadata.generation);
  return Object.fromEntries(conditions.map(({ type, status, reason }) => [type, `${status} ${reason}`]));
}

/** A namespace with a host name of its own, and the Services `one`, `two` and `three`. */
export class Tenant {
  readonly host: string;

  constructor(readonly namespace: string) {
    this.host = `${namespace}.test`;
  }

  apply(...manifests: Manifests[]): Promise<Manifest[]> {
    return world.cluster.apply(manifests, this.namespace);
  }

  /** Makes a Gateway for plain HTTP, and an HTTPRoute `web` for the tenant's host. */
  serve(...rules: Manifest[]): Promise<Manifest[]> {
    return this.apply(gateway([http()]), route("HTTPRoute", "web", { hostnames: [this.host], rules }));
  }

  /** A TLS Secret from the world's CA, whose common name is its own name. */
  async certificate(name: string, hosts = [this.host], key: "ec" | "rsa" = "ec"): Promise<Manifest> {
    const altNames = hosts.map((host) => `DNS:${host}`);
    return tlsSecret(
      name,
      await makeCertificate({ subject: `/CN=${name}`, altNames, key, issuer: world.ca }),
    );
  }

  pathOf(kind: string, name: string): Promise<string> {
    return world.cluster.pathOf(object(kind, name, {}), this.namespace);
  }

  async read(kind: string, name: string): Promise<Manifest> {
    return world.cluster.send("GET", await this.pathOf(kind, name));
  }

  async delete(kind: string, name: string): Promise<void> {
    await world.cluster.send("DELETE", await this.pathOf(kind, name));
  }

  async deleteIngress(name: string): Promise<void> {
    await world.cluster.send("DELETE", await world.cluster.pathOf(ingress(name, {}), this.namespace));
  }

  /** Waits until a request for a path of the tenant's host has this answer. */
  answers(path: string, expected: string | number, options?: RequestOptions) {
    return world.proxy.answers(`http://${this.host}${path}`, expected, options);
  }

  /** Waits until our entries in the status of a route or a policy have these conditions. */
  shows(kind: string, name: string, ...expected: Manifest[]): Promise<Manifest[]> {
    return eventually(async () => {
      const found = await this.read(kind, name);
      const all: Manifest[] = found.status.parents ?? found.status.ancestors;
      const ours = all.filter(({ controllerName }) => controllerName === CONTROLLER);
      expect(ours.map(({ conditions }) => summary(conditions, found))).toMatchObject(expected);
      return all;
    });
  }

  /** Waits until a Gateway has these conditions, and under each listener's name those of the listener. */
  gatewayShows(expected: Manifest, name = "edge", kind = "Gateway"): Promise<Manifest> {
    return eventually(async () => {
      const found = await this.read(kind, name);
      const listeners = (found.status.listeners ?? []).map((listener: Manifest) => [
        listener.name,
        {
          routes: listener.attachedRoutes,
          kinds: listener.supportedKinds.map((each: Manifest) => each.kind),
          ...summary(listener.conditions, found),
        },
      ]);
      expect({ ...summary(found.status.conditions, found), ...Object.fromEntries(listeners) }).toMatchObject(
        expected,
      );
      return found.status;
    });
  }
}

export async function newTenant(labels?: Record<string, string>): Promise<Tenant> {
  const tenant = new Tenant(await world.cluster.namespace(undefined, labels));
  await tenant.apply(Object.entries(world.echoes).flatMap(([name, address]) => service(name, address)));
  return tenant;
}

export const ACCEPTED = { Accepted: "True Accepted", ResolvedRefs: "True ResolvedRefs" };
export const PROGRAMMED = { ...ACCEPTED, Programmed: "True Programmed" };
