import { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { Namespace } from "../../api/kubernetes/core.js";
import { pathLengthProblem } from "../../api/policy/annotations.js";
import type { Requester } from "../../api/policy/approval.js";
import { CertificateRequestPolicy } from "../../api/policy/certificate-request-policy.js";
import { decide } from "../../policy/decide.js";
import { type ApprovalPolicy, loadPolicy } from "../../policy/policy.js";
import { foreseenRequest, type PolicyRequest, readPolicyRequest } from "../../policy/request.js";
import { describeObject, type ManifestProblem } from "../../store/folder/manifests/problem.js";
import type { Manifest } from "../../store/folder/manifests/read-manifests.js";
import { isValid } from "./references.js";

/** What the policies among `manifests` would say of their Certificates and requests. Selectors alone decide. */
export async function policyProblems(
  manifests: readonly Manifest[],
  requester?: Requester,
): Promise<ManifestProblem[]> {
  const problems: ManifestProblem[] = [];
  const add = (
    { file, line, object }: Manifest,
    severity: ManifestProblem["severity"],
    message: string,
  ): void => {
    problems.push({ file, line, severity, object: describeObject(object), message });
  };

  const policies: ApprovalPolicy[] = [];
  for (const manifest of manifests.filter(isValid(CertificateRequestPolicy))) {
    const policy = await loadPolicy(manifest.object);
    policies.push(policy);
    for (const problem of policy.problems) add(manifest, "error", problem);
  }
  const labels = new Map(
    manifests.filter(isValid(Namespace)).map(({ object: { metadata } }) => [metadata.name, metadata.labels]),
  );

  const judge = (manifest: Manifest, read: () => PolicyRequest): void => {
    if (policies.length === 0) return;
    const request = read();
    const verdict = decide(request, policies, { namespaceLabels: labels.get(request.namespace) });
    if (verdict.kind === "denied") add(manifest, "error", `would be denied: ${verdict.message}`);
    // The cluster may have a policy for it that is not in these files.
    if (verdict.kind === "waiting") add(manifest, "warning", `would wait for approval: ${verdict.message}`);
  };
  for (const manifest of manifests.filter(isValid(Certificate))) {
    const ofPathLength = pathLengthProblem(manifest.object);
    if (ofPathLength) add(manifest, "error", ofPathLength);
    else judge(manifest, () => foreseenRequest(manifest.object, requester));
  }
  for (const manifest of manifests.filter(isValid(CertificateRequest))) {
    judge(manifest, () => readPolicyRequest(manifest.object));
  }
  return problems;
}
