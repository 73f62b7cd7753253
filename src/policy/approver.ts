import { Counter } from "prom-client";
import { annotations } from "../api/cert-manager/annotations.js";
import { Certificate } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { alreadySays, type Condition, conditionOf, conditionPatch } from "../api/condition.js";
import { controllerOf, type ObjectRef } from "../api/object.js";
import {
  APPROVER,
  AWAITING_POLICY,
  BUILT_IN_REASON,
  type Decision,
  decisionOn,
  POLICY_REASON,
  type PolicyWait,
  policyWaitOf,
} from "../api/policy/approval.js";
import { COMPROMISED_KEY } from "../authority/issue.js";
import type { JointApprovals } from "../issuer-sdk/joint-approvals.js";
import { PkiError, parseRequest } from "../pki/index.js";
import type { Cache } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import { sampledGauge } from "../runtime/metrics.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import { failedWith } from "../store/store-error.js";
import { later, MINUTE } from "../time/clock.js";
import { readPolicyRequest } from "./request.js";
import type { PolicyOptions, Reviewer } from "./reviewer.js";

const APPROVAL: Decision = {
  type: "Approved",
  reason: BUILT_IN_REASON,
  message: "Approved by Certloom's built-in approver",
};

const DENIAL_OF_LEFTOVER: Decision = {
  type: "Denied",
  reason: BUILT_IN_REASON,
  message:
    "The Certificate that made this request no longer owns it, as after a restore, so nobody would use the answer. It can be deleted",
};

const DENIAL_OF_COMPROMISED_KEY: Decision = {
  type: "Denied",
  reason: BUILT_IN_REASON,
  message: `No issuer may sign it: ${COMPROMISED_KEY}`,
};

/** A CSR that cannot be read has no key. Its issuer refuses it. */
function keyOfRequest({ spec }: CertificateRequest): { spki: Buffer } {
  try {
    return parseRequest(Buffer.from(spec.request ?? "", "base64"), { verify: false });
  } catch (error) {
    if (error instanceof PkiError) return { spki: Buffer.alloc(0) };
    throw error;
  }
}

function awaitsDecision(request: CertificateRequest): boolean {
  const ready = conditionOf(request, "Ready");
  // cert-manager's CRD lets a request go without a spec.
  return (
    Boolean(request.spec?.issuerRef) &&
    !decisionOn(request) &&
    ready?.status !== "True" &&
    ready?.reason !== "Failed"
  );
}

/** A backup brings a request back without its status and its owner, so that it looks new. */
function isLeftOver(request: CertificateRequest, certificates: Cache<Certificate>): boolean {
  if (!request.metadata.annotations?.[annotations.certificateRevision]) return false;
  const owner = controllerOf(request);
  if (!owner) return true;
  const namesake = certificates.get({ namespace: request.metadata.namespace, name: owner.name });
  return owner.kind === Certificate.kind && namesake !== undefined && namesake.metadata.uid !== owner.uid;
}

/** Adds the controller that approves and denies CertificateRequests. */
export function addApprover(
  runtime: Runtime,
  reviewer: Reviewer,
  approvals: JointApprovals,
  { isCompromised, reportOnly }: PolicyOptions,
): void {
  const { store, clock, events } = runtime;
  const requests = runtime.cache(CertificateRequest);
  const certificates = runtime.cache(Certificate);
  const undecided = requests.index((request) => (awaitsDecision(request) ? [""] : []));
  const denials = new Counter({
    name: "certloom_policy_denials_total",
    help: "CertificateRequests that policies denied or, with enforced false, would have held up.",
    labelNames: ["namespace", "enforced"],
    registers: [runtime.metrics],
  });
  sampledGauge(
    runtime.metrics,
    "certloom_policy_waiting_requests",
    "CertificateRequests that wait for a policy.",
    () => countByNamespace(undecided("").filter(policyWaitOf)),
  );

  async function record(request: CertificateRequest, decision: Decision): Promise<undefined> {
    await approvals.record(request, decision);
  }

  async function recordWait(request: CertificateRequest, { reason, message }: PolicyWait): Promise<void> {
    const condition: Condition = { type: AWAITING_POLICY, status: "True", reason, message };
    if (alreadySays(request, condition)) return;
    const patch = conditionPatch(request, condition, clock.now());
    await store.patch(CertificateRequest, request.metadata, patch, { subresource: "status" });
    events.warning(request, reason, message);
  }

  async function judge(request: CertificateRequest): Promise<Outcome> {
    if (isLeftOver(request, certificates)) return await record(request, DENIAL_OF_LEFTOVER);
    if (await isCompromised(() => keyOfRequest(request)))
      return await record(request, DENIAL_OF_COMPROMISED_KEY);
    const { verdict, recheck } = await reviewer.review(() => readPolicyRequest(request));
    if (verdict.kind === "approved") {
      const message = `Approved by CertificateRequestPolicy ${verdict.policy}`;
      const by = { kind: "policy", policies: [verdict.policy] } as const;
      return await record(request, { type: "Approved", reason: POLICY_REASON, message, by });
    }
    if (!("message" in verdict)) return verdict.kind === "open" ? await record(request, APPROVAL) : recheck;

    const { message } = verdict;
    if (reportOnly) {
      await record(request, { ...APPROVAL, message: `Approved because policies only report. ${message}` });
      events.warning(request, verdict.kind === "denied" ? "WouldBeDenied" : "WouldWait", message);
    } else if (verdict.kind === "denied") {
      const by = { kind: "policy", policies: verdict.policies } as const;
      await record(request, { type: "Denied", reason: POLICY_REASON, message, by });
    } else {
      await recordWait(request, verdict);
      return recheck;
    }
    denials.inc({ namespace: request.metadata.namespace, enforced: String(!reportOnly) });
    return undefined;
  }

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    const request = requests.get(ref);
    if (!request || !awaitsDecision(request)) return undefined;
    try {
      return await judge(request);
    } catch (error) {
      if (!failedWith(error, "Forbidden")) throw error;
      // Another approver may be in charge of this signer, or a grant may come, which no watch reports.
      events.warning(request, "NotApproved", `Certloom may not approve it: ${error.message}`);
      return { againAt: later(clock.now(), MINUTE) };
    }
  }

  runtime.controller({
    name: APPROVER,
    watches: [
      watch(requests, (request) => (awaitsDecision(request) ? [request.metadata] : [])),
      watch(certificates, () => []),
      reviewer.watch(() => undecided("").map(({ metadata }) => metadata)),
    ],
    reconcile,
    // Many workers, because most only wait: an approval is written with its answer, after a batch of the
    // history.
    concurrency: 128,
  });
}

function countByNamespace(requests: readonly CertificateRequest[]) {
  const counts = new Map<string, number>();
  for (const {
    metadata: { namespace = "" },
  } of requests)
    counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
  return [...counts].map(([namespace, value]) => ({ labels: { namespace }, value }));
}
