import { annotations } from "../api/cert-manager/annotations.js";
import { Certificate } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { type Condition, conditionOf, conditionPatch } from "../api/condition.js";
import { controllerOf, type ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import type { Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { later, MINUTE } from "../time/clock.js";

/** The approver's name for `--controllers`. */
export const APPROVER = "certificaterequests-approver";

/** An approver's word on a request. */
export interface Decision {
  readonly type: "Approved" | "Denied";
  readonly reason: string;
  readonly message: string;
}

const APPROVAL: Decision = {
  type: "Approved",
  reason: "cert-manager.io",
  message: "Approved by Certloom's built-in approver",
};

const DENIAL_OF_LEFTOVER: Decision = {
  type: "Denied",
  reason: "cert-manager.io",
  message:
    "The Certificate that made this request no longer owns it, as after a restore, so nobody would use the answer. It can be deleted",
};

/** The condition that approves or denies a request, if it has one. */
export function decisionOn(request: CertificateRequest): Condition | undefined {
  return conditionOf(request, "Denied") ?? conditionOf(request, "Approved");
}

/** Approves or denies a request. It fails with `Conflict` if the request has changed since it was read. */
export async function decide(
  store: Store,
  request: CertificateRequest,
  decision: Decision,
  now: Date,
): Promise<void> {
  const patch = conditionPatch(request, { ...decision, status: "True" }, now);
  await store.patch(CertificateRequest, request.metadata, patch, { subresource: "status" });
}

function awaitsDecision(request: CertificateRequest): boolean {
  const ready = conditionOf(request, "Ready");
  return !decisionOn(request) && ready?.status !== "True" && ready?.reason !== "Failed";
}

/** A backup brings a request back without its status and its owner, so that it looks new. */
function isLeftOver(request: CertificateRequest, certificates: Cache<Certificate>): boolean {
  if (!request.metadata.annotations?.[annotations.certificateRevision]) return false;
  const owner = controllerOf(request);
  if (!owner) return true;
  const namesake = certificates.get({ namespace: request.metadata.namespace, name: owner.name });
  return owner.kind === Certificate.kind && namesake !== undefined && namesake.metadata.uid !== owner.uid;
}

/** Adds the controller that approves every CertificateRequest that it is allowed to. */
export function addApprover(runtime: Runtime): void {
  const requests = runtime.cache(CertificateRequest);
  const certificates = runtime.cache(Certificate);

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    const request = requests.get(ref);
    if (!request || !awaitsDecision(request)) return undefined;
    try {
      const decision = isLeftOver(request, certificates) ? DENIAL_OF_LEFTOVER : APPROVAL;
      await decide(runtime.store, request, decision, runtime.clock.now());
      return undefined;
    } catch (error) {
      if (!failedWith(error, "Forbidden")) throw error;
      // Another approver may be in charge of this signer, or a grant may come, which no watch reports.
      runtime.events.warning(request, "NotApproved", `Certloom may not approve it: ${error.message}`);
      return { againAt: later(runtime.clock.now(), MINUTE) };
    }
  }

  runtime.controller({
    name: APPROVER,
    watches: [
      watch(requests, (request) => (awaitsDecision(request) ? [request.metadata] : [])),
      watch(certificates, () => []),
    ],
    reconcile,
    concurrency: 32,
  });
}
