import { coreObjectOf, GATEWAY_GROUP, type GatewayObjectRef } from "../../api/kubernetes/gateway.js";
import { isReferenceAllowed, ReferenceGrant } from "../../api/kubernetes/reference-grant.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import type { Fault } from "./conditions.js";

const grantsByNamespace: ObjectIndex<ReferenceGrant> = {
  kind: ReferenceGrant,
  keysOf: ({ metadata }) => [metadata.namespace ?? ""],
};

/** What a field may refer to, and the reason to give if it refers to something else. */
export interface Referable {
  readonly kind: "Secret" | "Service" | "ConfigMap";
  readonly otherKind: string;
}

/** The object of a core kind that a reference names, if its holder may use it. It need not exist. */
export function follow(
  holder: KubeObject,
  ref: GatewayObjectRef,
  { kind, otherKind }: Referable,
  view: View,
): ObjectRef | Fault {
  const target = coreObjectOf(holder, ref, kind);
  if (!target) {
    const named = [ref.kind ?? kind, ref.group].filter(Boolean).join(".");
    return { reason: otherKind, message: `${ref.name} is a ${named}; only a ${kind} can be used` };
  }

  const home = holder.metadata.namespace ?? "";
  if (target.namespace === home) return target;

  const grants = view.find(grantsByNamespace, target.namespace);
  const from = { group: GATEWAY_GROUP, kind: holder.kind, namespace: home };
  if (isReferenceAllowed(grants, from, { group: "", kind, ...target })) return target;
  return {
    reason: "RefNotPermitted",
    message: `the ${kind} ${keyOf(target)} needs a ReferenceGrant in ${target.namespace} for ${holder.kind}s of ${home}`,
  };
}
