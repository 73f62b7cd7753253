import { keyOf } from "../../api/object.js";
import type { Listener as ProxyListener } from "../model/listener.js";
import { isGatewayPort, type SourceOptions } from "../options.js";
import type { Fault } from "./conditions.js";
import { carrierOf, isServed, type ListenerState } from "./listeners.js";

/**
 * Whether a listener verifies client certificates for hosts that it does not name exactly. It cannot share
 * its port: anyone else with a host on that port could make the handshake for one of those hosts use other
 * CAs.
 */
function needsWholePort({ validation, hostname }: ListenerState): boolean {
  return validation !== undefined && (hostname === "" || hostname.startsWith("*"));
}

/** Refuses a listener on the proxy's shared address if its port is already used for something else. */
export function markUnavailable(
  listeners: readonly ListenerState[],
  fixed: readonly ProxyListener[],
  options: SourceOptions,
): void {
  function problemOf(listener: ListenerState): string | false | undefined {
    const taken = fixed.find(({ port }) => port === listener.port);
    if (!taken) return isGatewayPort(listener.port, options) && "lies in --gateway-port-range";
    if (taken.protocol !== carrierOf(listener)) return `serves ${taken.protocol.toUpperCase()} for Ingresses`;
    return (
      needsWholePort(listener) &&
      "is shared with Ingresses, so spec.tls.frontend needs a whole hostname there, or --gateway-services"
    );
  }

  for (const listener of listeners) {
    const problem = problemOf(listener);
    if (problem)
      listener.refusal ??= {
        reason: "PortUnavailable",
        message: `the port ${listener.spec.port} ${problem}`,
      };
  }
}

function clash(listener: ListenerState, other: ListenerState): Fault | undefined {
  const isSibling = listener.gateway === other.gateway;
  const fault = (reason: string, what: string): Fault => ({
    reason,
    message: `the listener ${other.spec.name} of ${keyOf(other.holder.metadata)} has this port for ${what}`,
  });
  if (carrierOf(listener) !== carrierOf(other)) return fault("ProtocolConflict", `${other.mode}`);
  if (!isSibling && (needsWholePort(listener) || needsWholePort(other)))
    return fault("ProtocolConflict", "other client certificates");
  // Plain HTTP has no certificate to choose, so Gateways can pool their routes.
  if (listener.hostname !== other.hostname || (listener.mode === "HTTP" && !isSibling)) return undefined;
  return fault("HostnameConflict", other.hostname || "every host");
}

/** Marks each of `listeners` that clashes with one of `rivals`. */
function markClashes(listeners: readonly ListenerState[], rivals: readonly ListenerState[]): void {
  for (const listener of listeners) {
    const rival = rivals.find(
      (other) => other !== listener && other.port === listener.port && clash(listener, other),
    );
    if (!rival) continue;
    listener.conflict = clash(listener, rival);
    // The conformance suite expects no kinds where one port mixes the modes of TLS.
    const areTls = listener.spec.protocol === "TLS" && rival.spec.protocol === "TLS";
    if (areTls && listener.mode !== rival.mode) listener.kinds = [];
  }
}

/**
 * Marks the listeners of one address that cannot be served together. Pass them sorted by their object's
 * precedence.
 */
export function markConflicts(listeners: readonly ListenerState[]): void {
  const winners: ListenerState[] = [];
  for (const holder of new Set(listeners.map((listener) => listener.holder))) {
    const own = listeners.filter((listener) => listener.holder === holder);
    // Between objects, the one with precedence wins. Within one object, the spec rejects all conflicting
    // listeners.
    markClashes(own.filter(isServed), winners);
    markClashes(own.filter(isServed), own.filter(isServed));
    winners.push(...own.filter(isServed));
  }
}
