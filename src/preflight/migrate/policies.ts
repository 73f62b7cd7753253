import { Certificate } from "../../api/cert-manager/certificate.js";
import { Namespace } from "../../api/kubernetes/core.js";
import type { Requester } from "../../api/policy/approval.js";
import { CertificateRequestPolicy } from "../../api/policy/certificate-request-policy.js";
import { type ApprovalPolicy, loadPolicy } from "../../policy/policy.js";
import { foreseenRequest } from "../../policy/request.js";
import { decideWithRights, rightsOnCluster } from "../../policy/rights.js";
import type { Store } from "../../store/store.js";
import { systemClock } from "../../time/clock.js";
import { finding, type List, type MigrationFinding } from "./finding.js";

/** The policies that would not be Ready, and the Certificates whose next request by `operator` would not be approved. */
export async function policyFindings(
  store: Store,
  list: List,
  operator: Requester,
): Promise<MigrationFinding[]> {
  const findings: MigrationFinding[] = [];
  const policies: ApprovalPolicy[] = [];
  for (const object of await list(CertificateRequestPolicy)) {
    const policy = await loadPolicy(object);
    policies.push(policy);
    findings.push(...policy.problems.map((problem) => finding("refuse", object, problem)));
  }
  if (policies.length === 0) return findings;

  const labels = new Map((await list(Namespace)).map(({ metadata }) => [metadata.name, metadata.labels]));
  const mayUse = rightsOnCluster(store, systemClock);
  for (const certificate of await list(Certificate)) {
    if (Certificate.validateSpec(certificate).length > 0) continue;
    const request = foreseenRequest(certificate, operator);
    const { verdict } = await decideWithRights(request, policies, labels.get(request.namespace), mayUse);
    if (verdict.kind !== "approved") findings.push(finding("deny", certificate, verdict.message));
  }
  return findings;
}
