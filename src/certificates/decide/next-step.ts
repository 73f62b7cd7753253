import { isDeepStrictEqual } from "node:util";
import { conditionOf } from "../../api/condition.js";
import { certificateLabel, describeKey } from "../../pki/index.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { CLOCK_SKEW, HOUR, later, MINUTE, timestamp } from "../../time/clock.js";
import { deviceIsUnfit } from "../keys/key-device.js";
import { type ReadRequest, wasAnsweredWith } from "../request.js";
import type { KeyPair } from "../secret/stored-secret.js";
import { checkAnswer } from "./answer-checks.js";
import { isBarred, keptKey } from "./barred-key.js";
import { type Cause, type Check, firstCause } from "./cause.js";
import type { Observed } from "./observed.js";
import { isRepair, limitedUntil } from "./reissue-limit.js";
import { changesSinceRequest } from "./spec-changes.js";

/** The one thing to do for a Certificate now. */
export type Step =
  /** No new certificate is needed. */
  | { readonly kind: "rest" }
  /** One is needed, and something is in the way. */
  | { readonly kind: "hold"; readonly obstacle: Cause; readonly until?: Date }
  /** The last attempt failed, and it is too early for another. */
  | { readonly kind: "backOff"; readonly until: Date }
  | { readonly kind: "request" }
  | { readonly kind: "await"; readonly request: ReadRequest; readonly message: string }
  /** The request can no longer give what is needed. */
  | { readonly kind: "discard"; readonly request: ReadRequest }
  | { readonly kind: "fail"; readonly request: ReadRequest; readonly failure: Cause }
  | { readonly kind: "store"; readonly request: ReadRequest; readonly pair: KeyPair };

/** A denial is somebody's decision, which a new request seconds later would not change. */
const WAIT_AFTER_DENIAL = HOUR;

/** Let's Encrypt allows five failed validations a name an hour. From this first wait on, an hour has four. */
const FIRST_ACME_WAIT = 2 * MINUTE;

/** What keeps a Certificate from asking for a certificate. */
const obstacles: readonly Check<Observed & { readonly cause: Cause }>[] = [
  secretIsItsIssuers,
  ({ issuer }) => issuer.obstacle,
  secretIsImmutable,
  keyMayNotChange,
  deviceIsUnfit,
  renewalWouldGainNothing,
];

/** Decides. `cause` is why a new certificate is needed, if one is. */
export function nextStep(seen: Observed, cause: Cause | undefined, backoff: Backoff, now: Date): Step {
  const until = retryTime(seen, backoff, now);
  const backingOff: Step | undefined = cause && until && now < until ? { kind: "backOff", until } : undefined;

  if (seen.next && !cause && secretWasRestored(seen)) return { kind: "discard", request: seen.next };
  if (seen.next) return followRequest(seen, seen.next, backingOff, now);
  if (!cause) return { kind: "rest" };

  const obstacle = firstCause(obstacles, { ...seen, cause }, now);
  if (obstacle) return { kind: "hold", obstacle };
  return backingOff ?? rateLimit(seen, cause, now) ?? { kind: "request" };
}

/** During a restore, the Secret may arrive just after its Certificate, when the first request has already been made. */
function secretWasRestored({ certificate, secret, next }: Observed): boolean {
  return (
    !certificate.status?.revision && secret?.pair !== undefined && !wasAnsweredWith(next, secret.pair.leaf)
  );
}

function followRequest(seen: Observed, request: ReadRequest, backingOff: Step | undefined, now: Date): Step {
  const { certificate, wanted, nextKey } = seen;
  const { answer } = request;
  const discard: Step = { kind: "discard", request };

  // A failed request stays until the next attempt, for people to look at.
  const failureIsRecorded = request.attempt <= (certificate.status?.failedIssuanceAttempts ?? 0);
  const isOutdated = changesSinceRequest(certificate.spec, wanted, request).length > 0;
  if (isOutdated) return (failureIsRecorded ? backingOff : undefined) ?? discard;
  if (failureIsRecorded && (answer.kind === "failed" || !nextKey)) return backingOff ?? discard;
  if (answer.kind === "failed") return { kind: "fail", request, failure: answer.cause };
  if (!nextKey || isBarred(seen, nextKey)) return discard;
  if (answer.kind === "pending") return { kind: "await", request, message: answer.message };

  const checked = checkAnswer(answer, nextKey, wanted, now);
  if (typeof checked !== "string") {
    const hold = tooEarly(checked, now);
    // Our own issuers go by our clock, so it has been set back since. A new request gets the right time.
    if (hold && seen.issuer.signsLocally) return discard;
    return hold ?? { kind: "store", request, pair: checked };
  }
  if (failureIsRecorded) return backingOff ?? discard;
  const message = `The answer to CertificateRequest ${request.object.metadata.name} was not stored: ${checked}`;
  return { kind: "fail", request, failure: { reason: "Failed", message } };
}

/** Clients would refuse a certificate that is not valid yet, so the present one stays until it is. */
function tooEarly({ leaf }: KeyPair, now: Date): Step | undefined {
  if (leaf.notBefore <= later(now, CLOCK_SKEW)) return undefined;
  const message = `The new certificate is valid only from ${timestamp(leaf.notBefore)}, and is stored then; check the issuer's clock`;
  return { kind: "hold", until: leaf.notBefore, obstacle: { reason: "NotYetValid", message } };
}

/** When the last failure may be followed by another attempt. An edit, a renewal by hand or a cured issuer ends the wait. */
function retryTime({ certificate, issuer }: Observed, backoff: Backoff, now: Date): Date | undefined {
  const { lastFailureTime, failedIssuanceAttempts = 1 } = certificate.status ?? {};
  const issuing = conditionOf(certificate, "Issuing");
  if (!lastFailureTime || issuing?.status !== "False") return undefined;

  const failedAt = new Date(lastFailureTime);
  // A failure in the future was noted before the clock was set back.
  if (failedAt > later(now, CLOCK_SKEW)) return undefined;
  const wasEdited = issuing.observedGeneration !== certificate.metadata.generation;
  if (wasEdited || (issuer.readySince && issuer.readySince > failedAt)) return undefined;

  const shortest = issuing.reason === "Denied" ? Math.min(WAIT_AFTER_DENIAL, backoff.longest) : 0;
  const first = issuer.limitsFailures ? Math.max(FIRST_ACME_WAIT, backoff.first) : backoff.first;
  return later(failedAt, Math.max(shortest, backoffDelay({ ...backoff, first }, failedIssuanceAttempts)));
}

function rateLimit({ allowanceUsedUntil, certificate }: Observed, cause: Cause, now: Date): Step | undefined {
  const until = limitedUntil(allowanceUsedUntil, cause, now);
  if (!until) return undefined;

  const suspicion = isRepair(cause.reason)
    ? `Something else keeps changing or deleting Secret ${certificate.spec.secretName}; stop it, or choose another spec.secretName`
    : "The certificate has been re-issued many times in a row";
  return {
    kind: "hold",
    until,
    obstacle: { reason: "RateLimited", message: `${suspicion}. The next issuance is at ${timestamp(until)}` },
  };
}

/** A wrong `secretName` could replace a CA's key with a leaf's, and that key may exist nowhere else. */
function secretIsItsIssuers({
  certificate: { metadata, spec },
  issuer: { caSecret },
}: Observed): Cause | undefined {
  if (caSecret?.name !== spec.secretName || caSecret.namespace !== metadata.namespace) return undefined;
  return {
    reason: "SecretHoldsCA",
    message: `Secret ${spec.secretName} is where issuer ${spec.issuerRef.name} keeps its CA, which would be overwritten; choose another spec.secretName, or another issuer`,
  };
}

function secretIsImmutable({ secret }: Observed): Cause | undefined {
  if (!secret?.object.immutable) return undefined;
  return {
    reason: "SecretImmutable",
    message: `Secret ${secret.object.metadata.name} is immutable; delete it, or choose another spec.secretName`,
  };
}

function keyMayNotChange(seen: Observed): Cause | undefined {
  const kept = keptKey(seen);
  if (!kept || isDeepStrictEqual(kept.spec, seen.wanted.key)) return undefined;
  return {
    reason: "CannotRegenerateKey",
    message: `spec.privateKey.rotationPolicy is Never, so the ${describeKey(kept.spec)} key stays; set it to Always, or delete the Secret`,
  };
}

function renewalWouldGainNothing({
  cause,
  secret,
  issuer,
}: Observed & { readonly cause: Cause }): Cause | undefined {
  const first = secret?.pair?.firstToExpire;
  if (cause.reason !== "Renewing" || !first || first === secret?.pair?.leaf) return undefined;
  if (!issuer.caExpiry || issuer.caExpiry > first.notAfter) return undefined;
  return {
    reason: "CAExpiring",
    message: `The CA ${certificateLabel(first)} expires at ${timestamp(first.notAfter)}, and a new certificate would end with it; renew the CA`,
  };
}
