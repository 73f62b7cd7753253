import { APPROVER } from "../api/policy/approval.js";
import type { JointApprovals } from "../issuer-sdk/joint-approvals.js";
import type { Runtime } from "../runtime/runtime.js";
import { addApprover } from "./approver.js";
import { addCertificatePolicyController } from "./certificates.js";
import { addPolicyStatusController } from "./policy-status.js";
import { type PolicyOptions, Reviewer } from "./reviewer.js";

/** Adds the approver and its companions. With the approver off, policies are left to whichever program approves. */
export function addPolicyControllers(
  runtime: Runtime,
  approvals: JointApprovals,
  options: PolicyOptions,
): void {
  const reviewer = new Reviewer(runtime, options);
  addApprover(runtime, reviewer, approvals, options);
  if (!runtime.enabled(APPROVER)) return;
  addPolicyStatusController(runtime, reviewer);
  addCertificatePolicyController(runtime, reviewer, options);
}
