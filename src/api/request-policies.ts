import type { KubeObject } from "./object.js";

type Manifest = KubeObject & { spec: object };

/** A CEL expression that must hold, and what the user is told when it does not. */
interface Validation {
  readonly expression: string;
  readonly message?: string;
  readonly messageExpression?: string;
  readonly reason?: "Forbidden";
}

interface Policy {
  readonly name: string;
  readonly resource: string;
  readonly operation: "CREATE" | "UPDATE";
  readonly variables?: Readonly<Record<string, string>>;
  readonly validations: readonly Validation[];
}

/** Nothing fills these fields in, so each is either left out or true. */
const requester: Policy = {
  name: "certloom-request-requester",
  resource: "certificaterequests",
  operation: "CREATE",
  validations: ["username", "uid", "groups", "extra"].map((field) => ({
    expression:
      `!has(object.spec.${field}) || ` +
      `(has(request.userInfo.${field}) && object.spec.${field} == request.userInfo.${field})`,
    message: `spec.${field} must be left out, or be that of the user who creates the request`,
    reason: "Forbidden",
  })),
};

const fixedSpec: Policy = {
  name: "certloom-request-spec",
  resource: "certificaterequests",
  operation: "UPDATE",
  validations: [
    {
      expression: "object.spec == oldObject.spec",
      message: "spec cannot change once the request exists: create another request",
    },
  ],
};

const decisionsOf = (object: string): string =>
  `${object}.?status.?conditions.orValue([]).filter(c, c.type in ['Approved', 'Denied'])`;

const mayApprove = (signer: string): string =>
  `authorizer.group('cert-manager.io').resource('signers').name(${signer}).check('approve').allowed()`;

/** Variables are evaluated on first use, so a write that decides nothing never asks the authorizer. */
const approval: Policy = {
  name: "certloom-request-approval",
  resource: "certificaterequests/status",
  operation: "UPDATE",
  variables: {
    before: decisionsOf("oldObject"),
    after: decisionsOf("object"),
    kind: "object.spec.issuerRef.?kind.orValue('')",
    group: "object.spec.issuerRef.?group.orValue('')",
    // CEL has no discovery, so the plural and the scope come from the kind's name.
    signers:
      "(variables.kind == '' ? 'issuer' : variables.kind.lowerAscii()) + 's.' + " +
      "(variables.group == '' ? 'cert-manager.io' : variables.group) + '/'",
    signer:
      "variables.signers + (variables.kind.contains('Cluster') ? '' : request.namespace + '.') + " +
      "object.spec.issuerRef.name",
  },
  validations: [
    {
      expression: "size(variables.before) == 0 || variables.after == variables.before",
      message: "status.conditions: the request is already approved or denied, and that is final",
      reason: "Forbidden",
    },
    {
      expression:
        "size(variables.before) > 0 || size(variables.after) == 0 || " +
        "(size(variables.after) == 1 && variables.after[0].status == 'True')",
      message: 'status.conditions may hold either Approved or Denied, with status "True"',
    },
    {
      expression:
        "size(variables.before) > 0 || size(variables.after) == 0 || " +
        `${mayApprove("variables.signers + '*'")} || ${mayApprove("variables.signer")}`,
      messageExpression:
        "'approving or denying this request takes the verb approve on the resource " +
        "signers.cert-manager.io named ' + variables.signer",
      reason: "Forbidden",
    },
  ],
};

function manifestsOf({ name, resource, operation, variables, validations }: Policy): Manifest[] {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const rule = {
    apiGroups: ["cert-manager.io"],
    apiVersions: ["v1"],
    operations: [operation],
    resources: [resource],
  };
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name },
      spec: {
        failurePolicy: "Fail",
        matchConstraints: { resourceRules: [rule] },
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

/** The admission policies that guard CertificateRequests, each with its binding. */
export const requestPolicies: readonly KubeObject[] = [requester, fixedSpec, approval].flatMap(manifestsOf);
