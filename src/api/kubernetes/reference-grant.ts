import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";
import { GATEWAY_GROUP } from "./gateway.js";

/** Lets objects of other namespaces refer to objects of its own. */
export interface ReferenceGrant extends KubeObject {
  spec: {
    from: { group: string; kind: string; namespace: string }[];
    /** Without a name, every object of the kind. */
    to: { group: string; kind: string; name?: string }[];
  };
}
export const ReferenceGrant: Kind<ReferenceGrant> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1beta1", "v1alpha2"],
  kind: "ReferenceGrant",
  plural: "referencegrants",
  namespaced: true,
};

/** One end of a reference, with its defaults filled in. The group of core kinds is empty. */
export interface ReferenceEnd {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string;
}

/** Whether `from` may refer to `to`: always within a namespace, else by a grant in the namespace of `to`. */
export function isReferenceAllowed(
  grants: readonly ReferenceGrant[],
  from: ReferenceEnd,
  to: ReferenceEnd & { readonly name: string },
): boolean {
  if (from.namespace === to.namespace) return true;

  const isOfKind = (entry: { group: string; kind: string }, end: ReferenceEnd): boolean =>
    entry.group === end.group && entry.kind === end.kind;

  // A grant from a folder has passed no schema, so its lists may be missing.
  return grants.some(
    ({ metadata, spec }) =>
      metadata.namespace === to.namespace &&
      spec?.from?.some((entry) => isOfKind(entry, from) && entry.namespace === from.namespace) &&
      spec.to?.some((entry) => isOfKind(entry, to) && (entry.name ?? to.name) === to.name),
  );
}
