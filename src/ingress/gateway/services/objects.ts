/** The Service of a Gateway, and the EndpointSlice that leads it to the proxies. */
import { isIP, isIPv6 } from "node:net";
import { fittedName, generatedName } from "../../../api/generated-name.js";
import { GATEWAY_GROUP, type Gateway } from "../../../api/kubernetes/gateway.js";
import { type EndpointSlice, SERVICE_NAME_LABEL, type Service } from "../../../api/kubernetes/services.js";
import {
  controllerReference,
  type KubeObject,
  type ObjectRef,
  type OwnerReference,
} from "../../../api/object.js";
import type { Draft } from "../../../store/store.js";
import { fingerprint } from "../../model/material.js";

/** Who writes these objects. */
export const MANAGER = "gateway.certloom.dev";
/** The value of this label says which controller owns the object. */
export const CONTROLLER_LABEL = "certloom.dev/gateway-controller";
/** A digest of what was applied, which shows that a label or an annotation is to be removed. */
const APPLIED = "certloom.dev/applied";

/** One proxy, as an endpoint. */
export type Replica = NonNullable<EndpointSlice["endpoints"]>[number];

/** A Service's name has no dot and begins with a letter. */
export function serviceRefOf({ namespace, name }: ObjectRef): ObjectRef {
  return { namespace, name: generatedName(`gateway-${name.replaceAll(".", "-")}`, [name]) };
}

/**
 * An owner reference without `blockOwnerDeletion`, which would need permission to update the owner's
 * finalizers.
 */
function ownedBy(owner: KubeObject): OwnerReference[] {
  return [{ ...controllerReference(owner), blockOwnerDeletion: false }];
}

function stamped<T extends Draft<KubeObject>>(draft: T): T {
  const annotations = { ...draft.metadata.annotations, [APPLIED]: fingerprint(JSON.stringify(draft)) };
  return { ...draft, metadata: { ...draft.metadata, annotations } };
}

/** `targets` has the proxies' port for each port of the Gateway. */
export function serviceFor(
  gateway: Gateway,
  targets: ReadonlyMap<number, number>,
  controller: string,
): Draft<Service> {
  const { metadata, spec } = gateway;
  const labels = {
    ...spec.infrastructure?.labels,
    [`${GATEWAY_GROUP}/gateway-name`]: fittedName(metadata.name),
    [`${GATEWAY_GROUP}/gateway-class-name`]: fittedName(spec.gatewayClassName),
    [CONTROLLER_LABEL]: controller,
  };
  const annotations = spec.infrastructure?.annotations;
  const ports = [...targets].map(([port, targetPort]) => ({
    name: `tcp-${port}`,
    protocol: "TCP",
    port,
    targetPort,
  }));
  // Do not use externalIPs: it would let a Gateway's author capture the cluster's traffic to any address.
  const loadBalancerIP = spec.addresses?.find(({ value = "" }) => isIP(value))?.value;
  return stamped({
    metadata: { ...serviceRefOf(metadata), labels, annotations, ownerReferences: ownedBy(gateway) },
    spec: { type: "LoadBalancer", ports, ...(loadBalancerIP && { loadBalancerIP }) },
  });
}

/** A selector cannot reach Pods in another namespace, so the endpoints are written out. */
export function gatewaySlice(
  service: Service,
  targets: ReadonlyMap<number, number>,
  replicas: readonly Replica[],
  controller: string,
): Draft<EndpointSlice> {
  const { name, namespace } = service.metadata;
  const labels = {
    [SERVICE_NAME_LABEL]: name,
    "endpointslice.kubernetes.io/managed-by": MANAGER,
    [CONTROLLER_LABEL]: controller,
  };
  const isSix = ({ addresses: [address = ""] }: Replica): boolean => isIPv6(address);
  const six = replicas.length > 0 && replicas.every(isSix);
  return stamped({
    metadata: { name, namespace, labels, ownerReferences: ownedBy(service) },
    addressType: six ? "IPv6" : "IPv4",
    ports: [...targets].map(([port, target]) => ({ name: `tcp-${port}`, protocol: "TCP", port: target })),
    endpoints: replicas.filter((replica) => isSix(replica) === six),
  });
}

/** Whether `actual` has all that `wanted` has. The API server and other controllers add more. */
export function holds(actual: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return Array.isArray(actual) && wanted.every((item) => actual.some((other) => holds(other, item)));
  if (typeof wanted !== "object" || wanted === null) return wanted === undefined || actual === wanted;
  const fields = (actual ?? {}) as Record<string, unknown>;
  return Object.entries(wanted).every(([name, value]) => holds(fields[name], value));
}
