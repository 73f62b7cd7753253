import { isIP } from "node:net";
import {
  EndpointSlice,
  Endpoints,
  SERVICE_NAME_LABEL,
  type Service,
  type ServicePort,
} from "../../api/kubernetes/services.js";
import { keyOf } from "../../api/object.js";
import { ipBytes } from "../../pki/index.js";
import type { Endpoint } from "../model/backend.js";
import { byText } from "../model/precedence.js";
import type { SourceOptions } from "../options.js";
import type { ObjectIndex, View } from "./source.js";

/** An endpoint, and whether it can take traffic. One that is `terminating` still serves. */
export interface ListedEndpoint extends Endpoint {
  readonly state: "ready" | "terminating" | "unready";
}

const slicesByService: ObjectIndex<EndpointSlice> = {
  kind: EndpointSlice,
  keysOf: ({ metadata }) => [`${metadata.namespace}/${metadata.labels?.[SERVICE_NAME_LABEL]}`],
};

const orders: Record<SourceOptions["sortEndpointsBy"], (a: Endpoint, b: Endpoint) => number> = {
  endpoint: () => 0,
  ip: (a, b) => Buffer.compare(ipBytes(a.address), ipBytes(b.address)) || a.port - b.port,
  name: (a, b) => byText(a.target?.name ?? a.address, b.target?.name ?? b.address),
  random: () => Math.random() - 0.5,
};

/** The port of a Service that a name or a number stands for. A number may be that of the target, too. */
export function servicePort({ spec }: Service, wanted: string | number | undefined): ServicePort | undefined {
  const ports = (spec?.ports ?? []).filter(({ protocol = "TCP" }) => protocol === "TCP");
  const found =
    ports.find(({ name, port }) => name === wanted || String(port) === String(wanted)) ??
    ports.find(({ targetPort }) => String(targetPort) === String(wanted));
  return (
    found ?? (spec?.type === "ExternalName" && Number(wanted) > 0 ? { port: Number(wanted) } : undefined)
  );
}

/** Every address behind a port of a Service, whatever its state. */
export function listEndpoints(service: Service, port: ServicePort, view: View): ListedEndpoint[] {
  const list = view.options.endpointSlices ? fromSlices : fromEndpoints;
  const listed =
    service.spec?.type === "ExternalName" ? fromName(service, port, view) : list(service, port, view);

  // Validate and deduplicate: no API server has checked a folder's objects, and a moving address may be in
  // two slices.
  const distinct = new Map<string, ListedEndpoint>();
  for (const endpoint of listed) {
    const { address, port: number } = endpoint;
    const isSound =
      isIP(address) && !address.includes("%") && Number.isInteger(number) && number > 0 && number < 65536;
    if (isSound && distinct.get(`${address} ${number}`)?.state !== "ready")
      distinct.set(`${address} ${number}`, endpoint);
  }
  return [...distinct.values()].sort(orders[view.options.sortEndpointsBy]);
}

/** The endpoints to send traffic to: the ready ones, or those that still serve if none is ready. */
export function servingEndpoints(listed: readonly ListedEndpoint[]): ListedEndpoint[] {
  const ready = listed.filter(({ state }) => state === "ready");
  return ready.length > 0 ? ready : listed.filter(({ state }) => state === "terminating");
}

function fromSlices({ metadata }: Service, wanted: ServicePort, view: View): ListedEndpoint[] {
  return view.find(slicesByService, keyOf(metadata), metadata.namespace).flatMap((slice) => {
    const port = slice.ports?.find(({ name }) => (name ?? "") === (wanted.name ?? ""))?.port;
    if (!port) return [];

    return (slice.endpoints ?? []).flatMap(({ addresses: [first], conditions = {}, targetRef }) => {
      const lingers = conditions.terminating && conditions.serving;
      const state = (conditions.ready ?? true) ? "ready" : lingers ? "terminating" : "unready";
      const addresses = slice.addressType === "FQDN" ? resolve(first, view) : [first ?? ""];
      return addresses.map((address) => ({ address, port, weight: 1, target: targetRef, state }) as const);
    });
  });
}

function fromEndpoints({ metadata }: Service, wanted: ServicePort, view: View): ListedEndpoint[] {
  return (view.get(Endpoints, metadata)?.subsets ?? []).flatMap((subset) => {
    const port = subset.ports?.find(({ name }) => (name ?? "") === (wanted.name ?? ""))?.port;
    if (!port) return [];

    const inState = (addresses: typeof subset.addresses, state: ListedEndpoint["state"]): ListedEndpoint[] =>
      (addresses ?? []).map(({ ip, targetRef }) => ({
        address: ip,
        port,
        weight: 1,
        target: targetRef,
        state,
      }));
    return [...inState(subset.addresses, "ready"), ...inState(subset.notReadyAddresses, "unready")];
  });
}

function fromName(service: Service, { port, targetPort }: ServicePort, view: View): ListedEndpoint[] {
  const target = typeof targetPort === "number" ? targetPort : port;
  const addresses = resolve(service.spec?.externalName, view);
  return addresses.map((address) => ({ address, port: target, weight: 1, state: "ready" }));
}

function resolve(name: string | undefined, view: View): readonly string[] {
  if (!name || !view.options.externalNames) return [];
  return isIP(name) ? [name] : view.addresses(name);
}
