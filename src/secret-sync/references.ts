import {
  certificateRefsOf,
  coreObjectOf,
  GATEWAY_GROUP,
  type Gateway,
  type ListenerSet,
} from "../api/kubernetes/gateway.js";
import type { Ingress } from "../api/kubernetes/networking.js";
import { isReferenceAllowed, type ReferenceGrant } from "../api/kubernetes/reference-grant.js";
import type { ObjectRef } from "../api/object.js";

/** The TLS Secrets of an Ingress, which are all in its own namespace. */
export function ingressSecrets({ metadata: { namespace = "" }, spec }: Ingress): Required<ObjectRef>[] {
  return (spec?.tls ?? []).flatMap(({ secretName: name }) => (name ? [{ namespace, name }] : []));
}

/** The Secrets that a Gateway or a ListenerSet serves, or shows to backends. Another namespace's needs a grant. */
export function gatewaySecrets(
  holder: Gateway | ListenerSet,
  grants: readonly ReferenceGrant[],
): Required<ObjectRef>[] {
  const { metadata, spec } = holder;
  const kind = holder.kind === "ListenerSet" ? "ListenerSet" : "Gateway";
  const from = { group: GATEWAY_GROUP, kind, namespace: metadata.namespace ?? "" };
  const served = (spec.listeners ?? []).flatMap((listener) => certificateRefsOf(holder, listener));
  const shown = "tls" in spec ? spec.tls?.backend?.clientCertificateRef : undefined;

  return [...served.map(({ secret }) => secret), shown && coreObjectOf(holder, shown, "Secret")]
    .filter((secret) => secret !== undefined)
    .filter((secret) => isReferenceAllowed(grants, from, { group: "", kind: "Secret", ...secret }));
}
