import type { Certificate, CertificateStatus } from "../api/cert-manager/certificate.js";
import { ISSUANCE_BLOCKED } from "../api/certloom/issuance.js";
import { withoutNewKeyConditions } from "../api/certloom/new-key.js";
import { CA_CHANGED } from "../api/certloom/rotation.js";
import { type Condition, conditionOf, transition, withCondition } from "../api/condition.js";
import { timestamp } from "../time/clock.js";
import type { Assessment } from "./decide/assessment.js";
import type { Cause } from "./decide/cause.js";
import type { KeyPair } from "./secret/stored-secret.js";

/** How an issuance stands. */
export type IssuanceProgress =
  | { readonly kind: "none"; readonly revision?: number }
  | { readonly kind: "held"; readonly obstacle: Cause }
  | {
      readonly kind: "requested";
      readonly message: string;
      readonly keySecretName?: string;
      readonly obstacle?: Cause;
    }
  | { readonly kind: "failed"; readonly failure: Cause; readonly attempts: number }
  /** As the last failure left it. */
  | { readonly kind: "unchanged" };

/** All that a Certificate's status is made from. */
export interface CertificateReport extends Assessment {
  readonly pair?: KeyPair;
  readonly progress: IssuanceProgress;
  /** What is wrong with the Secret apart from its key pair. */
  readonly problem?: Cause;
}

/** Word for word what cert-manager writes, so that taking over changes no status. */
const UP_TO_DATE: Cause = { reason: "Ready", message: "Certificate is up to date and has not expired" };

/** The whole status that a Certificate should have. Other writers' fields and conditions are in it too. */
export function statusOf(certificate: Certificate, report: CertificateReport, now: Date): CertificateStatus {
  const { pair, renewal, progress, caChange } = report;
  const issuing = issuingCondition(certificate, report);
  const stamp = (condition: Condition): Condition =>
    transition(certificate, { observedGeneration: certificate.metadata.generation, ...condition }, now);

  const obstacle = "obstacle" in progress ? progress.obstacle : undefined;
  const ours: Readonly<Record<string, Condition | undefined>> = {
    Ready: readyCondition(report, issuing),
    [CA_CHANGED]: caChange && { type: CA_CHANGED, status: "True", ...caChange },
    Issuing: issuing,
    [ISSUANCE_BLOCKED]: obstacle && { type: ISSUANCE_BLOCKED, status: "True", ...obstacle },
  };

  const isStored = progress.kind === "none" && progress.revision !== undefined;
  let conditions = (isStored ? withoutNewKeyConditions(certificate) : certificate).status?.conditions ?? [];
  for (const [type, next] of Object.entries(ours)) {
    conditions = next
      ? withCondition(conditions, stamp(next))
      : conditions.filter((each) => each.type !== type);
  }

  return {
    ...certificate.status,
    conditions,
    notBefore: pair && timestamp(pair.leaf.notBefore),
    notAfter: pair && timestamp(pair.leaf.notAfter),
    renewalTime: renewal && timestamp(renewal.time),
    nextPrivateKeySecretName: progress.kind === "requested" ? progress.keySecretName : undefined,
    ...(progress.kind === "none" && { lastFailureTime: undefined, failedIssuanceAttempts: undefined }),
    // The ACME server's renewal advice was about the previous certificate, so it is dropped.
    ...(progress.kind === "none" && progress.revision && { revision: progress.revision, acme: undefined }),
    ...(progress.kind === "failed" && {
      lastFailureTime: timestamp(now),
      failedIssuanceAttempts: progress.attempts,
    }),
  };
}

/** The status of a Certificate that is not acted on at all. What it says of the Secret stays. */
export function refusedStatus(certificate: Certificate, refusal: Cause, now: Date): CertificateStatus {
  const ready: Condition = {
    type: "Ready",
    status: "False",
    ...refusal,
    observedGeneration: certificate.metadata.generation,
  };
  const others = certificate.status?.conditions?.filter(
    ({ type }) => type !== "Issuing" && type !== ISSUANCE_BLOCKED,
  );
  return {
    ...certificate.status,
    nextPrivateKeySecretName: undefined,
    conditions: withCondition(others, transition(certificate, ready, now)),
  };
}

function issuingCondition(
  certificate: Certificate,
  { cause, progress }: CertificateReport,
): Condition | undefined {
  if (progress.kind === "none") return undefined;
  if (progress.kind === "unchanged") return conditionOf(certificate, "Issuing");
  if (progress.kind === "failed") return { type: "Issuing", status: "False", ...progress.failure };

  const state =
    progress.kind === "held" ? `${progress.obstacle.reason}: ${progress.obstacle.message}` : progress.message;
  return {
    type: "Issuing",
    status: "True",
    reason: cause?.reason ?? "Renewing",
    message: cause ? `${cause.message}. ${state}` : state,
  };
}

function readyCondition(
  { defect, problem, progress }: CertificateReport,
  issuing: Condition | undefined,
): Condition {
  const fault = defect ?? problem;
  if (!fault) return { type: "Ready", status: "True", ...UP_TO_DATE };

  const reason = progress.kind === "held" ? progress.obstacle.reason : fault.reason;
  const detail =
    progress.kind === "held"
      ? progress.obstacle.message
      : progress.kind === "requested"
        ? progress.message
        : issuing?.message;
  return {
    type: "Ready",
    status: "False",
    reason,
    message: detail ? `${fault.message}. ${detail}` : fault.message,
  };
}
