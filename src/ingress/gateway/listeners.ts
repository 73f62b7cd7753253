import {
  type FrontendTls,
  GATEWAY_GROUP,
  type Gateway,
  type GatewayListener,
  type ListenerSet,
} from "../../api/kubernetes/gateway.js";
import type { Listener as ProxyListener } from "../model/listener.js";
import type { Fault } from "./conditions.js";
import { includes, isHostname } from "./hostnames.js";

/** What a listener does with a connection. */
export type ListenerMode = "HTTP" | "HTTPS" | "TLS passthrough" | "TLS termination" | "TCP";

/** The routes that each mode takes. Modes can share a port if they have the same `carrier`. */
export const MODES: Record<ListenerMode, { kinds: readonly string[]; carrier: ProxyListener["protocol"] }> = {
  HTTP: { kinds: ["HTTPRoute", "GRPCRoute"], carrier: "http" },
  HTTPS: { kinds: ["HTTPRoute", "GRPCRoute"], carrier: "https" },
  "TLS passthrough": { kinds: ["TLSRoute"], carrier: "https" },
  "TLS termination": { kinds: ["TLSRoute", "TCPRoute"], carrier: "tls" },
  TCP: { kinds: ["TCPRoute"], carrier: "tcp" },
};

/** A listener with its defaults filled in, and what keeps it from being served. */
export interface ListenerState {
  /** The Gateway or ListenerSet that declares this listener. */
  readonly holder: Gateway | ListenerSet;
  readonly gateway: Gateway;
  readonly spec: GatewayListener;
  /** Missing for a protocol that we do not speak. */
  readonly mode: ListenerMode | undefined;
  /** Where the proxy listens for it. */
  port: number;
  /** Its Gateway gets proxy ports of its own, and none has been assigned to this listener yet. */
  awaitsPort?: boolean;
  readonly hostname: string;
  /** The kinds of route that may attach. */
  kinds: readonly string[];
  /** What it asks of clients' certificates. */
  readonly validation: FrontendTls["validation"];
  readonly kindFault: Fault | undefined;
  refusal: Fault | undefined;
  conflict: Fault | undefined;
}

/** The ports that the proxy has for Ingresses, which are reached from outside as 80 and 443. */
const WELL_KNOWN_PORTS: Record<number, ProxyListener["protocol"]> = { 80: "http", 443: "https" };

function modeOf({ protocol, tls }: GatewayListener): ListenerMode | undefined {
  if (protocol === "TLS") return tls?.mode === "Passthrough" ? "TLS passthrough" : "TLS termination";
  return protocol === "HTTP" || protocol === "HTTPS" || protocol === "TCP" ? protocol : undefined;
}

/** What we cannot do for a listener. The first that applies is reported. */
const unsupported: readonly ((listener: GatewayListener) => string | false | undefined)[] = [
  ({ hostname }) => hostname && !isHostname(hostname) && `${JSON.stringify(hostname)} is not a host name`,
  ({ protocol, hostname }) => protocol === "TCP" && hostname && "a TCP listener cannot have a hostname",
  ({ protocol, tls }) => (protocol === "HTTP" || protocol === "TCP") && tls && `${protocol} takes no tls`,
  ({ protocol, tls }) =>
    protocol === "HTTPS" && tls?.mode === "Passthrough" && "Passthrough needs the protocol TLS",
  ({ tls }) => Object.keys(tls?.options ?? {}).length > 0 && "tls.options are not supported; remove them",
];

function refusalOf(listener: GatewayListener): Fault | undefined {
  if (!modeOf(listener)) {
    const message = `the protocol ${listener.protocol} is not supported; use HTTP, HTTPS, TLS or TCP`;
    return { reason: "UnsupportedProtocol", message };
  }
  const message = unsupported.map((check) => check(listener)).find(Boolean);
  return message ? { reason: "UnsupportedValue", message } : undefined;
}

/** Whether a mode needs certificates. */
export function endsTls(mode: ListenerMode | undefined): boolean {
  return mode === "HTTPS" || mode === "TLS termination";
}

function validationOf(listener: GatewayListener, { spec }: Gateway): FrontendTls["validation"] {
  const { perPort, default: usual } = spec.tls?.frontend ?? {};
  const validation = (perPort?.find(({ port }) => port === listener.port)?.tls ?? usual)?.validation;
  // An optional client certificate has no use on a TLS listener: it cannot be passed on to a TCP backend.
  const isIdle = listener.protocol === "TLS" && validation?.mode === "AllowInsecureFallback";
  return endsTls(modeOf(listener)) && !isIdle ? validation : undefined;
}

/**
 * Describes one listener, without checking for conflicts with others. `fixed` are the ports for Ingresses.
 */
export function describeListener(
  spec: GatewayListener,
  holder: Gateway | ListenerSet,
  gateway: Gateway,
  fixed: readonly ProxyListener[],
): ListenerState {
  const mode = modeOf(spec);
  const possible = mode ? MODES[mode].kinds : [];
  const asked = (spec.allowedRoutes?.kinds ?? []).map(({ group = GATEWAY_GROUP, kind }) =>
    group === GATEWAY_GROUP ? kind : `${kind}.${group}`,
  );
  const invalid = asked.filter((kind) => !possible.includes(kind));
  const message = `${invalid.join(", ")} cannot attach to a listener for ${mode ?? spec.protocol}`;

  return {
    holder,
    gateway,
    spec,
    mode,
    port: fixed.find(({ protocol }) => protocol === WELL_KNOWN_PORTS[spec.port])?.port ?? spec.port,
    hostname: spec.hostname ?? "",
    kinds: asked.length > 0 ? possible.filter((kind) => asked.includes(kind)) : possible,
    validation: validationOf(spec, gateway),
    kindFault: invalid.length > 0 ? { reason: "InvalidRouteKinds", message } : undefined,
    refusal: refusalOf(spec),
    conflict: undefined,
  };
}

/** Whether a listener is served on its port. */
export function isServed({ refusal, conflict, awaitsPort }: ListenerState): boolean {
  return !refusal && !conflict && !awaitsPort;
}

/** The protocol of the proxy's port for a listener. */
export function carrierOf({ mode }: ListenerState): ProxyListener["protocol"] | undefined {
  return mode && MODES[mode].carrier;
}

/**
 * The other listeners whose certificates may also cover this one's host, so that a client could reuse a
 * connection.
 */
export function overlapping(listener: ListenerState, siblings: readonly ListenerState[]): ListenerState[] {
  const hasCertificate = (each: ListenerState): boolean => endsTls(each.mode) && isServed(each);
  const { hostname, port } = listener;
  return (hasCertificate(listener) ? siblings : [])
    .filter((other) => other !== listener && other.port === port && hasCertificate(other))
    .filter((other) => includes(hostname, other.hostname) || includes(other.hostname, hostname));
}

/**
 * Whether requests for a host go to this listener, rather than to a more specific one of the same Gateway.
 */
export function owns(listener: ListenerState, host: string, siblings: readonly ListenerState[]): boolean {
  const isCloser = (other: ListenerState): boolean =>
    other.port === listener.port &&
    other.hostname !== listener.hostname &&
    includes(listener.hostname, other.hostname) &&
    includes(other.hostname, host);
  return includes(listener.hostname, host) && !siblings.some((other) => isServed(other) && isCloser(other));
}
