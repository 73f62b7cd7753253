import type {
  BackendRef,
  GRPCRouteMatch,
  HTTPRoute,
  HTTPRouteRule,
  RouteFilter,
} from "../../api/kubernetes/gateway-routes.js";
import { keyOf } from "../../api/object.js";
import type { Context, IngressHost } from "../keys/key.js";
import { type Backend, closedBackend, newBackend, respondingBackend } from "../model/backend.js";
import type { Policy } from "../model/policies.js";
import { type HostPattern, type HttpRoute, isChallenge, type Share } from "../model/routing.js";
import { fillRoute } from "../sources/ingress-host.js";
import { consultedBackend } from "../sources/service-backend.js";
import { type Destination, destinationOf, secure } from "./backends.js";
import { clientGuards } from "./client-validation.js";
import type { Fault } from "./conditions.js";
import { filtersOf } from "./filters.js";
import type { ListenerState } from "./listeners.js";
import { grpcMatch, httpMatch, type Match, UnsupportedRule } from "./matches.js";
import { affinityOf, retriesOf, timeoutOf } from "./rule-settings.js";
import { withPinnedBackends } from "./sessions.js";

/** A host pattern on a listener. */
export interface ListenerHost {
  readonly listener: ListenerState;
  readonly host: HostPattern;
}

/** A rule of an HTTPRoute or a GRPCRoute, as far as it could be understood. */
export interface RequestRuleState {
  readonly spec: HTTPRouteRule;
  readonly matches: readonly Match[];
  /** Why the rule is not served. Requests that match it get an error. */
  readonly refusal?: Fault;
}

/** The rules of a route. One without rules has one that matches everything and has no backends. */
export function requestRulesOf(route: HTTPRoute): RequestRuleState[] {
  const rules = route.spec.rules?.length ? route.spec.rules : [{}];
  return rules.map((spec: HTTPRouteRule, index) => {
    const matches: Match[] = [];
    // Read every match, even after one is refused: requests for the later matches must get the error too.
    const [refusal] = [
      ...(spec.matches?.length ? spec.matches : [{}]).map((match) =>
        refusalOf(index, () => {
          matches.push(route.kind === "GRPCRoute" ? grpcMatch(match as GRPCRouteMatch) : httpMatch(match));
        }),
      ),
      refusalOf(index, () => check(spec, matches)),
    ].filter((fault) => fault !== undefined);
    return { spec, matches, refusal };
  });
}

function refusalOf(index: number, read: () => void): Fault | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (!(error instanceof UnsupportedRule)) throw error;
    return { reason: error.reason, message: `spec.rules[${index}]: ${error.message}` };
  }
}

function check(rule: HTTPRouteRule, matches: readonly Match[]): void {
  timeoutOf(rule);
  retriesOf(rule);
  affinityOf(rule, "");
  for (const { path } of matches) {
    const where = { path, scheme: "http", port: 80, consult: () => undefined };
    for (const { filters = [] } of [{ filters: [] }, ...(rule.backendRefs ?? [])])
      filtersOf([...(rule.filters ?? []), ...filters], where);
  }
}

/** The filters of a rule and of its backends. */
export function allFiltersOf(rule: HTTPRouteRule): RouteFilter[] {
  return [rule, ...(rule.backendRefs ?? [])].flatMap(({ filters = [] }) => filters);
}

/** A fault for each filter that refers to an extension, of which we have none. */
export function unresolvedFilters({ spec }: RequestRuleState): Fault[] {
  return allFiltersOf(spec)
    .filter(({ type }) => type === "ExtensionRef")
    .map(({ extensionRef }) => ({
      reason: "InvalidKind",
      message: `the filter ${extensionRef?.kind} ${extensionRef?.name} is of no kind that is supported`,
    }));
}

/** The spec asks for UNAVAILABLE instead of 500 on a gRPC route. gRPC clients read 503 as UNAVAILABLE. */
function failing({ kind }: HTTPRoute): Backend {
  return kind === "GRPCRoute" ? closedBackend("http") : respondingBackend(500);
}

const answers = ({ type }: Policy): boolean => type === "redirect" || type === "respond";

/** The model's routes for one rule in one place. */
export function requestRoutes(
  owner: HTTPRoute,
  { spec, matches, refusal }: RequestRuleState,
  { listener, host }: ListenerHost,
  context: Context,
): HttpRoute[] {
  const { port, gateway } = listener;
  const isHttps = listener.mode === "HTTPS";
  const guards = clientGuards(listener, context);
  const ruleId = `${owner.kind} ${keyOf(owner.metadata)} ${spec.name ?? owner.spec.rules?.indexOf(spec)}`;
  const affinity = refusal ? undefined : affinityOf(spec, ruleId);
  const hostForKeys: IngressHost = {
    name: host,
    owner,
    httpPorts: isHttps ? [] : [port],
    httpsPorts: isHttps ? [port] : [],
    tls: undefined,
    listedForTls: false,
  };

  function backendTo(destination: Destination, route: HttpRoute, filters: Policy[]): Backend {
    // Apply the keys to a copy, so that they cannot change what the route matches.
    const draft = { ...route, conditions: [...route.conditions] };
    // An ACME solver's route skips the guards. Not so if it rewrites the path: it could then reach any path
    // of its backend.
    if (isChallenge(route.path) && filters.some(({ type }) => type === "rewrite"))
      draft.path = { type: "prefix", value: "/" };
    fillRoute(
      draft,
      { service: destination.service, port: destination.port, mode: "http", owner },
      hostForKeys,
      context,
    );
    const backend = draft.backends[0]?.backend ?? failing(owner);
    backend.policies.push(...guards, ...filters);
    backend.timeouts.response = timeoutOf(spec) ?? backend.timeouts.response;
    backend.retries = retriesOf(spec) ?? backend.retries;
    backend.affinity = affinity ?? backend.affinity;
    secure(backend, destination, gateway, context.view);
    if (owner.kind === "GRPCRoute") backend.protocol = "h2";
    return backend;
  }

  function consult(ref: BackendRef): Backend | undefined {
    const destination = destinationOf(owner, ref, context.view);
    if ("reason" in destination) return undefined;
    const target = { service: destination.service, port: destination.port, mode: "http", owner } as const;
    const backend = consultedBackend(target, context.view);
    secure(backend, destination, gateway, context.view);
    // Use one backend for each Gateway: their client certificates may differ, and Ingresses ignore the
    // policy.
    if (destination.tls) backend.variant += ` ${keyOf(gateway.metadata)}`;
    return backend;
  }

  function sharesOf(route: HttpRoute): Share[] {
    const where = { path: route.path, scheme: isHttps ? "https" : "http", port: listener.spec.port, consult };
    const common = filtersOf(spec.filters ?? [], where);
    if (common.some(answers))
      return [{ backend: { ...newBackend("_answer", owner), policies: [...guards, ...common] }, weight: 1 }];

    return (spec.backendRefs ?? []).map(({ filters = [], weight = 1, ...ref }) => {
      const destination = destinationOf(owner, ref, context.view);
      if ("reason" in destination) return { backend: failing(owner), weight };
      return { backend: backendTo(destination, route, [...common, ...filtersOf(filters, where)]), weight };
    });
  }

  return matches.flatMap(({ path, conditions }) => {
    const place = { port, host, owner, gateway };
    const route: HttpRoute = { ...place, path, conditions: [...conditions], rank: 0, backends: [] };
    const shares = refusal ? [] : sharesOf(route).filter(({ weight }) => weight > 0);
    route.backends = shares.length > 0 ? shares : [{ backend: failing(owner), weight: 1 }];
    return affinity ? withPinnedBackends(route) : [route];
  });
}
