import type { KubeObject } from "./object.js";

/** An object with a spec of any shape. */
export type ObjectWithSpec = KubeObject & { spec: object };

/** A CEL expression that must hold, and what the user is told when it does not. */
interface Validation {
  readonly expression: string;
  readonly message?: string;
  readonly messageExpression?: string;
  readonly reason?: "Forbidden";
}

/** A ValidatingAdmissionPolicy on one resource. */
export interface AdmissionPolicy {
  readonly name: string;
  /** `cert-manager.io/v1` unless given. */
  readonly api?: { readonly group: string; readonly version: string };
  readonly resource: string;
  readonly operation: "CREATE" | "UPDATE" | "DELETE";
  readonly variables?: Readonly<Record<string, string>>;
  readonly validations: readonly Validation[];
}

/** The `matchConstraints` of an admission policy. */
export function matchConstraints(
  operation: AdmissionPolicy["operation"],
  resource: string,
  { group, version } = { group: "cert-manager.io", version: "v1" },
): object {
  const rule = {
    apiGroups: [group],
    apiVersions: [version],
    operations: [operation],
    resources: [resource],
  };
  return { resourceRules: [rule] };
}

/** A policy and its binding. */
export function manifestsOf({
  name,
  api,
  resource,
  operation,
  variables,
  validations,
}: AdmissionPolicy): ObjectWithSpec[] {
  const apiVersion = "admissionregistration.k8s.io/v1";
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name },
      spec: {
        failurePolicy: "Fail",
        matchConstraints: matchConstraints(operation, resource, api),
        ...(variables && {
          variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
        }),
        validations,
      },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}
