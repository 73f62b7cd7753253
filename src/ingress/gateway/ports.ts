import { Gateway } from "../../api/kubernetes/gateway.js";
import { keyOf } from "../../api/object.js";
import type { Source, View } from "../inputs/source.js";
import { globalSettings } from "../keys/layers.js";
import { httpAddress, tcpAddress } from "../keys/topics/binds.js";
import { respondingBackend } from "../model/backend.js";
import { type Listener, newListener } from "../model/listener.js";
import { catchAll, type HttpRoute } from "../model/routing.js";
import { proxySettings, withListenerKeys } from "../sources/proxy-settings.js";
import { allowedNamespaces } from "./attachment.js";
import { tlsHostsOf } from "./certificates.js";
import { ourGateways } from "./gateways.js";
import { includes, patternsOf } from "./hostnames.js";
import { carrierOf, isServed, type ListenerState } from "./listeners.js";

/** After every route of a host, and after an Ingress's default backend. */
const LAST_RANK = 3;

function servedListeners(key: string, view: View): ListenerState[] {
  return view.shared(ourGateways).get(key)?.listeners.filter(isServed) ?? [];
}

/** Passthrough goes through HTTPS's frontend where its port has one. Alone, it closes for an unknown name. */
function protocolFor(listener: ListenerState, view: View): Listener["protocol"] {
  const { mode, port } = listener;
  if (mode !== "TLS passthrough") return carrierOf(listener) ?? "tcp";
  const hasHttps =
    view.shared(proxySettings).listeners.some((fixed) => fixed.port === port) ||
    [...view.shared(ourGateways).values()].some(({ listeners }) =>
      listeners.some((other) => other.port === port && other.mode === "HTTPS" && isServed(other)),
    );
  return hasHttps ? "https" : "tcp";
}

function proxyListener(listener: ListenerState, view: View): Listener {
  const settings = globalSettings(view);
  const protocol = protocolFor(listener, view);
  const address = settings.get(protocol === "http" || protocol === "https" ? httpAddress : tcpAddress);
  return withListenerKeys(newListener(protocol, address ?? "", listener.port, listener.gateway), {
    view,
    settings,
  });
}

/** Keeps a request that matches no route of its listener from the routes of a less specific one. */
function isolation(listener: ListenerState, siblings: readonly ListenerState[]): HttpRoute[] {
  const { port, hostname, gateway } = listener;
  const isWider = (other: ListenerState): boolean =>
    other !== listener && other.port === port && includes(other.hostname, hostname);
  if (!listener.mode?.startsWith("HTTP") || !siblings.some(isWider)) return [];
  return patternsOf(hostname).map((host) =>
    catchAll({ port, host, owner: gateway, gateway }, respondingBackend(404), LAST_RANK),
  );
}

const byKey = { kind: Gateway, keysOf: ({ metadata }: Gateway) => [keyOf(metadata)] };

/** The ports that each Gateway opens. It reads no Secret, since a change to it has the frame chosen anew. */
export const portSource: Source = {
  name: "gateway ports",
  parts: [byKey],

  build(key, view) {
    const listeners = servedListeners(key, view);
    const distinct = new Map(listeners.map((listener) => [`${listener.port} ${listener.mode}`, listener]));
    return {
      listeners: [...distinct.values()].map((listener) => proxyListener(listener, view)),
      routes: listeners.flatMap((listener) => isolation(listener, listeners)),
    };
  },
};

/** The hosts that each Gateway's listeners close to the Ingresses of other namespaces. */
export const claimSource: Source = {
  name: "gateway hosts",
  parts: [byKey],

  build(key, view) {
    const claims = servedListeners(key, view).flatMap((listener) => {
      const { port, gateway, hostname } = listener;
      const allowed = allowedNamespaces(listener, view);
      return patternsOf(hostname).map((host) => ({ port, host, owner: gateway, gateway, allowed }));
    });
    return { claims };
  },
};

/** The certificates of each Gateway. */
export const certificateSource: Source = {
  name: "gateway certificates",
  parts: [byKey],

  build(key, view) {
    const listeners = servedListeners(key, view);
    return { tlsHosts: listeners.flatMap((listener) => tlsHostsOf(listener, listeners, view)) };
  },
};
