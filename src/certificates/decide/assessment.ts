import type { Certificate } from "../../api/cert-manager/certificate.js";
import { conditionOf } from "../../api/condition.js";
import { timestamp } from "../../time/clock.js";
import { caChange } from "../issuer-ca.js";
import { newKeyAskedFor } from "./barred-key.js";
import type { Cause } from "./cause.js";
import type { Observed } from "./observed.js";
import { defectOf } from "./reissue-checks.js";
import { isRepair } from "./reissue-limit.js";
import { type Renewal, renewalOf } from "./renewal-time.js";

/** How a Certificate stands. */
export interface Assessment {
  /** Why it is not Ready. */
  readonly defect?: Cause;
  readonly renewal?: Renewal;
  /** Why it needs a new certificate. */
  readonly cause?: Cause;
  /** Set when its issuer signs with another CA by now. That is no reason to re-issue. */
  readonly caChange?: Cause;
}

/**
 * These reasons are worked out again in each reconcile. `Issuing` with any other reason stays until a certificate is
 * issued.
 */
const DERIVED_REASONS = new Set([
  "TemporaryCertificate",
  "IncorrectIssuer",
  "SecretMismatch",
  "RequestChanged",
  "Expired",
  "NotYetValid",
  "Renewing",
  "KeyCompromised",
]);

/** Judges the Secret against the spec and the time. */
export function assess(seen: Observed, now: Date): Assessment {
  const defect = defectOf(seen, now);
  const pair = seen.secret?.pair;
  const renewal = pair && defect?.reason !== "TemporaryCertificate" ? renewalOf(seen, pair, now) : undefined;
  const leftToExpire = defect?.reason === "Expired" && !renewal;

  const cause =
    (leftToExpire ? undefined : defect) ??
    newKeyAskedFor(seen) ??
    askedFor(seen.certificate) ??
    due(renewal, now) ??
    unfinished(seen.certificate);
  return { defect, renewal, cause, caChange: defect ? undefined : caChange(seen) };
}

function askedFor(certificate: Certificate): Cause | undefined {
  const { status, reason = "ManuallyTriggered" } = conditionOf(certificate, "Issuing") ?? {};
  if (status !== "True" || DERIVED_REASONS.has(reason) || isRepair(reason)) return undefined;
  return { reason, message: `A new certificate was asked for (${reason})` };
}

function due(renewal: Renewal | undefined, now: Date): Cause | undefined {
  if (!renewal || now < renewal.time) return undefined;
  return { reason: "Renewing", message: `Renewal was due at ${timestamp(renewal.time)}` };
}

/**
 * A failure overwrites the `Issuing` condition that a person set. So a recorded failure also counts as a reason to
 * issue.
 */
function unfinished(certificate: Certificate): Cause | undefined {
  const issuing = conditionOf(certificate, "Issuing");
  const failed =
    issuing?.status === "False" && issuing.observedGeneration === certificate.metadata.generation;
  return failed && certificate.status?.lastFailureTime
    ? { reason: "Retrying", message: "A new certificate was asked for (Retrying)" }
    : undefined;
}
