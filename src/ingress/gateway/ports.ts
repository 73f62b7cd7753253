import type { Source, View } from "../inputs/source.js";
import { globalSettings } from "../keys/layers.js";
import { httpAddress, tcpAddress } from "../keys/topics/binds.js";
import { respondingBackend } from "../model/backend.js";
import { type Listener, newListener } from "../model/listener.js";
import { catchAll, type HttpRoute } from "../model/routing.js";
import { proxySettings, withListenerKeys } from "../sources/proxy-settings.js";
import { tlsHostsOf } from "./certificates.js";
import { clientGuards, hasInsecureFallback } from "./client-validation.js";
import { ourParents, parentParts } from "./gateways.js";
import { includes, patternsOf } from "./hostnames.js";
import { carrierOf, isServed, type ListenerState } from "./listeners.js";
import { allowedNamespaces } from "./namespaces.js";

/** After every route of a host, and after an Ingress's default backend. */
const LAST_RANK = 3;

/** The served listeners of a Gateway or ListenerSet (`own`), and those of the whole Gateway (`siblings`). */
function servedListeners(id: string, view: View): { own: ListenerState[]; siblings: ListenerState[] } {
  const { listeners = [], siblings = [] } = view.shared(ourParents).get(id) ?? {};
  return { own: listeners.filter(isServed), siblings: siblings.filter(isServed) };
}

function servedOn(port: number, view: View): ListenerState[] {
  const all = [...view.shared(ourParents).values()].flatMap(({ listeners }) => listeners);
  return all.filter((listener) => listener.port === port && isServed(listener));
}

/**
 * A passthrough listener shares the HTTPS frontend if its port has one. Otherwise it gets a TCP frontend,
 * which closes connections for unknown names.
 */
function protocolFor(listener: ListenerState, view: View): Listener["protocol"] {
  const { mode, port } = listener;
  if (mode !== "TLS passthrough") return carrierOf(listener) ?? "tcp";
  const hasHttps =
    view.shared(proxySettings).listeners.some((fixed) => fixed.port === port) ||
    servedOn(port, view).some((other) => other.mode === "HTTPS");
  return hasHttps ? "https" : "tcp";
}

function proxyListener(listener: ListenerState, view: View): Listener {
  const settings = globalSettings(view);
  const protocol = protocolFor(listener, view);
  const address = settings.get(protocol === "http" || protocol === "https" ? httpAddress : tcpAddress);
  const made = newListener(protocol, address ?? "", listener.port, listener.gateway);
  made.routesJudgeCertificates =
    protocol === "https" && servedOn(listener.port, view).some(hasInsecureFallback);
  return withListenerKeys(made, { view, settings });
}

/**
 * Stops a request that matches no route of its listener from reaching the routes of a less specific listener.
 * If the listener verifies client certificates, the request reaches no other routes at all, since those may
 * trust other CAs.
 */
function isolation(listener: ListenerState, siblings: readonly ListenerState[], view: View): HttpRoute[] {
  const { port, hostname, holder, gateway, validation } = listener;
  const isWider = (other: ListenerState): boolean =>
    other !== listener && other.port === port && includes(other.hostname, hostname);
  if (!listener.mode?.startsWith("HTTP") || !(validation || siblings.some(isWider))) return [];
  const backend = respondingBackend(404);
  backend.policies.push(...clientGuards(listener, { view, settings: globalSettings(view) }));
  return patternsOf(hostname).map((host) =>
    catchAll({ port, host, owner: holder, gateway }, backend, LAST_RANK),
  );
}

/**
 * The ports that each parent opens. It reads no Secret: every rebuild of it makes the proxy choose its frame
 * again.
 */
export const portSource: Source = {
  name: "gateway ports",
  parts: parentParts,

  build(id, view) {
    const { own, siblings } = servedListeners(id, view);
    const distinct = new Map(own.map((listener) => [`${listener.port} ${listener.mode}`, listener]));
    return {
      listeners: [...distinct.values()].map((listener) => proxyListener(listener, view)),
      routes: own.flatMap((listener) => isolation(listener, siblings, view)),
    };
  },
};

/** The hosts that each parent's listeners close to the Ingresses of other namespaces. */
export const claimSource: Source = {
  name: "gateway hosts",
  parts: parentParts,

  build(id, view) {
    const claims = servedListeners(id, view).own.flatMap(({ port, holder, gateway, hostname, spec }) => {
      const allowed = allowedNamespaces(spec.allowedRoutes?.namespaces, holder, view);
      return patternsOf(hostname).map((host) => ({ port, host, owner: holder, gateway, allowed }));
    });
    return { claims };
  },
};

/** The certificates of each parent. */
export const certificateSource: Source = {
  name: "gateway certificates",
  parts: parentParts,

  build(id, view) {
    const { own, siblings } = servedListeners(id, view);
    return { tlsHosts: own.flatMap((listener) => tlsHostsOf(listener, siblings, view)) };
  },
};
