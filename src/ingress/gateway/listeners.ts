import { GATEWAY_GROUP, type Gateway, type Listener } from "../../api/kubernetes/gateway.js";
import { keyOf } from "../../api/object.js";
import type { Listener as ProxyListener } from "../model/listener.js";
import type { Fault } from "./conditions.js";
import { includes, isHostname } from "./hostnames.js";

/** What a listener does with a connection. */
export type Mode = "HTTP" | "HTTPS" | "TLS passthrough" | "TLS termination" | "TCP";

/** The routes that each mode takes. Modes can share a port if they have the same `carrier`. */
export const MODES: Record<Mode, { kinds: readonly string[]; carrier: ProxyListener["protocol"] }> = {
  HTTP: { kinds: ["HTTPRoute", "GRPCRoute"], carrier: "http" },
  HTTPS: { kinds: ["HTTPRoute", "GRPCRoute"], carrier: "https" },
  "TLS passthrough": { kinds: ["TLSRoute"], carrier: "https" },
  "TLS termination": { kinds: ["TLSRoute", "TCPRoute"], carrier: "tls" },
  TCP: { kinds: ["TCPRoute"], carrier: "tcp" },
};

/** A listener with its defaults filled in, and what keeps it from being served. */
export interface ListenerState {
  readonly gateway: Gateway;
  readonly spec: Listener;
  /** Missing for a protocol that we do not speak. */
  readonly mode: Mode | undefined;
  /** Where the proxy listens for it. */
  readonly port: number;
  readonly hostname: string;
  /** The kinds of route that may attach. */
  readonly kinds: readonly string[];
  readonly kindFault: Fault | undefined;
  refusal: Fault | undefined;
  conflict: Fault | undefined;
}

/** The ports that the proxy has for Ingresses, which are reached from outside as 80 and 443. */
const WELL_KNOWN_PORTS: Record<number, ProxyListener["protocol"]> = { 80: "http", 443: "https" };

function modeOf({ protocol, tls }: Listener): Mode | undefined {
  if (protocol === "TLS") return tls?.mode === "Passthrough" ? "TLS passthrough" : "TLS termination";
  return protocol === "HTTP" || protocol === "HTTPS" || protocol === "TCP" ? protocol : undefined;
}

/** What we cannot do for a listener. The first that applies is reported. */
const unsupported: readonly ((listener: Listener, gateway: Gateway) => string | false | undefined)[] = [
  ({ hostname }) => hostname && !isHostname(hostname) && `${JSON.stringify(hostname)} is not a host name`,
  ({ protocol, hostname }) => protocol === "TCP" && hostname && "a TCP listener cannot have a hostname",
  ({ protocol, tls }) => (protocol === "HTTP" || protocol === "TCP") && tls && `${protocol} takes no tls`,
  ({ protocol, tls }) =>
    protocol === "HTTPS" && tls?.mode === "Passthrough" && "Passthrough needs the protocol TLS",
  ({ tls }) => Object.keys(tls?.options ?? {}).length > 0 && "tls.options are not supported; remove them",
  (listener, { spec }) => {
    const frontend = spec.tls?.frontend;
    const tls = frontend?.perPort?.find(({ port }) => port === listener.port)?.tls ?? frontend?.default;
    return endsTls(modeOf(listener)) && tls?.validation && "spec.tls.frontend is not supported";
  },
];

function refusalOf(listener: Listener, gateway: Gateway): Fault | undefined {
  if (!modeOf(listener)) {
    const message = `the protocol ${listener.protocol} is not supported; use HTTP, HTTPS, TLS or TCP`;
    return { reason: "UnsupportedProtocol", message };
  }
  const message = unsupported.map((check) => check(listener, gateway)).find(Boolean);
  return message ? { reason: "UnsupportedValue", message } : undefined;
}

/** Whether a mode needs certificates. */
export function endsTls(mode: Mode | undefined): boolean {
  return mode === "HTTPS" || mode === "TLS termination";
}

/** One listener, before it is held against the others. `fixed` are the ports for Ingresses. */
export function describeListener(
  spec: Listener,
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
    gateway,
    spec,
    mode,
    port: fixed.find(({ protocol }) => protocol === WELL_KNOWN_PORTS[spec.port])?.port ?? spec.port,
    hostname: spec.hostname ?? "",
    kinds: asked.length > 0 ? possible.filter((kind) => asked.includes(kind)) : possible,
    kindFault: invalid.length > 0 ? { reason: "InvalidRouteKinds", message } : undefined,
    refusal: refusalOf(spec, gateway),
    conflict: undefined,
  };
}

/** Whether a listener has its place on its port. */
export function isServed({ refusal, conflict }: ListenerState): boolean {
  return !refusal && !conflict;
}

/** The protocol of the proxy's port for a listener. */
export function carrierOf({ mode }: ListenerState): ProxyListener["protocol"] | undefined {
  return mode && MODES[mode].carrier;
}

function clash(listener: ListenerState, other: ListenerState): Fault | undefined {
  const isSibling = listener.gateway === other.gateway;
  const fault = (reason: string, what: string): Fault => ({
    reason,
    message: `the listener ${other.spec.name} of ${keyOf(other.gateway.metadata)} has this port for ${what}`,
  });
  if (carrierOf(listener) !== carrierOf(other)) return fault("ProtocolConflict", `${other.mode}`);
  // Plain HTTP has no certificate to choose, so Gateways can pool their routes.
  if (listener.hostname !== other.hostname || (listener.mode === "HTTP" && !isSibling)) return undefined;
  return fault("HostnameConflict", other.hostname || "every host");
}

/** Marks the listeners of one port that cannot be served together. They come with the oldest Gateway's first. */
export function markConflicts(listeners: readonly ListenerState[], fixed: ProxyListener | undefined): void {
  for (const listener of listeners) {
    if (!fixed || fixed.protocol === carrierOf(listener)) continue;
    const message = `the port ${listener.spec.port} serves ${fixed.protocol.toUpperCase()} for Ingresses`;
    listener.refusal ??= { reason: "PortUnavailable", message };
  }

  const candidates = listeners.filter(isServed);
  for (const [index, listener] of candidates.entries()) {
    // Within a Gateway the spec allows no winner. Between Gateways the older one keeps what it has.
    const rivals = candidates.filter((other, at) =>
      other.gateway === listener.gateway ? other !== listener : at < index && isServed(other),
    );
    listener.conflict = rivals.map((other) => clash(listener, other)).find(Boolean);
  }
}

/** The other listeners whose certificates a client may take for this one's, and reuse a connection to. */
export function overlapping(listener: ListenerState, siblings: readonly ListenerState[]): ListenerState[] {
  const hasCertificate = (each: ListenerState): boolean => endsTls(each.mode) && isServed(each);
  const { hostname, port } = listener;
  return (hasCertificate(listener) ? siblings : [])
    .filter((other) => other !== listener && other.port === port && hasCertificate(other))
    .filter((other) => includes(hostname, other.hostname) || includes(other.hostname, hostname));
}

/** Whether requests for a host are a listener's, and not those of a more specific one of its Gateway. */
export function owns(listener: ListenerState, host: string, siblings: readonly ListenerState[]): boolean {
  const isCloser = (other: ListenerState): boolean =>
    other.port === listener.port &&
    other.hostname !== listener.hostname &&
    includes(listener.hostname, other.hostname) &&
    includes(other.hostname, host);
  return includes(listener.hostname, host) && !siblings.some((other) => isServed(other) && isCloser(other));
}
