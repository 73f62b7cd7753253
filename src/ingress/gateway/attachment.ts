import type { Kind } from "../../api/kind.js";
import { allowsNamespace, GATEWAY_GROUP, type ParentRef } from "../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, type Route, TCPRoute, TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import type { View } from "../inputs/source.js";
import type { Fault } from "./conditions.js";
import { ourParents, type Parent, parentId } from "./gateways.js";
import { intersection, isHostname } from "./hostnames.js";
import type { ListenerState } from "./listeners.js";
import { labelsIn } from "./namespaces.js";

/** The kinds of route that are served. */
export const ROUTE_KINDS: readonly Kind<Route>[] = [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute];

/** The result of attaching a route to one of our Gateways or ListenerSets. */
export interface Attachment {
  /** The reference to the parent, with the CRDs' defaults filled in. */
  readonly ref: ParentRef;
  readonly parent: Parent;
  /** The listeners that accept the route. The list is empty if, and only if, there is a fault. */
  readonly listeners: readonly ListenerState[];
  readonly fault?: Fault;
}

/** The `parentId` of the object that a reference names, if that object belongs to the Gateway API. */
export function parentKey({ metadata }: Route, ref: ParentRef): string | undefined {
  const { group = GATEWAY_GROUP, kind = "Gateway", namespace = metadata.namespace, name } = ref;
  return group === GATEWAY_GROUP ? parentId(kind, { namespace, name }) : undefined;
}

function attach(route: Route, ref: ParentRef, parent: Parent, view: View): Attachment {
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
    ({ kinds, spec, holder }) =>
      kinds.includes(route.kind) &&
      allowsNamespace(spec.allowedRoutes?.namespaces, holder, namespace, labelsIn(view)),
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

/** One attachment for each reference of a route to a parent of ours. */
export function attachmentsOf(route: Route, view: View): Attachment[] {
  const parents = view.shared(ourParents);
  return (route.spec?.parentRefs ?? []).flatMap((ref) => {
    const parent = parents.get(parentKey(route, ref) ?? "");
    return parent ? [attach(route, { group: GATEWAY_GROUP, kind: "Gateway", ...ref }, parent, view)] : [];
  });
}
