import type { Condition } from "../../api/condition.js";

/** A status, or one of its entries. */
interface Holder {
  readonly name?: string;
  readonly controllerName?: string;
  readonly conditions?: readonly Condition[];
  readonly listeners?: readonly Holder[];
  readonly parents?: readonly Holder[];
  readonly ancestors?: readonly Holder[];
}

/** Whether a condition reports a fault that no more specific condition reports. */
function isTrouble({ type, status, reason = "" }: Condition): boolean {
  if (type === "PartiallyInvalid") return true;
  if (type === "Programmed") return reason.startsWith("Address");
  const isOurs = type === "Accepted" || type === "ResolvedRefs";
  return isOurs && status === "False" && !reason.startsWith("Listeners");
}

/** What one controller says is wrong in a status, as lines for the log. */
export function troublesIn(status: Holder, controllerName: string): string[] {
  const { listeners = [], parents = [], ancestors = [] } = status;
  const ours = [...parents, ...ancestors].filter((entry) => entry.controllerName === controllerName);
  const lines = [status, ...listeners, ...ours].flatMap(({ name, conditions = [] }) =>
    conditions
      .filter(isTrouble)
      .map(({ reason, message }) => `${reason}${name ? ` on the listener ${name}` : ""}: ${message}`),
  );
  return [...new Set(lines)];
}
