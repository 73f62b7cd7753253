import { BackendTLSPolicy, GATEWAY_GROUP } from "../../api/kubernetes/gateway.js";
import type { Route } from "../../api/kubernetes/gateway-routes.js";
import { Service } from "../../api/kubernetes/services.js";
import { keyOf, refOf } from "../../api/object.js";
import type { ObjectIndex, Source, View } from "../inputs/source.js";
import { attachmentsOf, ROUTE_KINDS } from "./attachment.js";
import { describePolicy, type PolicyTarget, policyOn, targetsOf } from "./backend-tls.js";
import { type Fault, unless } from "./conditions.js";
import { type Entry, entriesReport, type Reports } from "./reports.js";
import { backendRefsOf } from "./routes.js";

const routesByService = ROUTE_KINDS.map(
  (kind): ObjectIndex<Route> => ({
    kind,
    keysOf: (route) =>
      backendRefsOf(route).map(({ name, namespace = route.metadata.namespace }) =>
        keyOf({ name, namespace }),
      ),
  }),
);

/** The keys of our Gateways that have a route to a Service. */
function gatewaysOf(target: PolicyTarget, view: View): string[] {
  return routesByService
    .flatMap((lookup) => view.find(lookup, keyOf(target)))
    .flatMap((route) => attachmentsOf(route, view))
    .filter(({ fault }) => !fault)
    .map(({ parent }) => keyOf(parent.gateway.metadata));
}

function targetFault(policy: BackendTLSPolicy, target: PolicyTarget, view: View): Fault | undefined {
  const { name, sectionName } = target;
  const service = view.get(Service, target);
  if (!service || (sectionName && !service.spec?.ports?.some((port) => port.name === sectionName))) {
    const lack = service ? `has no port named ${sectionName}` : "does not exist";
    return { reason: "TargetNotFound", message: `the Service ${name} ${lack}` };
  }
  const winner = policyOn(target, view)?.metadata.name;
  if (winner === policy.metadata.name) return undefined;
  return {
    reason: "Conflicted",
    message: `the older BackendTLSPolicy ${winner} holds for the Service ${name}`,
  };
}

function entriesOf(policy: BackendTLSPolicy, view: View): Entry[] {
  const targets = targetsOf(policy).map((target) => ({ target, gateways: gatewaysOf(target, view) }));
  const ancestors = [...new Set(targets.flatMap(({ gateways }) => gateways))].sort();

  return ancestors.map((key) => {
    const { refusal, unresolved } = describePolicy(policy, view);
    const faults = targets
      .filter(({ gateways }) => gateways.includes(key))
      .map(({ target }) => targetFault(policy, target, view));
    return {
      ref: { group: GATEWAY_GROUP, kind: "Gateway", ...refOf(key) },
      conditions: [unless("Accepted", [...faults, refusal]), unless("ResolvedRefs", unresolved)],
    };
  });
}

/** Reports on each BackendTLSPolicy, for every Gateway that it affects. */
export function policyStatusSource(reports: Reports): Source {
  return {
    name: "policy status",
    parts: [{ kind: BackendTLSPolicy, keysOf: ({ metadata }) => [keyOf(metadata)] }],

    build(key, view) {
      const policy = view.get(BackendTLSPolicy, refOf(key));
      if (!policy) return {};
      const report = entriesReport("ancestors", entriesOf(policy, view));
      return { adopted: () => reports.file(BackendTLSPolicy, policy, report) };
    },
  };
}
