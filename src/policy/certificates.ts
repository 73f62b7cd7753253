import { annotations } from "../api/cert-manager/annotations.js";
import { byOwningCertificate, Certificate } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { alreadySays, type Condition, conditionOf, conditionPatch } from "../api/condition.js";
import { controllerOf, keyOf, type ObjectRef } from "../api/object.js";
import { maxPathLengthOf } from "../api/policy/annotations.js";
import { decisionOn, POLICY_REASON, RENEWAL_DENIED } from "../api/policy/approval.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import { Identity } from "../store/access.js";
import { later, MINUTE } from "../time/clock.js";
import { foreseenRequest, readPolicyRequest } from "./request.js";
import type { PolicyOptions, Reviewer, Ruling } from "./reviewer.js";

/** Long, because a missing grant of `use` can affect every Certificate, and only a warning waits for it. */
const RECHECK_WARNING_AFTER = MINUTE;

function wasDenied(certificate: Certificate): boolean {
  const issuing = conditionOf(certificate, "Issuing");
  return issuing?.status === "False" && issuing.reason === "Denied";
}

function approvingPolicyOf(request: CertificateRequest): string | undefined {
  const decision = decisionOn(request);
  return decision?.type === "Approved" && decision.by?.kind === "policy"
    ? decision.by.policies[0]
    : undefined;
}

/**
 * Adds the controller that applies policy changes to Certificates. It ends the backoff after a denial if the
 * request would now be approved, and warns if the next renewal would not be.
 */
export function addCertificatePolicyController(
  runtime: Runtime,
  reviewer: Reviewer,
  options: PolicyOptions,
): void {
  const { store, clock } = runtime;
  const certificates = runtime.cache(Certificate);
  const requests = runtime.cache(CertificateRequest);
  const identity = new Identity(store);
  const deniedByOwner = requests.index((request) => {
    const decision = decisionOn(request);
    const owner = controllerOf(request);
    return owner && decision?.type === "Denied" && decision.reason === POLICY_REASON ? [owner.uid] : [];
  });
  const requestsOf = requests.index(byOwningCertificate);

  /** The policy that approved a Certificate before will most likely do so again, which saves trying the others. */
  function reviewNext(certificate: Certificate): Promise<Ruling> {
    const likely = requestsOf(keyOf(certificate.metadata)).map(approvingPolicyOf).findLast(Boolean);
    const read = async () => foreseenRequest(certificate, await identity.get());
    return reviewer.review(read, likely);
  }

  async function setCondition(certificate: Certificate, condition: Condition): Promise<void> {
    const next = { ...condition, observedGeneration: certificate.metadata.generation };
    if (alreadySays(certificate, next)) return;
    const patch = conditionPatch(certificate, next, clock.now());
    await store.patch(Certificate, certificate.metadata, patch, { subresource: "status" });
  }

  /**
   * Judge the denied request itself again. A predicted request could differ from it, and then retries would
   * never end.
   */
  async function retryIfAllowed(certificate: Certificate): Promise<Outcome> {
    const revision = String((certificate.status?.revision ?? 0) + 1);
    const denied = deniedByOwner(certificate.metadata.uid ?? "").find(
      ({ metadata }) => metadata.annotations?.[annotations.certificateRevision] === revision,
    );
    if (!denied) return undefined;

    const request = readPolicyRequest(denied);
    // An edit of the spec ends the wait by itself, but one of an annotation does not.
    const pathLengthChanged =
      request.isCA && "key" in request.csr && request.csr.maxPathLength !== maxPathLengthOf(certificate);
    const { verdict, recheck } = await (pathLengthChanged
      ? reviewNext(certificate)
      : reviewer.review(() => request));
    if (verdict.kind !== "approved" && verdict.kind !== "open" && !options.reportOnly) return recheck;

    const message = "The policies no longer deny the request";
    await setCondition(certificate, { type: "Issuing", status: "True", reason: "PolicyChanged", message });
    return undefined;
  }

  async function warnOfRenewal(certificate: Certificate): Promise<Outcome> {
    const { verdict, recheck }: Ruling = options.reportOnly
      ? { verdict: { kind: "open" } }
      : await reviewNext(certificate);
    if (verdict.kind === "loading") return recheck;

    if ("message" in verdict) {
      const reason = verdict.kind === "denied" ? "Denied" : verdict.reason;
      await setCondition(certificate, {
        type: RENEWAL_DENIED,
        status: "True",
        reason,
        message: verdict.message,
      });
    } else if (conditionOf(certificate, RENEWAL_DENIED)) {
      const { resourceVersion } = certificate.metadata;
      const conditions = certificate.status?.conditions?.filter(({ type }) => type !== RENEWAL_DENIED);
      const patch = { metadata: { resourceVersion }, status: { conditions } };
      await store.patch(Certificate, certificate.metadata, patch, { subresource: "status" });
    }
    return recheck && { againAt: later(clock.now(), RECHECK_WARNING_AFTER) };
  }

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    const certificate = certificates.get(ref);
    if (!certificate || !isConcerned(certificate)) return undefined;
    const afterDenial = wasDenied(certificate) ? await retryIfAllowed(certificate) : undefined;
    // After a write, the next pass has the new version.
    if (certificates.get(ref) !== certificate || !certificate.status?.notAfter) return afterDenial;
    const afterWarning = await warnOfRenewal(certificate);
    return afterDenial ?? afterWarning;
  }

  function isConcerned(certificate: Certificate): boolean {
    if (wasDenied(certificate) || conditionOf(certificate, RENEWAL_DENIED)) return true;
    return Boolean(certificate.status?.notAfter) && (options.requirePolicy || reviewer.hasPolicies);
  }

  runtime.controller({
    name: "certificates-policy",
    watches: [
      watch(certificates, (certificate) => (isConcerned(certificate) ? [certificate.metadata] : [])),
      watch(requests, () => []),
      reviewer.watch(() => certificates.list().map(({ metadata }) => metadata)),
    ],
    reconcile,
  });
}
