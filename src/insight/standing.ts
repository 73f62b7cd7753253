import type { Certificate } from "../api/cert-manager/certificate.js";
import { type Condition, conditionOf } from "../api/condition.js";

/** What a Certificate's status says is amiss with its issuance. */
export interface Trouble {
  /** `waiting` may pass by itself. */
  readonly state: "broken" | "waiting";
  readonly reason: string;
  readonly message: string;
}

/** Reasons of `Ready` that only say why an issuance has begun. */
const ROUTINE = new Set([
  "DoesNotExist",
  "MissingData",
  "TemporaryCertificate",
  "IncorrectIssuer",
  "RequestChanged",
  "SecretMismatch",
  "SecretOverwritten",
  "InvalidKeyPair",
  "InvalidCertificate",
]);

/** An issuance that is held up names its obstacle in the message of `Issuing`, after the cause. */
const OBSTACLE =
  /\. (Issuer(?:NotFound|NotReady)|CAExpiring|NotYetValid|RateLimited|CannotRegenerateKey|\w+Refused|SecretImmutable|SecretHoldsCA): /;

/** What is amiss with a Certificate, by its own status and the time. */
export function troubleOf(certificate: Certificate, now: Date): Trouble | undefined {
  const { metadata, status } = certificate;
  const ready = conditionOf(certificate, "Ready");
  const issuing = conditionOf(certificate, "Issuing");
  const as = (state: Trouble["state"], { reason = "", message = "" }: Condition): Trouble => ({
    state,
    reason,
    message,
  });

  if (issuing?.status === "False") return as("broken", issuing);
  if (ready && ready.status !== "True")
    return as(ROUTINE.has(ready.reason ?? "") ? "waiting" : "broken", ready);
  if (status?.notAfter && new Date(status.notAfter) <= now) {
    return { state: "broken", reason: "Expired", message: `It expired at ${status.notAfter}` };
  }
  if (!ready || (ready.observedGeneration ?? Infinity) < (metadata.generation ?? 0)) {
    return { state: "waiting", reason: "Pending", message: "No controller has looked at its spec yet" };
  }
  if (!issuing) return undefined;
  const obstacle = OBSTACLE.exec(issuing.message ?? "")?.[1];
  return obstacle ? { ...as("broken", issuing), reason: obstacle } : as("waiting", issuing);
}
