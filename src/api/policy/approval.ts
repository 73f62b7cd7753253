import type { CertificateRequest, CertificateRequestSpec } from "../cert-manager/certificate-request.js";
import { type Condition, conditionOf, transition, withCondition } from "../condition.js";

/** The approver's name for `--controllers`. */
export const APPROVER = "certificaterequests-approver";

/** The reason of a decision by the built-in approver where there is no policy. */
export const BUILT_IN_REASON = "cert-manager.io";

/** The reason of a decision by policies, as approver-policy gives it. */
export const POLICY_REASON = "policy.cert-manager.io";

/**
 * The condition that is written together with `Approved` or `Denied`. Its reason is `user:NAME` or
 * `policy:NAME,NAME`. An admission policy makes it immutable, and stops a user from writing another user's
 * name.
 */
export const DECIDED_BY = "certloom.dev/DecidedBy";

/** The condition of a request that no policy can decide yet. The decision removes it. */
export const AWAITING_POLICY = "certloom.dev/AwaitingPolicy";

/** The condition of an issued Certificate whose next request the policies would deny, or leave waiting. */
export const RENEWAL_DENIED = "RenewalDenied";

/** Who or what decided on a request. */
export type Decider =
  /** The policy that approved it, or all those that rejected it. */
  | { readonly kind: "policy"; readonly policies: readonly string[] }
  | { readonly kind: "user"; readonly username: string };

/** An approver's decision on a request. */
export interface Decision {
  readonly type: "Approved" | "Denied";
  readonly reason: string;
  readonly message: string;
  /**
   * Missing for the built-in approver without a policy, and for other programs. Then only `reason` says who
   * decided.
   */
  readonly by?: Decider;
}

/** Why a request is neither approved nor denied by policy. */
export interface PolicyWait {
  readonly reason: "NoPolicy" | "PolicyNotUsable" | "PolicyNotReady" | "PoliciesNotLoaded";
  /** It ends by saying how to fix the problem. */
  readonly message: string;
}

/** Who made a request. An admission policy ensures that these fields match the real requester. */
export type Requester = Pick<CertificateRequestSpec, "username" | "uid" | "groups" | "extra">;

/** The approval or denial of a request, if it has one. */
export function decisionOn(request: CertificateRequest): Decision | undefined {
  const denied = conditionOf(request, "Denied");
  const condition = denied ?? conditionOf(request, "Approved");
  if (!condition) return undefined;
  const { reason = "", message = "" } = condition;
  return { type: denied ? "Denied" : "Approved", reason, message, by: deciderOf(request) };
}

function deciderOf(request: CertificateRequest): Decider | undefined {
  const [, kind, name = ""] =
    /^(user|policy):(.+)$/s.exec(conditionOf(request, DECIDED_BY)?.reason ?? "") ?? [];
  if (kind === "user") return { kind, username: name };
  return kind === "policy" ? { kind, policies: name.split(",") } : undefined;
}

/** Who or what decided, for people and for the history: `user alice`, `policy web`, or else the reason. */
export function describeDecider({ by, reason }: Pick<Decision, "by" | "reason">): string {
  if (!by) return reason;
  return by.kind === "user" ? `user ${by.username}` : `policy ${by.policies.join(", ")}`;
}

/** Why a request waits for a policy, if it does. */
export function policyWaitOf(request: CertificateRequest): PolicyWait | undefined {
  const condition = decisionOn(request) ? undefined : conditionOf(request, AWAITING_POLICY);
  return condition && { reason: condition.reason as PolicyWait["reason"], message: condition.message ?? "" };
}

/** The status patch that records a decision. It fails if the request has changed since it was read. */
export function decisionPatch(
  request: CertificateRequest,
  { by, ...decision }: Decision,
  now: Date,
): { metadata: { resourceVersion?: string }; status: { conditions: Condition[] } } {
  const added: Condition[] = [{ ...decision, status: "True" }];
  if (by) {
    const reason = by.kind === "user" ? `user:${by.username}` : `policy:${by.policies.join(",")}`;
    added.push({ type: DECIDED_BY, status: "True", reason });
  }
  const kept = (request.status?.conditions ?? []).filter(
    ({ type }) => type !== AWAITING_POLICY && type !== DECIDED_BY,
  );
  return {
    metadata: { resourceVersion: request.metadata.resourceVersion },
    status: {
      conditions: added.reduce((all, each) => withCondition(all, transition(request, each, now)), kept),
    },
  };
}
