import type { Ingress } from "../../api/kubernetes/networking.js";
import type { View } from "../inputs/source.js";
import { type HostPattern, isChallenge } from "../model/routing.js";
import { pathsOf, tlsEntriesOf } from "./ingress-rules.js";

/** Ingresses of one host that are built together, each list with the oldest first. */
export interface HostGroup<Member> {
  /** Those of one namespace. They alone set what holds for the whole host. */
  readonly own: readonly Member[];
  /** Those of other namespaces. They add paths, and a certificate if `own` names none. */
  readonly guests: readonly Member[];
}

/** Whether an Ingress uses a host for anything besides an ACME solver's route. */
export function claimsHost(ingress: Ingress, host: HostPattern): boolean {
  const isSolver = (value = ""): boolean => isChallenge({ type: "prefix", value });
  return tlsEntriesOf(ingress, host).length > 0 || pathsOf(ingress, host).some(({ path }) => !isSolver(path));
}

/**
 * Groups a host's Ingresses, which come with the oldest first. Build each group by itself, and give every
 * route its own Ingress as its owner: the model then decides which of them are served. Without sharing,
 * each namespace is a group, so that nothing of one depends on another.
 */
export function hostGroups<Member extends { readonly ingress: Ingress }>(
  host: HostPattern,
  members: readonly Member[],
  { options }: View,
): HostGroup<Member>[] {
  const namespaceOf = (member: Member | undefined): string | undefined => member?.ingress.metadata.namespace;
  const within = (namespace: string | undefined): Member[] =>
    members.filter((member) => namespaceOf(member) === namespace);
  if (!options.hostSharing)
    return [...new Set(members.map(namespaceOf))].map((namespace) => ({
      own: within(namespace),
      guests: [],
    }));

  const owner = namespaceOf(members.find(({ ingress }) => claimsHost(ingress, host)) ?? members[0]);
  return [{ own: within(owner), guests: members.filter((member) => namespaceOf(member) !== owner) }];
}
