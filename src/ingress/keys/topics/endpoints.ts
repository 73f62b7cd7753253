import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import { keyOf } from "../../../api/object.js";
import type { Backend, Endpoint } from "../../model/backend.js";
import { fingerprint } from "../../model/material.js";
import { type Context, type Key, key, type Topic } from "../key.js";
import { boolean, listOf, oneLine, oneOf, token, wholeNumber } from "../values.js";

function aboutSlots(name: string): Key {
  return key({
    name,
    scope: "backend",
    type: oneLine,
    needless: true,
    meaning: "Servers are added to the running HAProxy and deleted from it, so there are no slots to keep.",
  });
}

const keys = {
  upstream: key({
    name: "service-upstream",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Sends traffic to the Service's cluster IP, not to its endpoints.",
  }),
  weight: key({
    name: "initial-weight",
    scope: "backend",
    type: wholeNumber(0, 256),
    default: "1",
    meaning: "The weight of each endpoint. Raise it so that an agent can lower it in small steps.",
  }),
  drain: key({
    name: "drain-support",
    scope: "global",
    type: boolean,
    default: "false",
    meaning: "Endpoints that are not ready or are terminating keep the clients whose cookie names them.",
  }),
  redispatch: key({
    name: "drain-support-redispatch",
    scope: "global",
    type: boolean,
    default: "true",
    meaning: "Once such an endpoint is dead its clients go to another. If `false`, they get 503.",
  }),
  naming: key({
    name: "backend-server-naming",
    scope: "backend",
    type: oneOf("sequence", "seq", "ip", "pod"),
    default: "sequence",
    meaning: "`pod` names servers after their Pods. The other values name them after their addresses.",
  }),
  id: key({
    name: "assign-backend-server-id",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning:
      "Numbers servers by their Pods' UIDs, so that hashing picks the same one on every replica and after a reload.",
  }),
  interfaces: key({
    name: "source-address-intf",
    scope: "backend",
    type: listOf(token),
    meaning: "Network interfaces whose IPv4 addresses to connect from, spread over the endpoints.",
  }),
  separate: key({
    name: "separate-backend",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning:
      "Gives the Ingress or route a backend that no other shares, with metrics, limits and health checks of its own.",
  }),
  scaling: aboutSlots("dynamic-scaling"),
  increment: aboutSlots("backend-server-slots-increment"),
  free: aboutSlots("slots-min-free"),
};

/** The keys that can give two backends of one Service different servers. */
const shaping: readonly Key[] = [keys.upstream, keys.weight, keys.naming, keys.id, keys.interfaces];

/** A number from 1 to 2³¹ - 1 that stays with an endpoint. */
function numberOf({ target, address, port }: Endpoint): number {
  return (
    (Number.parseInt(fingerprint(target?.uid ?? `${address} ${port}`).slice(0, 8), 16) % (2 ** 31 - 1)) + 1
  );
}

function chosen({ endpoints }: Backend, { settings, service, view }: Context): Endpoint[] {
  const weight = settings.get(keys.weight);
  if (service && settings.get(keys.upstream)) {
    const address = service.object.spec?.clusterIP ?? "";
    if (isIP(address)) return [{ address, port: service.port.port, weight }];
    view.warn(
      settings.origin(keys.upstream)?.object,
      "InvalidKey",
      `service-upstream needs ${service.object.metadata.name} to have a cluster IP; its endpoints are used`,
    );
  }
  const draining = settings.get(keys.drain)
    ? (service?.listed ?? []).filter((listed) => !endpoints.includes(listed))
    : [];
  return [
    ...endpoints.map((endpoint) => ({ ...endpoint, weight })),
    ...draining.map((endpoint) => ({ ...endpoint, weight: 0 })),
  ];
}

function describe(endpoints: readonly Endpoint[], { settings }: Context): void {
  const naming = settings.get(keys.naming);
  const sources = (settings.get(keys.interfaces) ?? [])
    .flatMap((name) => Object.entries(networkInterfaces()).find(([known]) => known === name)?.[1] ?? [])
    .filter(({ family }) => family === "IPv4");
  const ids = new Set<number>();

  for (const endpoint of endpoints) {
    if (naming === "pod") endpoint.name = endpoint.target?.name;
    if (naming === "ip") endpoint.name = `${endpoint.address}:${endpoint.port}`;
    const source =
      sources.length > 0 && isIP(endpoint.address) === 4 && sources[numberOf(endpoint) % sources.length];
    if (source) endpoint.sourceAddress = source.address;

    const id = settings.get(keys.id) && numberOf(endpoint);
    if (!id || ids.has(id)) continue;
    ids.add(id);
    endpoint.id = id;
  }
}

export const endpoints: Topic = {
  title: "Endpoints",
  keys: Object.values(keys),

  proxy(proxy, { settings }) {
    proxy.sticksToDeadEndpoints = settings.get(keys.drain) && !settings.get(keys.redispatch);
  },

  backend(backend, context) {
    const { settings } = context;
    backend.endpoints = chosen(backend, context);
    describe(backend.endpoints, context);
    const { owner } = backend;
    if (owner && settings.get(keys.separate)) backend.variant += ` ${owner.kind} ${keyOf(owner.metadata)}`;
    for (const local of shaping.filter((shapingKey) => settings.origin(shapingKey)))
      backend.variant += ` ${local.name}=${settings.get(local)}`;
  },
};
