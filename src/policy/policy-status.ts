import { alreadySays, type Condition, conditionPatch } from "../api/condition.js";
import type { ObjectRef } from "../api/object.js";
import { CertificateRequestPolicy } from "../api/policy/certificate-request-policy.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import type { Reviewer } from "./reviewer.js";

/** Adds the controller that says of each policy whether it is Ready. The approver does not wait for that. */
export function addPolicyStatusController(runtime: Runtime, reviewer: Reviewer): void {
  async function reconcile(ref: ObjectRef): Promise<void> {
    const policy = reviewer.policies.get(ref);
    if (!policy) return;

    const { problems } = await reviewer.load(policy);
    const isReady = problems.length === 0;
    const message = isReady ? "The policy is in force" : problems.slice(0, 10).join("; ");
    const ready: Condition = {
      type: "Ready",
      status: isReady ? "True" : "False",
      reason: isReady ? "Ready" : "NotReady",
      message,
      observedGeneration: policy.metadata.generation,
    };
    if (alreadySays(policy, ready)) return;

    const patch = conditionPatch(policy, ready, runtime.clock.now());
    await runtime.store.patch(CertificateRequestPolicy, ref, patch, { subresource: "status" });
    if (!isReady) runtime.events.warning(policy, "NotReady", message);
  }

  runtime.controller({ name: "certificaterequestpolicies", watches: [watch(reviewer.policies)], reconcile });
}
