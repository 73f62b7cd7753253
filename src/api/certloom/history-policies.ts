import { type AdmissionPolicy, manifestsOf } from "../admission-policy.js";
import type { KubeObject } from "../object.js";
import { HISTORY_NAMESPACE_LABEL } from "./history-batch.js";

/**
 * RBAC cannot limit a permission to objects with a label. Without this policy, anyone who can run a Pod
 * beside a single-namespace operator could use its ServiceAccount to erase the history of all other
 * namespaces.
 */
const ownBatchesOnly: AdmissionPolicy = {
  name: "certloom-history-deletion",
  api: { group: "certloom.dev", version: "v1alpha1" },
  resource: "historybatches",
  operation: "DELETE",
  variables: { owner: `oldObject.metadata.?labels[?'${HISTORY_NAMESPACE_LABEL}'].orValue('')` },
  validations: [
    {
      expression:
        "request.userInfo.username.startsWith('system:serviceaccount:' + variables.owner + ':') || " +
        "authorizer.group('').resource('secrets').check('delete').allowed()",
      message: "deleting the history of other namespaces takes the right to delete Secrets in all of them",
      reason: "Forbidden",
    },
  ],
};

/** The admission policy that guards the history, and its binding. */
export const historyPolicies: readonly KubeObject[] = manifestsOf(ownBatchesOnly);
