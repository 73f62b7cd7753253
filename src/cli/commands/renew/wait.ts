import { Certificate } from "../../../api/cert-manager/certificate.js";
import { conditionOf } from "../../../api/condition.js";
import { keyOf } from "../../../api/object.js";
import type { Selection, Store, WatchEvent } from "../../../store/store.js";
import { later, systemClock } from "../../../time/clock.js";
import { formatDuration } from "../../../time/duration.js";
import { showProgress } from "../../output/progress.js";

/** What came of asking for one renewal, and the Certificate as it was then. */
export interface RenewalResult {
  readonly certificate: Certificate;
  readonly result: "requested" | "underway" | "renewed" | "failed";
  readonly message?: string;
}

/** Follows `renewals` until each has a new revision or has failed, for at most `timeout` milliseconds. */
export async function awaitRenewals(
  store: Store,
  scope: Selection,
  renewals: readonly RenewalResult[],
  timeout: number,
): Promise<RenewalResult[]> {
  const outcomes = new Map(renewals.map((renewal) => [keyOf(renewal.certificate.metadata), renewal]));
  const pending = new Map([...outcomes].filter(([, { result }]) => result !== "failed"));
  if (pending.size === 0) return [...renewals];

  const progress = showProgress("Renewed");
  const stop = new AbortController();
  const latest = new Map<string, Certificate>();

  const hear = (event: WatchEvent<Certificate>): void => {
    if (!("object" in event)) return;
    const key = keyOf(event.object.metadata);
    const asked = pending.get(key)?.certificate;
    if (!asked) return;

    latest.set(key, event.object);
    const outcome = outcomeOf(asked, event.object, event.type === "deleted");
    if (!outcome) return;
    outcomes.set(key, outcome);
    pending.delete(key);
    progress.update(renewals.length - pending.size, renewals.length);
    if (pending.size === 0) stop.abort();
  };

  progress.update(renewals.length - pending.size, renewals.length);
  const cancelTimeout = systemClock.at(later(systemClock.now(), timeout), () => stop.abort());
  await store.watch(Certificate, scope, hear, stop.signal);
  cancelTimeout();
  progress.clear();

  for (const [key, renewal] of pending) {
    const certificate = latest.get(key) ?? renewal.certificate;
    const state = conditionOf(certificate, "Issuing")?.message ?? conditionOf(certificate, "Ready")?.message;
    const message = `still waiting after ${formatDuration(timeout)}${state ? ` (${state})` : ""}`;
    outcomes.set(key, { certificate, result: "failed", message });
  }
  return [...outcomes.values()];
}

function outcomeOf(
  asked: Certificate,
  certificate: Certificate,
  isDeleted: boolean,
): RenewalResult | undefined {
  const { metadata, status } = certificate;
  if (isDeleted) return { certificate, result: "failed", message: "it was deleted" };
  // A list may come from a cache that has not seen the request yet.
  if (Number(metadata.resourceVersion) < Number(asked.metadata.resourceVersion)) return undefined;
  if ((status?.revision ?? 0) > (asked.status?.revision ?? 0)) {
    return { certificate, result: "renewed", message: `valid until ${status?.notAfter}` };
  }
  const issuing = conditionOf(certificate, "Issuing");
  return issuing?.status === "False"
    ? { certificate, result: "failed", message: issuing.message }
    : undefined;
}
