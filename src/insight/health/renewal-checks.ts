import type { Certificate } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { CA_REVOKED } from "../../api/certloom/crl.js";
import { ISSUANCE_BLOCKED } from "../../api/certloom/issuance.js";
import { CERTIFICATE_REVOKED } from "../../api/certloom/new-key.js";
import { type Condition, conditionOf, isTrue } from "../../api/condition.js";
import { keyOf } from "../../api/object.js";
import { RENEWAL_DENIED } from "../../api/policy/approval.js";
import { MINUTE, timestamp } from "../../time/clock.js";
import { chainExpiry, isNear, ownExpiry } from "./expiry.js";
import type { Facts, HealthCause, HealthRule } from "./facts.js";
import { operatorReason } from "./reasons.js";

/** An issuance that takes longer than this is stuck. */
const LONGEST_ISSUANCE = 15 * MINUTE;
/** An operator that runs has said within this time that it is renewing. */
const LONGEST_SILENCE = MINUTE;

/** Reasons of `Ready` for which a Certificate is not acted on at all. */
const REFUSALS = ["InvalidSpec", "ClusterIssuerRefused", "DuplicateSecretName"];

/** Is there a valid certificate, and will it be renewed? Causes come before their symptoms. */
export const renewalChecks: readonly HealthRule[] = [
  specIsRefused,
  hasExpired,
  isRevoked,
  caIsRevoked,
  issuerHasRevokedCa,
  operatorIsAway,
  issuerCannotSign,
  issuanceHasFailed,
  issuanceIsBlocked,
  secretIsUnfit,
  renewalIsDenied,
  caIsEnding,
  renewalIsDisabled,
  issuanceIsUnderWay,
  renewalIsDue,
];

function passOn({ reason, message = "" }: Condition, otherwise: HealthCause["reason"]): HealthCause {
  return { reason: operatorReason(reason) ?? otherwise, message };
}

function specIsRefused({ certificate }: Facts): HealthCause | undefined {
  const ready = conditionOf(certificate, "Ready");
  return ready && REFUSALS.includes(ready.reason ?? "") ? passOn(ready, "NotReady") : undefined;
}

function hasExpired(facts: Facts, now: Date): HealthCause | undefined {
  const byChain = chainExpiry(facts);
  const end = byChain ?? ownExpiry(facts);
  if (!end || end > now) return undefined;
  return {
    reason: "Expired",
    message: `${byChain ? "A CA of its chain" : "It"} expired at ${timestamp(end)}`,
  };
}

/** `Ready` does not always tell: it gives the obstacle instead, while one holds up the replacement. */
function isRevoked({ certificate }: Facts): HealthCause | undefined {
  const revoked = conditionOf(certificate, CERTIFICATE_REVOKED);
  return revoked?.status === "True" ? { reason: "Revoked", message: revoked.message ?? "" } : undefined;
}

function caIsRevoked({ ca }: Facts): HealthCause | undefined {
  if (!ca?.isRevoked) return undefined;
  return {
    reason: "CARevoked",
    message: `The CA in Secret ${keyOf(ca.secret)}, or one above it, is revoked and has not been replaced`,
  };
}

/** Finds a revoked CA that no Certificate holds: one in a user's own Secret, or the old CA of a rotation. */
function issuerHasRevokedCa({ issuer }: Facts): HealthCause | undefined {
  if (typeof issuer !== "object") return undefined;
  const revoked = conditionOf(issuer, CA_REVOKED);
  if (revoked?.status !== "True") return undefined;
  return {
    reason: "CARevoked",
    message: `${issuer.kind} ${issuer.metadata.name} needs a new CA: ${revoked.message}`,
  };
}

function operatorIsAway({ operator, certificate }: Facts, now: Date): HealthCause | undefined {
  if (operator === "down") {
    return {
      reason: "OperatorNotRunning",
      message: "No replica of the operator holds the Lease certloom, so nothing is renewed",
    };
  }
  const hasWork = isUnseen(certificate) || isTrue(certificate, "Issuing") || overdueBy(certificate, now) >= 0;
  if (operator !== "idle" || !hasWork) return undefined;
  return {
    reason: "OperatorNotRunning",
    message: "It is due to be issued, and `certloom local` is not running",
  };
}

function issuerCannotSign({ certificate, issuer }: Facts): HealthCause | undefined {
  if (issuer === "unseen") return undefined;
  const { kind, name } = fullIssuerRef(certificate.spec.issuerRef);
  if (issuer === "missing") {
    const blocked = conditionOf(certificate, ISSUANCE_BLOCKED);
    if (blocked?.reason === "IssuerNotFound") return passOn(blocked, "IssuerNotFound");
    return {
      reason: "IssuerNotFound",
      message: `${kind} ${name} does not exist, so the certificate cannot be renewed`,
    };
  }

  const ready = conditionOf(issuer, "Ready");
  if (!ready || isUnseen(issuer)) {
    // If no controller has seen the Certificate either, the issuer is not what it waits for.
    if (isUnseen(certificate)) return undefined;
    return { reason: "IssuerNotChecked", message: `${kind} ${name} has not passed its check yet` };
  }
  if (ready.status === "True") return undefined;
  return {
    reason: "IssuerNotReady",
    message: `${kind} ${name} is not Ready: ${ready.message || ready.reason}`,
  };
}

function issuanceHasFailed({ certificate }: Facts): HealthCause | undefined {
  const issuing = conditionOf(certificate, "Issuing");
  return issuing?.status === "False" ? passOn(issuing, "Failed") : undefined;
}

/** Of an issuer that can be read, its own state is fresher and more exact than what a Certificate says. */
function isSecondHand({ issuer }: Facts, { reason }: Condition): boolean {
  return issuer !== "unseen" && (reason === "IssuerNotFound" || reason === "IssuerNotReady");
}

function issuanceIsBlocked(facts: Facts): HealthCause | undefined {
  const blocked = conditionOf(facts.certificate, ISSUANCE_BLOCKED);
  return blocked && !isSecondHand(facts, blocked) ? passOn(blocked, "NotReady") : undefined;
}

/** While an issuance runs, `Ready` mostly says why it began, which is no fault. */
function secretIsUnfit(facts: Facts): HealthCause | undefined {
  const { certificate, secret } = facts;
  const ready = conditionOf(certificate, "Ready");
  if (!ready) return undefined;
  if (ready.status === "True") {
    if (secret !== "missing") return undefined;
    return { reason: "SecretMissing", message: `Secret ${certificate.spec?.secretName} does not exist` };
  }
  const issuing = conditionOf(certificate, "Issuing");
  if (issuing && (!operatorReason(ready.reason) || isSecondHand(facts, ready))) return undefined;
  return passOn(ready, "NotReady");
}

function renewalIsDenied({ certificate }: Facts): HealthCause | undefined {
  const denied = conditionOf(certificate, RENEWAL_DENIED);
  if (denied?.status !== "True") return undefined;
  return { reason: "RenewalDenied", message: `Policies would not approve its renewal: ${denied.message}` };
}

function caIsEnding(facts: Facts, now: Date): HealthCause | undefined {
  const { ca } = facts;
  const byChain = chainExpiry(facts);
  const isSoon = (time: Date): boolean => time > now && isNear(time, now);
  if (!ca) {
    if (!byChain || !isSoon(byChain)) return undefined;
    return {
      reason: "CAExpiring",
      message: `A CA of its chain expires at ${timestamp(byChain)}, and the certificate stops working then`,
    };
  }

  const { firstToExpire: first, renewal, secret } = ca;
  const own = ownExpiry(facts);
  // Another program may keep a short-lived CA fresh. It is a fault only once that is late, or cuts a leaf short.
  const isInLastThird =
    3 * (Number(first.notAfter) - Number(now)) < Number(first.notAfter) - Number(first.notBefore);
  const endsFirst = own !== undefined && first.notAfter < own;
  if (renewal === "automatic" || !isSoon(first.notAfter) || !(endsFirst || isInLastThird)) return undefined;
  const why = renewal === "manual" ? "no Certificate renews it" : "its Certificate has a problem";
  return {
    reason: "CAExpiring",
    message: `The CA "${first.subject}" in Secret ${keyOf(secret)} expires at ${timestamp(first.notAfter)}, and ${why}`,
  };
}

function renewalIsDisabled(facts: Facts, now: Date): HealthCause | undefined {
  const end = chainExpiry(facts) ?? ownExpiry(facts);
  if (facts.certificate.spec?.renewal?.policy !== "Disabled" || !end) return undefined;
  if (!isNear(end, now)) return undefined;
  return {
    reason: "RenewalDisabled",
    message: `spec.renewal.policy is Disabled, and the certificate ends at ${timestamp(end)}`,
  };
}

function issuanceIsUnderWay(facts: Facts, now: Date): HealthCause | undefined {
  const { certificate } = facts;
  const issuing = conditionOf(certificate, "Issuing");
  const isLongAgo = (time: string | undefined): boolean =>
    now.getTime() - Date.parse(time ?? "") > longestIssuanceFor(facts);

  if (issuing?.status === "True") {
    if (issuanceIsBlocked(facts)) return undefined;
    const { message = "A new certificate was asked for", lastTransitionTime: since } = issuing;
    if (!isLongAgo(since)) return { reason: "Issuing", message };
    return { reason: "IssuanceStuck", message: `It has waited since ${since}. ${message}` };
  }
  if (!isUnseen(certificate)) return undefined;
  const isForgotten = !conditionOf(certificate, "Ready") && isLongAgo(certificate.metadata.creationTimestamp);
  return {
    reason: isForgotten ? "IssuanceStuck" : "Pending",
    message: "No controller has looked at its spec yet",
  };
}

/** A short-lived certificate has no quarter of an hour to spare. */
function longestIssuanceFor(facts: Facts): number {
  const spare = Number(ownExpiry(facts)) - Date.parse(facts.certificate.status?.renewalTime ?? "");
  return spare > 0 ? Math.min(LONGEST_ISSUANCE, spare / 2) : LONGEST_ISSUANCE;
}

function renewalIsDue(facts: Facts, now: Date): HealthCause | undefined {
  const { certificate } = facts;
  const late = overdueBy(certificate, now);
  if (late < 0 || conditionOf(certificate, "Issuing") || !isTrue(certificate, "Ready")) return undefined;
  const due = `Renewal was due at ${certificate.status?.renewalTime}`;
  return late < Math.min(LONGEST_SILENCE, longestIssuanceFor(facts))
    ? { reason: "Issuing", message: due }
    : { reason: "RenewalOverdue", message: `${due}, and no controller has begun it` };
}

/** In milliseconds; negative if renewal is not due. */
function overdueBy({ status }: Certificate, now: Date): number {
  return status?.renewalTime ? now.getTime() - Date.parse(status.renewalTime) : -1;
}

/** Whether no controller has looked at an object's present spec. */
function isUnseen(object: Certificate | Exclude<Facts["issuer"], string>): boolean {
  const ready = conditionOf(object, "Ready");
  return !ready || (ready.observedGeneration || Infinity) < (object.metadata.generation ?? 0);
}
