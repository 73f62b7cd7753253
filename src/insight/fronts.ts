import { isTrue } from "../api/condition.js";
import { GATEWAY_GROUP, type Gateway, type ListenerSet } from "../api/kubernetes/gateway.js";
import type { Ingress } from "../api/kubernetes/networking.js";
import { isReferenceAllowed, type ReferenceGrant } from "../api/kubernetes/reference-grant.js";
import { keyOf, type ObjectMeta, type ObjectRef } from "../api/object.js";

/** One use of a Secret to terminate TLS: an entry of an Ingress's `tls`, or a listener's reference. */
export interface Front {
  readonly kind: "Ingress" | "Gateway" | "ListenerSet";
  readonly owner: ObjectMeta;
  readonly secret: Required<ObjectRef>;
  /** None if it names none. */
  readonly hosts: readonly string[];
  readonly addresses: readonly string[];
  /** An Ingress does not say. */
  readonly port?: number;
}

/** `Ingress shop/web`. */
export function frontLabel({ kind, owner }: Front): string {
  return `${kind} ${keyOf(owner)}`;
}

/** The Secrets that an Ingress presents. */
export function ingressFronts({ metadata, spec, status }: Ingress): Front[] {
  const { namespace = "" } = metadata;
  const addresses = status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip || hostname || []) ?? [];
  return (spec?.tls ?? []).flatMap(({ secretName: name, hosts }) =>
    name
      ? { kind: "Ingress", owner: metadata, secret: { namespace, name }, hosts: hosts ?? [], addresses }
      : [],
  );
}

/** The Secrets that the listeners of `holder` present, at the addresses of `gateway`. */
export function listenerFronts(holder: Gateway | ListenerSet, gateway: Gateway | undefined): Front[] {
  const { metadata, spec } = holder;
  const kind = holder.kind === "ListenerSet" ? "ListenerSet" : "Gateway";
  const isAttached = kind === "Gateway" || isTrue(holder, "Accepted");
  const addresses = (isAttached ? (gateway?.status?.addresses ?? []) : [])
    .filter(({ type = "IPAddress" }) => type === "IPAddress" || type === "Hostname")
    .map(({ value }) => value);

  // In a folder, no schema has checked that these are lists.
  return listOf(spec?.listeners).flatMap(({ tls, hostname, port }) =>
    listOf(tls?.mode === "Passthrough" ? [] : tls?.certificateRefs)
      .filter((ref) => !ref.group && (ref.kind ?? "Secret") === "Secret")
      .map(({ name, namespace = metadata.namespace ?? "" }) => ({
        kind,
        owner: metadata,
        secret: { namespace, name },
        hosts: hostname ? [hostname] : [],
        addresses,
        port,
      })),
  );
}

/** The Gateway that a ListenerSet adds to. */
export function parentOf({ metadata, spec }: ListenerSet): ObjectRef {
  return { namespace: spec?.parentRef?.namespace ?? metadata.namespace, name: spec?.parentRef?.name ?? "" };
}

/** Whether a front may use its Secret: one of another namespace needs a grant. */
export function isPermitted({ kind, owner, secret }: Front, grants: readonly ReferenceGrant[]): boolean {
  const from = { group: GATEWAY_GROUP, kind, namespace: owner.namespace ?? "" };
  return isReferenceAllowed(grants, from, { group: "", kind: "Secret", ...secret });
}

function listOf<T>(items: readonly T[] | undefined): T[] {
  return Array.isArray(items) ? items.filter(Boolean) : [];
}
