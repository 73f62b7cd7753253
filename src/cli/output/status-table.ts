import type { Certificate } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef, type IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import { keyOf } from "../../api/object.js";
import { type Verdict, type VerdictJson, verdictJson } from "../../insight/health/judge.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../time/clock.js";
import { formatTable } from "./print.js";

/** How one Certificate stands. `status -o json` prints these. */
export interface CertificateSummary extends VerdictJson {
  readonly namespace: string | undefined;
  readonly name: string;
  readonly ready: boolean;
  readonly issuing: boolean;
  /** Why it is not Ready, or what holds up its renewal; else the first of `findings`. */
  readonly reason?: string;
  readonly message?: string;
  readonly notAfter?: string;
  readonly renewalTime?: string;
  readonly revision?: number;
  readonly secretName?: string;
  readonly issuerRef?: Required<IssuerRef>;
}

type Cause = Pick<CertificateSummary, "reason" | "message">;

/** Summaries, soonest expiry first. Those without a certificate come before all others. */
export function summarise(
  certificates: readonly Certificate[],
  verdictOf: (certificate: Certificate) => Verdict,
): CertificateSummary[] {
  const expiry = ({ expires }: CertificateSummary): number => Date.parse(expires ?? "") || 0;
  return certificates
    .map((certificate) => summaryOf(certificate, verdictOf(certificate)))
    .sort((a, b) => expiry(a) - expiry(b) || (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** The table that `status` prints. */
export function statusTable(summaries: readonly CertificateSummary[], now: Date): string {
  const hasCauses = summaries.some(({ findings }) => findings.length > 0);
  const heading = [
    "NAMESPACE",
    "NAME",
    "READY",
    "EXPIRES",
    "RENEWS",
    "SECRET",
    "ISSUER",
    "HEALTH",
    hasCauses ? "CAUSE" : "",
  ];
  const rows = summaries.map((summary) => [
    summary.namespace ?? "",
    summary.name,
    summary.ready ? "True" : "False",
    summary.expires ? `${summary.expires.slice(0, 10)} (${fromNow(summary.expires, now)})` : "-",
    renewal(summary, now),
    summary.secretName ?? "-",
    summary.issuerRef ? `${summary.issuerRef.kind}/${summary.issuerRef.name}` : "-",
    summary.health,
    [summary.findings[0]?.reason, summary.findings[0]?.message].filter(Boolean).join(": "),
  ]);
  return formatTable([heading, ...rows]);
}

function summaryOf(certificate: Certificate, verdict: Verdict): CertificateSummary {
  const { metadata, spec, status } = certificate;
  const outdated = outdatedStatus(certificate, verdict);
  const reported = outdated ?? reportedCause(certificate);
  const { reason, message } = reported.reason ? reported : (verdict.findings[0] ?? reported);
  const ready = !outdated && isTrue(certificate, "Ready");
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    ready,
    issuing: isTrue(certificate, "Issuing"),
    ...verdictJson(verdict),
    reason,
    message,
    notAfter: status?.notAfter,
    renewalTime: status?.renewalTime,
    revision: status?.revision,
    // Somebody else's CRD may have let in an object without these.
    secretName: spec?.secretName,
    issuerRef: spec?.issuerRef && fullIssuerRef(spec.issuerRef),
  };
}

/** A status may be stale if no controller is running, so check `Ready` against the other facts. */
function outdatedStatus(certificate: Certificate, { findings }: Verdict): Cause | undefined {
  const { metadata } = certificate;
  const ready = conditionOf(certificate, "Ready");
  if (!ready) return { reason: "Pending", message: "no controller has looked at it yet" };
  if (ready.status !== "True") return undefined;
  const expired = findings.find(({ reason }) => reason === "Expired");
  if (expired) return expired;
  if (ready.observedGeneration && ready.observedGeneration < (metadata.generation ?? 0)) {
    return { reason: "Pending", message: "no controller has looked at its new spec yet" };
  }
  return undefined;
}

/** A failed issuance says more than the missing Secret that follows from it. */
function reportedCause(certificate: Certificate): Cause {
  const ready = conditionOf(certificate, "Ready");
  const issuing = conditionOf(certificate, "Issuing");
  const condition = issuing?.status === "False" || ready?.status === "True" ? issuing : ready;
  return { reason: condition?.reason, message: condition?.message };
}

function renewal({ issuing, renewalTime }: CertificateSummary, now: Date): string {
  if (issuing) return "now";
  return renewalTime ? fromNow(renewalTime, now) : "-";
}

const UNITS = [
  ["y", 365 * DAY],
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
] as const;

/** `in 89d` or `5m ago`, in the largest unit that gives a number of at least 2. */
export function fromNow(time: string, now: Date): string {
  const distance = Date.parse(time) - now.getTime();
  const [unit, length] = UNITS.find(([, each]) => Math.abs(distance) >= 2 * each) ?? ["s", SECOND];
  const amount = `${Math.floor(Math.abs(distance) / length)}${unit}`;
  return distance < 0 ? `${amount} ago` : `in ${amount}`;
}
