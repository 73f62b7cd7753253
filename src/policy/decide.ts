import { matchesLabels } from "../api/label-selector.js";
import type { PolicyWait } from "../api/policy/approval.js";
import type { ApprovalPolicy } from "./policy.js";
import type { PolicyRequest } from "./request.js";
import { violations } from "./violations.js";
import { matchesAny, matchesWildcard } from "./wildcard.js";

/** What policies say of a request. */
export type PolicyVerdict =
  | { readonly kind: "approved"; readonly policy: string }
  | { readonly kind: "denied"; readonly policies: readonly string[]; readonly message: string }
  | ({ readonly kind: "waiting" } & PolicyWait);

/** What a decision needs to know besides the request and the policies. */
export interface Circumstances {
  readonly namespaceLabels?: Record<string, string>;
  /** The policies that the requester has no right to `use`. */
  readonly unusable?: ReadonlySet<string>;
}

const MOST_POLICIES_NAMED = 5;
const MOST_VIOLATIONS_NAMED = 5;

/** Whether a policy's selector matches a request. */
export function selects(
  { spec }: ApprovalPolicy,
  request: PolicyRequest,
  namespaceLabels?: Record<string, string>,
): boolean {
  const { issuerRef, namespace } = spec.selector;
  const names = namespace?.matchNames ?? [];
  return (
    (names.length === 0 || matchesAny(names, request.namespace)) &&
    (["name", "kind", "group"] as const).every((part) =>
      matchesWildcard(issuerRef?.[part] ?? "*", request.issuerRef[part]),
    ) &&
    (!namespace?.matchLabels ||
      // The API server gives every namespace this label, and a folder does not.
      matchesLabels(
        { matchLabels: namespace.matchLabels },
        { ...namespaceLabels, "kubernetes.io/metadata.name": request.namespace },
      ))
  );
}

/** Whether a policy is Ready and finds nothing wrong with a request. */
export function allows(policy: ApprovalPolicy, request: PolicyRequest): boolean {
  return policy.problems.length === 0 && violations(policy, request).next().done === true;
}

/** Decides. One policy that allows the request is enough; it is denied only if some reject it and none allows it. */
export function decide(
  request: PolicyRequest,
  policies: readonly ApprovalPolicy[],
  { namespaceLabels, unusable }: Circumstances = {},
): PolicyVerdict {
  const selecting = policies.filter((policy) => selects(policy, request, namespaceLabels));
  const usable = selecting.filter(({ name }) => !unusable?.has(name));
  const ready = usable.filter(({ problems }) => problems.length === 0);

  const approving = ready.find((policy) => allows(policy, request));
  if (approving) return { kind: "approved", policy: approving.name };
  if (ready.length > 0) return denial(request, ready);

  const [broken] = usable;
  if (broken) {
    const message = `CertificateRequestPolicy ${broken.name} selects it but is not Ready: ${broken.problems[0]}`;
    return { kind: "waiting", reason: "PolicyNotReady", message };
  }
  const { namespace, issuerRef, requester } = request;
  if (selecting.length > 0) {
    const names = selecting.slice(0, MOST_POLICIES_NAMED).map(({ name }) => name);
    const user = requester.username ?? "the group system:authenticated";
    const message = `The requester may use none of the CertificateRequestPolicies that select it (${names.join(", ")}); grant ${user} the verb use on one, in namespace ${namespace}`;
    return { kind: "waiting", reason: "PolicyNotUsable", message };
  }
  const message = `No CertificateRequestPolicy selects it; add one for ${issuerRef.kind} ${issuerRef.name} and namespace ${namespace}`;
  return { kind: "waiting", reason: "NoPolicy", message };
}

/** The policies that came closest are named first: one of them was probably meant. */
function denial(request: PolicyRequest, policies: readonly ApprovalPolicy[]): PolicyVerdict {
  const rejections = policies
    .map((policy) => ({ name: policy.name, found: firstViolations(policy, request) }))
    .sort((a, b) => a.found.length - b.found.length);
  const told = rejections
    .slice(0, MOST_POLICIES_NAMED)
    .map(({ name, found }) => `CertificateRequestPolicy ${name}: ${found.join("; ")}`);
  if (rejections.length > told.length) told.push(`${rejections.length - told.length} more reject it too`);
  return { kind: "denied", policies: rejections.map(({ name }) => name), message: told.join(". ") };
}

function firstViolations(policy: ApprovalPolicy, request: PolicyRequest): string[] {
  const found: string[] = [];
  for (const violation of violations(policy, request)) {
    if (found.length === MOST_VIOLATIONS_NAMED) return [...found, "and more"];
    found.push(violation);
  }
  return found;
}
