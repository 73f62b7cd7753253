import type { Condition } from "../../api/condition.js";
import { ListenerSet } from "../../api/kubernetes/gateway.js";
import { keyOf, refOf } from "../../api/object.js";
import type { Source } from "../inputs/source.js";
import { stamped, unless } from "./conditions.js";
import { ourParents, type Parent, parentId } from "./gateways.js";
import {
  acceptance,
  countRoutes,
  examine,
  idleness,
  invalidity,
  type ListenerFacts,
  listenerStatuses,
  withOmissions,
} from "./listener-status.js";
import type { Moment, Reports, StatusReport } from "./reports.js";

/** A ListenerSet is accepted if its Gateway allows it, and one of its listeners can serve. */
export function setAcceptance(
  set: Parent,
  findings: readonly ListenerFacts[],
  ports: Moment["ports"],
): Condition {
  return acceptance(set, findings, (found) => invalidity(found, ports));
}

/** Reports on each ListenerSet that names a Gateway of ours. */
export function setStatusSource(reports: Reports): Source {
  return {
    name: "listener set status",
    parts: [{ kind: ListenerSet, keysOf: ({ metadata }) => [keyOf(metadata)] }],

    build(key, view) {
      const parent = view.shared(ourParents).get(parentId(ListenerSet.kind, refOf(key)));
      const object = view.get(ListenerSet, refOf(key));
      if (!object) return {};
      if (!parent) return { adopted: () => reports.file(ListenerSet, object, () => undefined) };

      const counts = countRoutes(parent, view);
      const findings = examine(parent, view);
      const report: StatusReport<ListenerSet> = ({ status }, moment) => {
        const settled = findings.map((found) => withOmissions(found, parent, moment.omissions));
        const listeners = listenerStatuses(parent, settled, counts, status?.listeners, moment);
        const accepted = setAcceptance(parent, settled, moment.ports);
        const programmed =
          accepted.status === "True"
            ? unless("Programmed", [idleness(listeners)])
            : { ...accepted, type: "Programmed" };
        return { conditions: stamped(status?.conditions, [accepted, programmed], moment), listeners };
      };
      return { adopted: () => reports.file(ListenerSet, object, report) };
    },
  };
}
