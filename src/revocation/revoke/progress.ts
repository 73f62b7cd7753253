import {
  type CertificateRevocation,
  type CertificateRevocationStatus,
  WORKING,
} from "../../api/certloom/certificate-revocation.js";
import { answerOf, REPLACED, type RevocationRequest } from "../../api/certloom/revocation-request.js";
import { type Condition, conditionOf, isTrue } from "../../api/condition.js";

type Line = NonNullable<CertificateRevocationStatus["certificates"]>[number];

const MOST_LISTED = 100;
const ORDER: readonly Line["state"][] = ["Failed", "Waiting", "Revoked"];

/** One generation of one revocation. */
export function revocationId({ metadata }: CertificateRevocation): string {
  return `${metadata.uid}/${metadata.generation}`;
}

/** Its `Ready` condition, once all that this generation revokes has been chosen. */
export function readyOf(revocation: CertificateRevocation): Condition | undefined {
  const ready = conditionOf(revocation, "Ready");
  return ready?.observedGeneration === revocation.metadata.generation ? ready : undefined;
}

/** Whether the certificate of a request is revoked. */
export function stateOf(request: RevocationRequest): Line["state"] {
  const reason = answerOf(request)?.reason ?? "Pending";
  if (reason === "Pending") return "Waiting";
  return reason === "Revoked" ? "Revoked" : "Failed";
}

function lineOf(request: RevocationRequest): Line {
  const { serial, replace } = request.spec;
  const answer = answerOf(request);
  const replaced = replace?.length ? conditionOf(request, REPLACED)?.message : undefined;
  const message = [replaced, answer?.message].filter(Boolean).join(". ") || "It is about to be revoked";
  return { serial, state: stateOf(request), message };
}

/** How a revocation stands, by its requests. */
export function revocationProgress(
  requests: readonly RevocationRequest[],
): Omit<CertificateRevocationStatus, "conditions"> & { ready: Condition } {
  const lines = requests
    .map(lineOf)
    .sort((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state) || a.serial.localeCompare(b.serial));
  const revoked = lines.filter(({ state }) => state === "Revoked").length;
  const inUse = requests.find((request) => !isTrue(request, REPLACED));
  const waiting = lines.find(({ state }) => state === "Waiting") ?? (inUse && lineOf(inUse));
  const failed = lines.find(({ state }) => state === "Failed");

  const count =
    lines.length === 0
      ? "There is no unexpired certificate to revoke"
      : `Revoked ${revoked} of ${lines.length}`;
  const trouble = waiting ?? failed;
  const ready: Condition = {
    type: "Ready",
    status: trouble ? "False" : "True",
    reason: waiting ? WORKING : failed ? "Incomplete" : "Revoked",
    message: trouble ? `${count}. Serial number ${trouble.serial}: ${trouble.message}` : count,
  };
  return { ready, total: lines.length, revoked, certificates: lines.slice(0, MOST_LISTED) };
}
