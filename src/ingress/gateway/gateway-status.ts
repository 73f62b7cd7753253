import type { Condition } from "../../api/condition.js";
import { GATEWAY_GROUP, Gateway } from "../../api/kubernetes/gateway.js";
import type { Route } from "../../api/kubernetes/gateway-routes.js";
import { keyOf, refOf } from "../../api/object.js";
import type { Lookup, Source, View } from "../inputs/source.js";
import type { Omission } from "../model/routing.js";
import { attachmentsOf, parentKey, ROUTE_KINDS } from "./attachment.js";
import { clientCertificate, listenerCertificates } from "./certificates.js";
import { type Fault, messageOf, stamped, unless } from "./conditions.js";
import { type GatewayState, ourGateways } from "./gateways.js";
import { carrierOf, endsTls, type ListenerState, overlapping, owns } from "./listeners.js";
import type { Moment, Report, Reports } from "./reports.js";
import { isRefused } from "./routes.js";

/** The CRD's limit. */
const MOST_ADDRESSES = 16;

/** What a build has found out about a listener. */
interface Findings {
  readonly listener: ListenerState;
  readonly attachedRoutes: number;
  readonly unresolved: readonly (Fault | undefined)[];
  readonly lacksCertificate: boolean;
  /** Which of its names an older object has. */
  readonly note?: string;
}

const routesByParent = ROUTE_KINDS.map(
  (kind): Lookup<Route> => ({
    kind,
    keysOf: (route) => (route.spec?.parentRefs ?? []).flatMap((ref) => parentKey(route, ref) ?? []),
  }),
);

function examine({ gateway, listeners }: GatewayState, view: View): Findings[] {
  const counts = new Map<ListenerState, number>();
  for (const route of routesByParent.flatMap((lookup) => view.find(lookup, keyOf(gateway.metadata)))) {
    const attached = isRefused(route) ? [] : attachmentsOf(route, view).flatMap((each) => each.listeners);
    for (const listener of new Set(attached)) counts.set(listener, (counts.get(listener) ?? 0) + 1);
  }

  return listeners.map((listener) => {
    const { pairs, faults } = listenerCertificates(listener, view);
    return {
      listener,
      attachedRoutes: counts.get(listener) ?? 0,
      unresolved: [...faults, listener.kindFault],
      lacksCertificate: endsTls(listener.mode) && pairs.length === 0,
    };
  });
}

/** Adds what the proxy has left out of a listener's certificates. */
function withOmissions(
  found: Findings,
  siblings: readonly ListenerState[],
  omissions: readonly Omission[],
): Findings {
  const { listener } = found;
  const own = omissions.filter(
    ({ port, host }) => port === listener.port && owns(listener, host.replace("**", "*"), siblings),
  );
  const refused = own
    .filter(({ cause }) => cause === "refused")
    .map(({ message }) => ({ reason: "InvalidCertificateRef", message }));
  const note = messageOf(own.filter(({ cause }) => cause === "taken"));
  return { ...found, unresolved: [...found.unresolved, ...refused], note };
}

/** Why the proxy does not listen for a listener that is in order itself. */
function portProblem(listener: ListenerState, { open, refused }: Moment["ports"]): string | undefined {
  const protocol = open.get(listener.port);
  if (!protocol) return refused.get(listener.port);
  const fits =
    protocol === carrierOf(listener) || (protocol === "tcp" && listener.mode === "TLS passthrough");
  return fits
    ? undefined
    : `the port ${listener.spec.port} serves ${protocol.toUpperCase()} for an older object`;
}

function obstacleTo(listener: ListenerState, ports: Moment["ports"]): Fault | undefined {
  const message = portProblem(listener, ports);
  return (
    listener.refusal ?? listener.conflict ?? (message ? { reason: "PortUnavailable", message } : undefined)
  );
}

/** The spec forbids writing this condition when it is false. */
function overlap(listener: ListenerState, siblings: readonly ListenerState[]): Condition[] {
  const names = overlapping(listener, siblings).map(({ spec }) => spec.name);
  if (names.length === 0) return [];
  const message = `its host names overlap with those of ${names.join(", ")}, so a client may reuse one connection for both`;
  return [{ type: "OverlappingTLSConfig", status: "True", reason: "OverlappingHostnames", message }];
}

function listenerConditions(
  { listener, unresolved, lacksCertificate, note }: Findings,
  siblings: readonly ListenerState[],
  ports: Moment["ports"],
): Condition[] {
  const { conflict, port } = listener;
  const obstacle = obstacleTo(listener, ports);
  const invalid =
    obstacle?.message ?? (lacksCertificate ? "it has no certificate that can be used" : undefined);
  const pending = ports.open.has(port)
    ? undefined
    : { reason: "Pending", message: "its port is not open yet" };
  return [
    unless("Accepted", [obstacle]),
    unless("Programmed", [invalid ? { reason: "Invalid", message: invalid } : pending], note),
    unless("ResolvedRefs", unresolved),
    {
      type: "Conflicted",
      status: conflict ? "True" : "False",
      reason: "NoConflicts",
      message: "",
      ...conflict,
    },
    ...overlap(listener, siblings),
  ];
}

/** Fields that ask for something more than the listeners, which are served all the same. */
function notesOn({ spec }: Gateway): string[] {
  const takesSets = (spec.allowedListeners?.namespaces?.from ?? "None") !== "None";
  return [
    ...(takesSets ? ["spec.allowedListeners is not supported, so no ListenerSet is served"] : []),
    ...(spec.defaultScope === "All" ? ["spec.defaultScope is not supported, so routes need parentRefs"] : []),
  ];
}

function acceptance({ gateway, refusal, listeners }: GatewayState, ports: Moment["ports"]): Condition {
  const problems = listeners.flatMap((listener) => {
    const obstacle = obstacleTo(listener, ports);
    return obstacle ? [`the listener ${listener.spec.name} is not served: ${obstacle.message}`] : [];
  });
  const message = [...problems, ...notesOn(gateway)].join("; ");
  if (refusal || problems.length === 0) return unless("Accepted", [refusal], message);
  const status = problems.length < listeners.length ? "True" : "False";
  return { type: "Accepted", status, reason: "ListenersNotValid", message };
}

function addressFault({ spec }: Gateway, published: readonly string[]): Fault | undefined {
  if (published.length === 0) {
    const message = "the proxy has no address yet; see --publish-service and --publish-address";
    return { reason: "AddressNotAssigned", message };
  }
  const other = spec.addresses?.find(({ value }) => value && !published.includes(value));
  const message = `${other?.value} is not an address of the proxy, which has ${published.join(", ")}`;
  return other && { reason: "AddressNotUsable", message };
}

function gatewayReport(
  state: GatewayState,
  findings: readonly Findings[],
  clientFaults: readonly Fault[],
): Report<Gateway> {
  return (gateway: Gateway, moment: Moment) => {
    const { ports } = moment;
    if (!moment.addresses) return undefined;
    const addresses = moment.addresses.map(({ ip, hostname = "" }) =>
      ip ? { type: "IPAddress", value: ip } : { type: "Hostname", value: hostname },
    );

    const settled = findings.map((found) => withOmissions(found, state.listeners, moment.omissions));
    const listeners = settled.map((found) => {
      const { spec, kinds } = found.listener;
      const before = gateway.status?.listeners?.find(({ name }) => name === spec.name);
      return {
        name: spec.name,
        attachedRoutes: found.attachedRoutes,
        supportedKinds: kinds.map((kind) => ({ group: GATEWAY_GROUP, kind })),
        conditions: stamped(before?.conditions, listenerConditions(found, state.listeners, ports), moment),
      };
    });

    const accepted = acceptance(state, ports);
    const programmed = listeners.flatMap(({ conditions }) =>
      conditions.filter(({ type }) => type === "Programmed"),
    );
    const isPending = programmed.some(({ reason }) => reason === "Pending");
    const isIdle = isPending || !programmed.some(({ status }) => status === "True");
    const idle = {
      reason: isPending ? "Pending" : "Invalid",
      message: "see the conditions of its listeners",
    };
    const unresolved = settled
      .filter((found) => found.unresolved.some(Boolean))
      .map(({ listener }) => ({
        reason: "ListenersNotResolved",
        message: `the listener ${listener.spec.name} has a reference that cannot be used`,
      }));

    const published = addresses.map(({ value }) => value);
    const conditions = [
      accepted,
      unless("Programmed", [isIdle ? idle : addressFault(gateway, published)]),
      unless("ResolvedRefs", [...clientFaults, ...unresolved]),
    ];
    return {
      addresses: accepted.status === "True" ? addresses.slice(0, MOST_ADDRESSES) : [],
      conditions: stamped(gateway.status?.conditions, conditions, moment),
      listeners,
    };
  };
}

/** Reports on each Gateway. It adds nothing to the model, so counting a new route costs the proxy nothing. */
export function gatewayStatusSource(reports: Reports): Source {
  return {
    name: "gateway status",
    parts: [{ kind: Gateway, keysOf: ({ metadata }) => [keyOf(metadata)] }],

    build(key, view) {
      const state = view.shared(ourGateways).get(key);
      const gateway = state?.gateway ?? view.get(Gateway, refOf(key));
      if (!gateway) return {};
      if (!state) return { adopted: () => reports.file(Gateway, gateway, () => undefined) };

      for (const note of notesOn(gateway)) view.warn(gateway, "UnsupportedField", note);
      const report = gatewayReport(state, examine(state, view), clientCertificate(gateway, view).faults);
      return { adopted: () => reports.file(Gateway, gateway, report) };
    },
  };
}
