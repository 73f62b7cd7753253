import type { GRPCRouteMatch, HTTPRoute, HTTPRouteRule } from "../../api/kubernetes/gateway-routes.js";
import type { Context, Host } from "../keys/key.js";
import { type Backend, closedBackend, newBackend, respondingBackend } from "../model/backend.js";
import type { Policy } from "../model/policies.js";
import { type HostPattern, type HttpRoute, isChallenge, type Share } from "../model/routing.js";
import { fillRoute } from "../sources/ingress-host.js";
import { type Destination, destinationOf, tlsTo } from "./backends.js";
import type { Fault } from "./conditions.js";
import { filtersOf, timeoutOf } from "./filters.js";
import type { ListenerState } from "./listeners.js";
import { grpcMatch, httpMatch, type Match, UnsupportedRule } from "./matches.js";

/** A host pattern on a listener. */
export interface Place {
  readonly listener: ListenerState;
  readonly host: HostPattern;
}

/** A rule of an HTTPRoute or a GRPCRoute, as far as it could be understood. */
export interface RequestRuleState {
  readonly spec: HTTPRouteRule;
  readonly matches: readonly Match[];
  /** Why it is not served. What its matches take is answered with an error. */
  readonly refusal?: Fault;
}

/** The rules of a route. One without rules has one that matches everything and has no backends. */
export function requestRulesOf(route: HTTPRoute): RequestRuleState[] {
  const rules = route.spec.rules?.length ? route.spec.rules : [{}];
  return rules.map((spec: HTTPRouteRule, index) => {
    const matches: Match[] = [];
    // A match that is refused must not keep those after it from being closed.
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
  for (const field of ["retry", "sessionPersistence"] as const) {
    if (rule[field]) throw new UnsupportedRule(`${field} is not supported`);
  }
  timeoutOf(rule);
  for (const { path } of matches) {
    for (const { filters = [] } of [{ filters: [] }, ...(rule.backendRefs ?? [])])
      filtersOf([...(rule.filters ?? []), ...filters], { path, scheme: "http", port: 80 });
  }
}

/** A fault for each filter that refers to an extension, of which we have none. */
export function unresolvedFilters({ spec }: RequestRuleState): Fault[] {
  return [spec, ...(spec.backendRefs ?? [])]
    .flatMap(({ filters = [] }) => filters.filter(({ type }) => type === "ExtensionRef"))
    .map(({ extensionRef }) => ({
      reason: "InvalidKind",
      message: `the filter ${extensionRef?.kind} ${extensionRef?.name} is of no kind that is supported`,
    }));
}

/** A gRPC client takes 503 for UNAVAILABLE, which the spec asks for in the place of 500. */
function failing({ kind }: HTTPRoute): Backend {
  return kind === "GRPCRoute" ? closedBackend("http") : respondingBackend(500);
}

const answers = ({ type }: Policy): boolean => type === "redirect" || type === "respond";

/** The model's routes for one rule in one place. */
export function requestRoutes(
  owner: HTTPRoute,
  { spec, matches, refusal }: RequestRuleState,
  { listener, host }: Place,
  context: Context,
): HttpRoute[] {
  const { port, gateway } = listener;
  const secure = listener.mode === "HTTPS";
  const hostForKeys: Host = {
    name: host,
    owner,
    httpPorts: secure ? [] : [port],
    httpsPorts: secure ? [port] : [],
    tls: undefined,
    listedForTls: false,
  };

  function backendTo(destination: Destination, route: HttpRoute, filters: Policy[]): Backend {
    // The keys act on a copy, so that none of them changes what the route matches.
    const draft = { ...route, conditions: [...route.conditions] };
    // A solver's route is spared the guards, but one that rewrites may reach any path of its backend.
    if (isChallenge(route.path) && filters.some(({ type }) => type === "rewrite"))
      draft.path = { type: "prefix", value: "/" };
    fillRoute(
      draft,
      { service: destination.service, port: destination.port, mode: "http", owner },
      hostForKeys,
      context,
    );
    const backend = draft.backends[0]?.backend ?? failing(owner);
    backend.policies.push(...filters);
    backend.timeouts.response = timeoutOf(spec) ?? backend.timeouts.response;
    const tls = tlsTo(destination, gateway, context.view);
    if (tls) backend.tls = { parameters: backend.tls?.parameters, ...tls };
    if (owner.kind === "GRPCRoute") backend.protocol = "h2";
    return backend;
  }

  function sharesOf(route: HttpRoute): Share[] {
    const where = { path: route.path, scheme: secure ? "https" : "http", port: listener.spec.port };
    const common = filtersOf(spec.filters ?? [], where);
    if (common.some(answers))
      return [{ backend: { ...newBackend("_answer", owner), policies: common }, weight: 1 }];

    return (spec.backendRefs ?? []).map(({ filters = [], weight = 1, ...ref }) => {
      const destination = destinationOf(owner, ref, context.view);
      if ("reason" in destination) return { backend: failing(owner), weight };
      return { backend: backendTo(destination, route, [...common, ...filtersOf(filters, where)]), weight };
    });
  }

  return matches.map(({ path, conditions }) => {
    const route: HttpRoute = {
      port,
      host,
      owner,
      gateway,
      path,
      conditions: [...conditions],
      rank: 0,
      backends: [],
    };
    const shares = refusal ? [] : sharesOf(route).filter(({ weight }) => weight > 0);
    return { ...route, backends: shares.length > 0 ? shares : [{ backend: failing(owner), weight: 1 }] };
  });
}
