import {
  type AdmissionPolicy,
  manifestsOf,
  matchConstraints,
  type ObjectWithSpec,
} from "./admission-policy.js";
import type { KubeObject } from "./object.js";
import { DECIDED_BY } from "./policy/approval.js";

const REQUESTER_FIELDS = ["username", "uid", "groups", "extra"];

/**
 * Not every cluster can fill in the requester's fields. So each must be absent, or match the real requester.
 */
const requester: AdmissionPolicy = {
  name: "certloom-request-requester",
  resource: "certificaterequests",
  operation: "CREATE",
  validations: REQUESTER_FIELDS.map((field) => ({
    expression:
      `!has(object.spec.${field}) || ` +
      `(has(request.userInfo.${field}) && object.spec.${field} == request.userInfo.${field})`,
    message: `spec.${field} must be left out, or be that of the user who creates the request`,
    reason: "Forbidden",
  })),
};

const fixedSpec: AdmissionPolicy = {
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

const deciderOf = (object: string): string =>
  `${object}.?status.?conditions.orValue([]).filter(c, c.type == '${DECIDED_BY}').map(c, c.?reason.orValue(''))`;

const mayApprove = (signer: string): string =>
  `authorizer.group('cert-manager.io').resource('signers').name(${signer}).check('approve').allowed()`;

/** Variables are evaluated on first use, so the authorizer is asked only when a write approves or denies. */
const approval: AdmissionPolicy = {
  name: "certloom-request-approval",
  resource: "certificaterequests/status",
  operation: "UPDATE",
  variables: {
    before: decisionsOf("oldObject"),
    after: decisionsOf("object"),
    decider: deciderOf("object"),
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
        "size(variables.before) == 0 && size(variables.after) > 0 ? " +
        "variables.decider.all(d, d.startsWith('policy:') || d == 'user:' + request.userInfo.username) : " +
        `variables.decider == ${deciderOf("oldObject")}`,
      message: `the condition ${DECIDED_BY} is set only together with the decision, and may name no other user`,
      reason: "Forbidden",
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

/** The admission policies that guard CertificateRequests, each with its binding. */
export const requestPolicies: readonly KubeObject[] = [requester, fixedSpec, approval].flatMap(manifestsOf);

/** The versions at which clusters serve MutatingAdmissionPolicy, best first. */
export const MUTATING_POLICY_VERSIONS = ["v1", "v1beta1"] as const;

/** The MutatingAdmissionPolicy that names the requester in each new request, and its binding. */
export function requesterStamp(version: string): ObjectWithSpec[] {
  const apiVersion = `admissionregistration.k8s.io/${version}`;
  const name = "certloom-request-stamp";
  const mutations = REQUESTER_FIELDS.map((field) => {
    const patch = `JSONPatch{op: "add", path: "/spec/${field}", value: request.userInfo.${field}}`;
    const expression = `has(object.spec) && has(request.userInfo.${field}) ? [${patch}] : []`;
    return { patchType: "JSONPatch", jsonPatch: { expression } };
  });
  return [
    {
      apiVersion,
      kind: "MutatingAdmissionPolicy",
      metadata: { name },
      spec: {
        failurePolicy: "Fail",
        reinvocationPolicy: "Never",
        matchConstraints: matchConstraints("CREATE", "certificaterequests"),
        mutations,
      },
    },
    { apiVersion, kind: "MutatingAdmissionPolicyBinding", metadata: { name }, spec: { policyName: name } },
  ];
}
