/** The status of listeners, which Gateways and ListenerSets have in common. */
import type { Condition } from "../../api/condition.js";
import { GATEWAY_GROUP, type ListenerStatus } from "../../api/kubernetes/gateway.js";
import type { Route } from "../../api/kubernetes/gateway-routes.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import type { Omission } from "../model/routing.js";
import { attachmentsOf, parentKey, ROUTE_KINDS } from "./attachment.js";
import { listenerCertificates } from "./certificates.js";
import { clientAuthorities } from "./client-validation.js";
import { type Fault, joinedMessages, stamped, unless } from "./conditions.js";
import { type Parent, parentId } from "./gateways.js";
import { carrierOf, endsTls, type ListenerState, overlapping, owns } from "./listeners.js";
import type { Moment } from "./reports.js";
import { isRefused } from "./routes.js";

/** What a build has found out about a listener. */
export interface ListenerFacts {
  readonly listener: ListenerState;
  readonly unresolved: readonly (Fault | undefined)[];
  readonly lacksCertificate: boolean;
  /** It asks for client certificates, and has no CA for them. */
  readonly lacksAuthority: boolean;
  /** Says which of the listener's host names belong to an older object. */
  readonly note?: string;
}

const routesByParent = ROUTE_KINDS.map(
  (kind): ObjectIndex<Route> => ({
    kind,
    keysOf: (route) => (route.spec?.parentRefs ?? []).flatMap((ref) => parentKey(route, ref) ?? []),
  }),
);

/** How many routes each listener of a parent has. */
export function countRoutes({ object }: Parent, view: View): Map<ListenerState, number> {
  const counts = new Map<ListenerState, number>();
  const id = parentId(object.kind, object.metadata);
  for (const route of routesByParent.flatMap((lookup) => view.find(lookup, id))) {
    const attached = isRefused(route) ? [] : attachmentsOf(route, view).flatMap((each) => each.listeners);
    for (const listener of new Set(attached)) counts.set(listener, (counts.get(listener) ?? 0) + 1);
  }
  return counts;
}

/** Follows the references of a parent's listeners. */
export function examine({ listeners }: Parent, view: View): ListenerFacts[] {
  return listeners.map((listener) => {
    const { pairs, faults } = listenerCertificates(listener, view);
    const clients = clientAuthorities(listener, view);
    return {
      listener,
      unresolved: [...faults, ...(clients?.faults ?? []), listener.kindFault],
      lacksCertificate: endsTls(listener.mode) && pairs.length === 0,
      lacksAuthority: clients !== undefined && !clients.authority,
    };
  });
}

/** Adds what the proxy has left out of a listener's certificates. */
export function withOmissions(
  found: ListenerFacts,
  { siblings }: Parent,
  omissions: readonly Omission[],
): ListenerFacts {
  const { listener } = found;
  const own = omissions.filter(
    ({ port, host }) => port === listener.port && owns(listener, host.replace("**", "*"), siblings),
  );
  const refused = own
    .filter(({ cause }) => cause === "refused")
    .map(({ message }) => ({ reason: "InvalidCertificateRef", message }));
  const note = joinedMessages(own.filter(({ cause }) => cause === "taken"));
  return { ...found, unresolved: [...found.unresolved, ...refused], note };
}

/** Why the proxy cannot open the port of a listener that is otherwise valid. */
function portProblem(listener: ListenerState, { open, refused }: Moment["ports"]): string | undefined {
  if (listener.awaitsPort) return undefined;
  const protocol = open.get(listener.port);
  if (!protocol) return refused.get(listener.port);
  const fits =
    protocol === carrierOf(listener) || (protocol === "tcp" && listener.mode === "TLS passthrough");
  return fits
    ? undefined
    : `the port ${listener.spec.port} serves ${protocol.toUpperCase()} for an older object`;
}

/** Why a listener is not accepted, if it is not. */
export function obstacleTo(
  { listener, lacksAuthority }: ListenerFacts,
  ports: Moment["ports"],
): Fault | undefined {
  const fault = listener.refusal ?? listener.conflict;
  if (fault) return fault;
  const message = portProblem(listener, ports);
  if (message) return { reason: "PortUnavailable", message };
  const noAuthority = "none of the caCertificateRefs of spec.tls.frontend holds a certificate";
  return lacksAuthority ? { reason: "NoValidCACertificate", message: noAuthority } : undefined;
}

/** Why a listener can serve nobody, if it cannot. */
export function invalidity(found: ListenerFacts, ports: Moment["ports"]): Fault | undefined {
  const { listener, lacksCertificate } = found;
  // Only a ListenerSet repeats the reason of a conflict here.
  if (listener.conflict && listener.holder !== listener.gateway) return listener.conflict;
  const message =
    obstacleTo(found, ports)?.message ??
    (lacksCertificate ? "it has no certificate that can be used" : undefined);
  return message === undefined ? undefined : { reason: "Invalid", message };
}

/** The spec forbids writing this condition when it is false. */
function overlap(listener: ListenerState, siblings: readonly ListenerState[]): Condition[] {
  const names = overlapping(listener, siblings).map(({ spec }) => spec.name);
  if (names.length === 0) return [];
  const message = `its host names overlap with those of ${joinedMessages([{ message: names.join(", ") }])}, so a client may reuse one connection for both`;
  return [{ type: "OverlappingTLSConfig", status: "True", reason: "OverlappingHostnames", message }];
}

function conditionsOf(found: ListenerFacts, { siblings }: Parent, ports: Moment["ports"]): Condition[] {
  const { listener, unresolved, note } = found;
  const { conflict, port, awaitsPort } = listener;
  const pending =
    ports.open.has(port) && !awaitsPort
      ? undefined
      : { reason: "Pending", message: "its port is not open yet" };
  return [
    unless("Accepted", [obstacleTo(found, ports)]),
    unless("Programmed", [invalidity(found, ports) ?? pending], note),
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

/** The entries of `status.listeners`, where `stored` are those that it has. */
export function listenerStatuses(
  parent: Parent,
  findings: readonly ListenerFacts[],
  counts: ReadonlyMap<ListenerState, number>,
  stored: readonly ListenerStatus[] | undefined,
  moment: Moment,
): ListenerStatus[] {
  return findings.map((found) => {
    const { spec, kinds } = found.listener;
    const before = stored?.find(({ name }) => name === spec.name);
    return {
      name: spec.name,
      attachedRoutes: counts.get(found.listener) ?? 0,
      supportedKinds: kinds.map((kind) => ({ group: GATEWAY_GROUP, kind })),
      conditions: stamped(before?.conditions, conditionsOf(found, parent, moment.ports), moment),
    };
  });
}

/** Why a parent with these listeners is not `Programmed`, if it is not. */
export function idleness(listeners: readonly ListenerStatus[]): Fault | undefined {
  const programmed = listeners.flatMap(({ conditions }) =>
    conditions.filter(({ type }) => type === "Programmed"),
  );
  const message = "see the conditions of its listeners";
  if (programmed.some(({ reason }) => reason === "Pending")) return { reason: "Pending", message };
  return programmed.some(({ status }) => status === "True") ? undefined : { reason: "Invalid", message };
}

/** `Accepted` for a parent, where `faultOf` says what is wrong with a listener. */
export function acceptance(
  { refusal }: Parent,
  findings: readonly ListenerFacts[],
  faultOf: (found: ListenerFacts) => Fault | undefined,
  notes: readonly string[] = [],
): Condition {
  const problems = findings.flatMap((found) => {
    const fault = faultOf(found);
    return fault ? [`the listener ${found.listener.spec.name} is not served: ${fault.message}`] : [];
  });
  const message = [...problems, ...notes].join("; ");
  if (refusal || problems.length === 0) return unless("Accepted", [refusal], message);
  const status = problems.length < findings.length ? "True" : "False";
  return { type: "Accepted", status, reason: "ListenersNotValid", message };
}
