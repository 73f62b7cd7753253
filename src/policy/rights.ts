import { CertificateRequestPolicy } from "../api/policy/certificate-request-policy.js";
import { isAllowed } from "../store/access.js";
import type { Store } from "../store/store.js";
import { type Clock, SECOND } from "../time/clock.js";
import { allows, decide, type PolicyVerdict, selects } from "./decide.js";
import type { ApprovalPolicy } from "./policy.js";
import { RecentAnswers } from "./recent-answers.js";
import type { PolicyRequest } from "./request.js";

/** Whether the requester has the RBAC verb `use` on a policy, in the request's namespace. */
export type MayUse = (request: PolicyRequest, policy: string) => Promise<boolean>;

/** No watch reports a change of rights, so they are asked about again after this long. */
export const RIGHTS_LIFETIME = 5 * SECOND;

/** Asks the API server. A burst from one requester in one namespace shares an answer. */
export function rightsOnCluster(store: Store, clock: Clock): MayUse {
  const answers = new RecentAnswers<boolean>(clock, RIGHTS_LIFETIME);
  const { group, plural: resource } = CertificateRequestPolicy;
  return ({ requester, namespace }, name) =>
    answers.get(JSON.stringify([name, namespace, requester]), () =>
      isAllowed(store, requester, { verb: "use", group, resource, name, namespace }),
    );
}

/** A verdict, and whether a grant of `use` could change it. */
export interface Review {
  readonly verdict: PolicyVerdict;
  readonly dependsOnRights: boolean;
}

/**
 * Decides as `decide` does, and asks about no more policies than the verdict depends on. The policy
 * named `likely` is tried first, which can change only which policy approves.
 */
export async function decideWithRights(
  request: PolicyRequest,
  policies: readonly ApprovalPolicy[],
  namespaceLabels: Record<string, string> | undefined,
  mayUse: MayUse,
  likely?: string,
): Promise<Review> {
  const selecting = policies.filter((policy) => selects(policy, request, namespaceLabels));
  const unusable = new Set<string>();
  const likelyFirst = selecting.toSorted((a, b) => Number(b.name === likely) - Number(a.name === likely));
  for (const policy of likelyFirst) {
    if (!allows(policy, request)) continue;
    if (await mayUse(request, policy.name)) {
      return { verdict: { kind: "approved", policy: policy.name }, dependsOnRights: false };
    }
    unusable.add(policy.name);
  }

  const anotherWouldAllow = unusable.size > 0;
  for (const { name } of selecting) {
    if (!unusable.has(name) && !(await mayUse(request, name))) unusable.add(name);
  }
  const verdict = decide(request, selecting, { namespaceLabels, unusable });
  return { verdict, dependsOnRights: anotherWouldAllow || (verdict.kind === "waiting" && unusable.size > 0) };
}
