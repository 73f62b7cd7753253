import type { Condition } from "../../api/condition.js";
import type { Route } from "../../api/kubernetes/gateway-routes.js";
import type { Omission } from "../model/routing.js";
import type { Attachment } from "./attachment.js";
import { type Fault, joinedMessages, unless } from "./conditions.js";
import { isServed } from "./listeners.js";
import { entriesReport, type StatusReport } from "./reports.js";

/** What a build has found out about a route, whatever its parent. */
export interface RouteFindings {
  /** One reason for each rule that is not served. */
  readonly refusals: readonly Fault[];
  /** Whether every rule is refused. */
  readonly isRefused: boolean;
  readonly unresolved: readonly Fault[];
}

function conditionsOf(
  { fault, listeners }: Attachment,
  { refusals, isRefused, unresolved }: RouteFindings,
  omissions: readonly Omission[],
): Condition[] {
  const here = omissions.filter(({ port }) => listeners.some((listener) => listener.port === port));
  const notes = listeners.some(isServed)
    ? here.filter(({ cause }) => cause === "taken")
    : [{ message: "none of its listeners is served; see the Gateway's status" }];
  const accepted = unless("Accepted", [fault, ...(isRefused ? refusals : [])], joinedMessages(notes));
  const conditions = [accepted, unless("ResolvedRefs", unresolved)];

  const dropped = [...refusals, ...here.filter(({ cause }) => cause === "refused")];
  if (accepted.status !== "True" || dropped.length === 0) return conditions;
  // The spec prescribes how this message begins.
  const message = `Dropped Rule ${joinedMessages(dropped)}`;
  return [...conditions, { type: "PartiallyInvalid", status: "True", reason: "UnsupportedValue", message }];
}

/** A route's entries for our Gateways. */
export function routeReport(
  attachments: readonly Attachment[],
  findings: RouteFindings,
): StatusReport<Route> {
  return (route, moment) => {
    const entries = attachments.map((attachment) => ({
      ref: attachment.ref,
      conditions: conditionsOf(attachment, findings, moment.omissions),
    }));
    return entriesReport("parents", entries)(route, moment);
  };
}
