import { GATEWAY_GROUP, type Gateway } from "../api/kubernetes/gateway.js";
import type { Ingress } from "../api/kubernetes/networking.js";
import { isReferenceAllowed, type ReferenceGrant } from "../api/kubernetes/reference-grant.js";
import type { ObjectRef } from "../api/object.js";

/** The TLS Secrets of an Ingress, which are all in its own namespace. */
export function ingressSecrets({ metadata: { namespace = "" }, spec }: Ingress): Required<ObjectRef>[] {
  return (spec?.tls ?? []).flatMap(({ secretName: name }) => (name ? [{ namespace, name }] : []));
}

/** The Secrets that a Gateway serves, or shows to backends. Another namespace's needs a grant. */
export function gatewaySecrets(gateway: Gateway, grants: readonly ReferenceGrant[]): Required<ObjectRef>[] {
  const { listeners = [], tls } = gateway.spec;
  const from = { group: GATEWAY_GROUP, kind: "Gateway", namespace: gateway.metadata.namespace ?? "" };
  const served = listeners.flatMap(({ tls }) =>
    tls?.mode === "Passthrough" ? [] : (tls?.certificateRefs ?? []),
  );
  const shown = tls?.backend?.clientCertificateRef;

  return [...served, ...(shown ? [shown] : [])]
    .map(({ group = "", kind = "Secret", namespace = from.namespace, name }) => ({
      group,
      kind,
      namespace,
      name,
    }))
    .filter((to) => to.group === "" && to.kind === "Secret" && isReferenceAllowed(grants, from, to))
    .map(({ namespace, name }) => ({ namespace, name }));
}
