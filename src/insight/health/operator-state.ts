import { Lease } from "../../api/kubernetes/core.js";
import type { Store } from "../../store/store.js";
import { MINUTE, SECOND } from "../../time/clock.js";
import { Lookup } from "../objects/lookup.js";
import type { OperatorState } from "./facts.js";

/** A Lease may lie free for this long while replicas are replaced. */
const HANDOVER = MINUTE;

/** Whether an operator works on a store: by a state folder's lock, or by a cluster's Lease. */
export async function operatorStateOf(
  store: Store & { isAttended?(): Promise<boolean> },
  now: Date,
): Promise<OperatorState> {
  if (store.isAttended) return (await store.isAttended()) ? "running" : "idle";

  const leases = await new Lookup(store).list(Lease, { fields: { "metadata.name": "certloom" } });
  // An operator with --leader-elect=false has none.
  if (!leases?.length) return "unknown";
  const isHeld = ({ spec }: Lease): boolean =>
    Date.parse(spec?.renewTime ?? "") + (spec?.leaseDurationSeconds ?? 0) * SECOND + HANDOVER > now.getTime();
  return leases.some(isHeld) ? "running" : "down";
}
