import type { Kind } from "../../api/kind.js";
import type { BackendRef, HTTPRoute, Route, TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import { keyOf, refOf } from "../../api/object.js";
import type { Source, View } from "../inputs/source.js";
import { annotatedKeys, globalSettings } from "../keys/layers.js";
import { type Attachment, attachmentsOf } from "./attachment.js";
import { destinationOf } from "./backends.js";
import { intersection, patternsOf } from "./hostnames.js";
import { isServed, owns } from "./listeners.js";
import { entriesReport, type Reports } from "./reports.js";
import {
  allFiltersOf,
  type ListenerHost,
  type RequestRuleState,
  requestRoutes,
  requestRulesOf,
  unresolvedFilters,
} from "./request-rules.js";
import { routeReport } from "./route-status.js";
import { streamOf } from "./streams.js";

/** Every reference of a route to a backend or to a service that authenticates. */
export function backendRefsOf(route: Route): BackendRef[] {
  return ((route as HTTPRoute).spec?.rules ?? []).flatMap((rule) => [
    ...(rule.backendRefs ?? []),
    ...allFiltersOf(rule).flatMap(({ externalAuth }) => externalAuth?.backendRef ?? []),
  ]);
}

/** The rules of a route for requests. A route for connections has none. */
function rulesOf(route: Route): RequestRuleState[] {
  return route.kind === "HTTPRoute" || route.kind === "GRPCRoute" ? requestRulesOf(route as HTTPRoute) : [];
}

const isHopeless = (rules: readonly RequestRuleState[]): boolean =>
  rules.length > 0 && rules.every(({ refusal }) => refusal);

const refusedRoutes = new WeakMap<Route, boolean>();

/** Whether no rule of a route can be served, so that no parent accepts it. */
export function isRefused(route: Route): boolean {
  const refused = refusedRoutes.get(route) ?? isHopeless(rulesOf(route));
  refusedRoutes.set(route, refused);
  return refused;
}

function placesOf(route: Route, attachments: readonly Attachment[]): ListenerHost[] {
  const places = attachments.flatMap(({ parent, listeners }) =>
    listeners.filter(isServed).flatMap((listener) =>
      intersection(listener.hostname, route.spec.hostnames ?? [])
        .filter((name) => owns(listener, name, parent.siblings))
        .flatMap(patternsOf)
        .map((host) => ({ listener, host })),
    ),
  );
  return [...new Map(places.map((place) => [`${place.listener.port} ${place.host}`, place])).values()];
}

/** Warns that keys on a route have no effect, since one of them may have been meant to limit access. */
function warnOfKeys(route: Route, view: View): void {
  const names = [...annotatedKeys(route, view.options.annotationPrefixes).keys()];
  const message = `${names.join(", ")} has no effect on a route; annotate its Service`;
  if (names.length > 0) view.warn(route, "UnsupportedField", message);
}

/** The routes of one kind, with a part for each. */
export function routeSource(kind: Kind<Route>, reports: Reports): Source {
  return {
    name: kind.kind,
    parts: [{ kind, keysOf: ({ metadata }) => [keyOf(metadata)] }],

    build(key, view) {
      const route = view.get(kind, refOf(key));
      if (!route) return {};
      const attachments = attachmentsOf(route, view);
      if (attachments.length === 0)
        return { adopted: () => reports.file(kind, route, entriesReport("parents", [])) };

      warnOfKeys(route, view);
      const rules = rulesOf(route);
      const unresolved = [
        ...backendRefsOf(route)
          .map((ref) => destinationOf(route, ref, view))
          .filter((found) => "reason" in found),
        ...rules.flatMap(unresolvedFilters),
      ];
      // A Service's keys may close its backend. The route's status must report that.
      const warn: View["warn"] = (object, reason, message) => {
        if (reason === "RouteClosed") unresolved.push({ reason: "BackendRefused", message });
        view.warn(object, reason, message);
      };
      const context = { view: { ...view, warn }, settings: globalSettings(view) };

      const isStream = rules.length === 0;
      const places = isHopeless(rules) ? [] : placesOf(route, attachments);
      const routes = places.flatMap((place) =>
        rules.flatMap((rule) => requestRoutes(route as HTTPRoute, rule, place, context)),
      );
      const streams = isStream ? places.map((place) => streamOf(route as TLSRoute, place, context)) : [];

      const refusals = rules.flatMap(({ refusal }) => refusal ?? []);
      const report = routeReport(attachments, { refusals, isRefused: isHopeless(rules), unresolved });
      return { routes, streams, adopted: () => reports.file(kind, route, report) };
    },
  };
}
