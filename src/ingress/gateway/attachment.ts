import type { Kind } from "../../api/kind.js";
import { Namespace } from "../../api/kubernetes/core.js";
import { GATEWAY_GROUP, type ParentRef } from "../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, type Route, TCPRoute, TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import { matchesLabels } from "../../api/label-selector.js";
import { keyOf } from "../../api/object.js";
import type { Lookup, View } from "../inputs/source.js";
import type { Fault } from "./conditions.js";
import { type GatewayState, ourGateways } from "./gateways.js";
import { intersection, isHostname } from "./hostnames.js";
import type { ListenerState } from "./listeners.js";

/** The kinds of route that are served. */
export const ROUTE_KINDS: readonly Kind<Route>[] = [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute];

/** How a route fares with one parent that is ours. */
export interface Attachment {
  /** With the defaults that the CRDs give it. */
  readonly ref: ParentRef;
  readonly parent: GatewayState;
  /** Empty exactly if there is a fault. */
  readonly listeners: readonly ListenerState[];
  readonly fault?: Fault;
}

/** The key of the Gateway that a reference names, if it names one. */
export function parentKey({ metadata }: Route, ref: ParentRef): string | undefined {
  const { group = GATEWAY_GROUP, kind = "Gateway", namespace = metadata.namespace, name } = ref;
  return group === GATEWAY_GROUP && kind === "Gateway" ? keyOf({ namespace, name }) : undefined;
}

function allowsNamespace({ spec, gateway }: ListenerState, name: string, view: View): boolean {
  const { from = "Same", selector } = spec.allowedRoutes?.namespaces ?? {};
  if (from === "Same") return name === gateway.metadata.namespace;
  if (from !== "Selector" || !selector) return from === "All";
  // A folder's namespaces need no declaring, and have the label that the API server would give them.
  const labels = { ...view.get(Namespace, { name })?.metadata.labels, "kubernetes.io/metadata.name": name };
  return matchesLabels(selector, labels);
}

const allNamespaces: Lookup<Namespace> = { kind: Namespace, keysOf: () => ["all"] };

/** The namespaces whose routes a listener takes. */
export function allowedNamespaces(listener: ListenerState, view: View): "all" | string[] {
  const { from = "Same", selector } = listener.spec.allowedRoutes?.namespaces ?? {};
  if (from === "All") return "all";
  const declared =
    from === "Selector" ? view.find(allNamespaces, "all").map(({ metadata }) => metadata.name) : [];
  // In a folder, a selector may name a namespace that is not declared.
  const named = [
    ...Object.values(selector?.matchLabels ?? {}),
    ...(selector?.matchExpressions ?? []).flatMap(({ values = [] }) => values),
  ];
  const candidates = new Set([listener.gateway.metadata.namespace ?? "", ...declared, ...named]);
  return [...candidates].filter((name) => allowsNamespace(listener, name, view)).sort();
}

function attach(route: Route, ref: ParentRef, parent: GatewayState, view: View): Attachment {
  const { namespace = "" } = route.metadata;
  const { hostnames = [] } = route.spec;
  const refused = (reason: string, message: string): Attachment => ({
    ref,
    parent,
    listeners: [],
    fault: { reason, message },
  });

  const named = parent.listeners.filter(
    ({ spec }) => (ref.sectionName ?? spec.name) === spec.name && (ref.port ?? spec.port) === spec.port,
  );
  if (named.length === 0) return refused("NoMatchingParent", "no listener has this sectionName and port");

  const allowing = named.filter(
    (listener) => listener.kinds.includes(route.kind) && allowsNamespace(listener, namespace, view),
  );
  if (allowing.length === 0) {
    const message = `no listener takes ${route.kind}s from ${namespace}; see its protocol and allowedRoutes`;
    return refused("NotAllowedByListeners", message);
  }

  const malformed = hostnames.find((name) => !isHostname(name));
  if (malformed !== undefined)
    return refused("UnsupportedValue", `${JSON.stringify(malformed)} is not a host name`);

  const listeners = allowing.filter(({ hostname }) => intersection(hostname, hostnames).length > 0);
  if (listeners.length === 0)
    return refused("NoMatchingListenerHostname", `no listener is for ${hostnames.join(" or ")}`);
  return { ref, parent, listeners };
}

/** One attachment for each reference of a route to a Gateway of ours. */
export function attachmentsOf(route: Route, view: View): Attachment[] {
  const gateways = view.shared(ourGateways);
  return (route.spec?.parentRefs ?? []).flatMap((ref) => {
    const parent = gateways.get(parentKey(route, ref) ?? "");
    return parent ? [attach(route, { group: GATEWAY_GROUP, kind: "Gateway", ...ref }, parent, view)] : [];
  });
}
