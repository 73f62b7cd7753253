import { generateKeyPairSync } from "node:crypto";
import { expect } from "vitest";
import { type AcmeProxy, startAcmeProxy } from "../harness/acme-proxy.js";
import { type Cluster, eventually, type Manifest, type Manifests } from "../harness/index.js";
import { dnsIssuer, type Setting, secret } from "./setting.js";

/** A cluster beside a CA. `web` is the address that names under `web.test` have. */
export interface World extends Setting {
  cluster: Cluster;
  web: string;
  /** The address of names under `haproxy.test`, if `certloom ingress` runs. */
  haproxy?: string;
}

const GROUPS: Record<string, string> = {
  secrets: "api/v1",
  services: "api/v1",
  endpoints: "api/v1",
  events: "api/v1",
  orders: "apis/acme.cert-manager.io/v1",
  challenges: "apis/acme.cert-manager.io/v1",
  ingresses: "apis/networking.k8s.io/v1",
  endpointslices: "apis/discovery.k8s.io/v1",
  httproutes: "apis/gateway.networking.k8s.io/v1",
};

/** A Secret with a new account key, which is quicker to make than the RSA key that Certloom would. */
export function accountSecret(name = "account"): Manifest {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return secret(name, { "tls.key": String(privateKey.export({ type: "sec1", format: "pem" })) });
}

/** A namespace with a proxy of its own in front of the CA. */
export class Tenant {
  readonly world: World;
  readonly namespace: string;
  readonly proxy: AcmeProxy;
  /** A name in `example.test` that no other tenant uses. */
  readonly domain: string;

  constructor(world: World, namespace: string, proxy: AcmeProxy) {
    this.world = world;
    this.namespace = namespace;
    this.proxy = proxy;
    this.domain = `${namespace}.example.test`;
  }

  apply(...manifests: Manifests[]): Promise<Manifest[]> {
    return this.world.cluster.apply(manifests, this.namespace);
  }

  /** The Issuer `acme`, which goes through the proxy and solves by DNS-01 unless told otherwise. */
  issuer(acme: Manifest = {}): Manifest[] {
    return dnsIssuer(this.world, { server: this.proxy.server, ...acme });
  }

  path(plural: string, name?: string): string {
    const group = GROUPS[plural] ?? "apis/cert-manager.io/v1";
    return `/${group}/namespaces/${this.namespace}/${plural}${name ? `/${name}` : ""}`;
  }

  get(plural: string, name: string): Promise<Manifest> {
    return this.world.cluster.send("GET", this.path(plural, name));
  }

  async list(plural: string): Promise<Manifest[]> {
    return (await this.world.cluster.send("GET", this.path(plural))).items;
  }

  delete(plural: string, name: string): Promise<Manifest> {
    return this.world.cluster.send("DELETE", this.path(plural, name));
  }

  /** Waits until the namespace has none of these kinds. */
  async hasNo(...plurals: string[]): Promise<void> {
    for (const plural of plurals) await eventually(async () => expect(await this.list(plural)).toEqual([]));
  }

  /** Waits until one of an object's conditions says `expected`, and resolves to the object. */
  shows(plural: string, name: string, expected: string | RegExp): Promise<Manifest> {
    return eventually(async () => {
      const object = await this.get(plural, name);
      const conditions = object.status.conditions.map(
        ({ type, status, reason, message }: Manifest) => `${type}=${status} ${reason}: ${message}`,
      );
      expect(conditions.join("\n")).toMatch(expected);
      return object;
    });
  }

  /** Waits for a revision of a Certificate, and resolves to its chain. */
  async issued(name: string, revision = 1): Promise<string> {
    await eventually(async () => {
      const { status } = await this.get("certificates", name);
      expect(status.revision, JSON.stringify(status)).toBe(revision);
    });
    return Buffer.from((await this.get("secrets", name)).data["tls.crt"], "base64").toString();
  }

  /** Waits until `count` Challenges have their answer in place. */
  presented(count = 1): Promise<Manifest[]> {
    return eventually(async () => {
      const challenges = (await this.list("challenges")).filter(({ status }) => status?.presented);
      expect(challenges).toHaveLength(count);
      return challenges;
    });
  }
}

/** Makes a tenant, with an account key unless `key` is false. */
export async function newTenant(world: World, { key = true } = {}): Promise<Tenant> {
  const tenant = new Tenant(world, await world.cluster.namespace(), await startAcmeProxy(world.pebble));
  if (key) await tenant.apply(accountSecret());
  return tenant;
}

/** Lets a test hold something back until it says so. */
export function gate(): { opened: Promise<void>; open(): void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
