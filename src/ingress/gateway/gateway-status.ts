import { isIP } from "node:net";
import type { Condition } from "../../api/condition.js";
import { Gateway } from "../../api/kubernetes/gateway.js";
import { Service } from "../../api/kubernetes/services.js";
import { keyOf, refOf } from "../../api/object.js";
import { addressesOf } from "../addresses.js";
import type { Source, View } from "../inputs/source.js";
import { clientCertificate } from "./certificates.js";
import { hasInsecureFallback } from "./client-validation.js";
import { type Fault, stamped, unless } from "./conditions.js";
import { ourParents, type Parent, parentId } from "./gateways.js";
import {
  acceptance,
  countRoutes,
  examine,
  idleness,
  listenerStatuses,
  obstacleTo,
  withOmissions,
} from "./listener-status.js";
import type { Reports, StatusReport } from "./reports.js";
import { serviceRefOf } from "./services/objects.js";
import { setAcceptance } from "./set-status.js";

/** The CRD's limit. */
const MOST_ADDRESSES = 16;

/** Notes on the fields of a Gateway that we do not act on. Its listeners are still served. */
function notesOn({ spec }: Gateway): string[] {
  return spec.defaultScope === "All" ? ["spec.defaultScope is not supported, so routes need parentRefs"] : [];
}

function addressFault({ gateway, hasService }: Parent, given: readonly string[]): Fault | undefined {
  const other = gateway.spec.addresses?.find(({ value }) => value && !given.includes(value));
  const holder = hasService ? `the Service ${serviceRefOf(gateway.metadata).name}` : "the proxy";
  if (other && (hasService || given.length > 0)) {
    const message = `${other.value} is not an address of ${holder}, which has ${given.join(", ") || "none yet"}`;
    return { reason: "AddressNotUsable", message };
  }
  const see = hasService ? "its Events and the Gateway's" : "--publish-service and --publish-address";
  const message = `${holder} has no address yet; see ${see}`;
  return given.length > 0 ? undefined : { reason: "AddressNotAssigned", message };
}

/** The spec says to write this condition only while it is true. */
function insecurity({ siblings }: Parent): Condition[] {
  if (!siblings.some(hasInsecureFallback)) return [];
  const message = "AllowInsecureFallback lets in clients without a good certificate";
  return [
    { type: "InsecureFrontendValidationMode", status: "True", reason: "ConfigurationChanged", message },
  ];
}

function gatewayReport(parent: Parent, view: View): StatusReport<Gateway> {
  const counts = countRoutes(parent, view);
  const findings = examine(parent, view);
  const sets = parent.sets.map((set) => ({ set, findings: examine(set, view) }));
  const clientFaults = clientCertificate(parent.gateway, view).faults;
  const own = parent.hasService && addressesOf(view.get(Service, serviceRefOf(parent.gateway.metadata)));

  return ({ spec, status }, moment) => {
    const { ports } = moment;
    const given = own || moment.addresses?.map(({ ip, hostname = "" }) => ip ?? hostname);
    if (!given) return undefined;

    const settled = findings.map((found) => withOmissions(found, parent, moment.omissions));
    const listeners = listenerStatuses(parent, settled, counts, status?.listeners, moment);
    const accepted = acceptance(
      parent,
      settled,
      (found) => obstacleTo(found, ports),
      notesOn(parent.gateway),
    );
    const unresolved = settled
      .filter((found) => found.unresolved.some(Boolean))
      .map(({ listener }) => ({
        reason: "ListenersNotResolved",
        message: `the listener ${listener.spec.name} has a reference that cannot be used`,
      }));
    const conditions = [
      accepted,
      unless("Programmed", [idleness(listeners) ?? addressFault(parent, given)]),
      unless("ResolvedRefs", [...clientFaults, ...unresolved]),
      ...insecurity(parent),
    ];

    const addresses = given.map((value) => ({ type: isIP(value) ? "IPAddress" : "Hostname", value }));
    const attached = sets.filter((each) => setAcceptance(each.set, each.findings, ports).status === "True");
    // Older CRDs drop the count. Without this check, every start would write it again.
    const isCounted = spec.allowedListeners !== undefined || status?.attachedListenerSets !== undefined;
    return {
      addresses: accepted.status === "True" ? addresses.slice(0, MOST_ADDRESSES) : [],
      conditions: stamped(status?.conditions, conditions, moment),
      listeners,
      ...(isCounted && { attachedListenerSets: attached.length }),
    };
  };
}

/** Reports on each Gateway. It adds nothing to the model, so counting a new route costs the proxy nothing. */
export function gatewayStatusSource(reports: Reports): Source {
  return {
    name: "gateway status",
    parts: [{ kind: Gateway, keysOf: ({ metadata }) => [keyOf(metadata)] }],

    build(key, view) {
      const parent = view.shared(ourParents).get(parentId(Gateway.kind, refOf(key)));
      const gateway = parent?.gateway ?? view.get(Gateway, refOf(key));
      if (!gateway) return {};
      if (!parent) return { adopted: () => reports.file(Gateway, gateway, () => undefined) };

      for (const note of notesOn(gateway)) view.warn(gateway, "UnsupportedField", note);
      const report = gatewayReport(parent, view);
      return { adopted: () => reports.file(Gateway, gateway, report) };
    },
  };
}
