import { Certificate } from "../../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { CertificateRequestPolicy } from "../../../api/policy/certificate-request-policy.js";
import { addPolicyControllers } from "../../../policy/index.js";
import { unloadedPolicyAmong } from "../../../policy/manifests.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import type { OperatorFeature } from "../feature.js";

interface Flags {
  readonly requirePolicy: boolean;
  readonly policyReportOnly: boolean;
}

/** The approver, and the CertificateRequestPolicies that it applies. */
export const policyFeature: OperatorFeature<Flags> = {
  kinds: [CertificateRequestPolicy, CertificateRequest, Certificate],

  flags: () => [
    booleanFlag("require-policy", "approve nothing while there is no CertificateRequestPolicy", false),
    booleanFlag(
      "policy-report-only",
      "approve every request, and report those that policies would not",
      false,
    ),
  ],

  setUp(runtime, { requirePolicy, policyReportOnly }, { mode, authority, approvals, manifestProblems }) {
    addPolicyControllers(runtime, approvals, {
      checkRights: mode === "cluster",
      requirePolicy,
      isCompromised: authority.revocations.isCompromised,
      reportOnly: policyReportOnly,
      unloadedPolicy: manifestProblems && (() => unloadedPolicyAmong(manifestProblems())),
    });
  },
};
