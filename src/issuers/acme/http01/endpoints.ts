import { isIPv6 } from "node:net";
import { type EndpointSlice, type Endpoints, SERVICE_NAME_LABEL } from "../../../api/kubernetes/services.js";
import type { ObjectRef } from "../../../api/object.js";
import type { Draft } from "../../../store/store.js";
import { SOLVER_LABELS } from "./routes.js";

const MANAGER = "acme.certloom.dev";

/** Tells our Services and endpoints from cert-manager's, which have the solver's label too. */
export const OURS = { "app.kubernetes.io/managed-by": MANAGER };

/** The Pod that this process runs in. */
export interface OwnPod {
  readonly name: string;
  readonly namespace: string;
  readonly nodeName?: string;
}

/** Where proxies reach this process. */
export interface SolverAddress {
  readonly address: string;
  readonly port: number;
  readonly pod?: OwnPod;
}

/** The EndpointSlice that leads a Service to this process. */
export function sliceFor(service: ObjectRef, { address, port, pod }: SolverAddress): Draft<EndpointSlice> {
  const labels = {
    ...SOLVER_LABELS,
    ...OURS,
    [SERVICE_NAME_LABEL]: service.name,
    "endpointslice.kubernetes.io/managed-by": MANAGER,
  };
  return {
    metadata: { ...service, labels },
    addressType: isIPv6(address) ? "IPv6" : "IPv4",
    ports: [{ name: "http", port, protocol: "TCP" }],
    endpoints: [{ addresses: [address], conditions: { ready: true }, ...podFields(pod) }],
  };
}

/** The same for controllers that read only Endpoints. Kubernetes is told not to make a second slice of it. */
export function endpointsFor(service: ObjectRef, { address, port, pod }: SolverAddress): Draft<Endpoints> {
  const labels = { ...SOLVER_LABELS, ...OURS, "endpointslice.kubernetes.io/skip-mirror": "true" };
  return {
    metadata: { ...service, labels },
    subsets: [
      { addresses: [{ ip: address, ...podFields(pod) }], ports: [{ name: "http", port, protocol: "TCP" }] },
    ],
  };
}

/** The load balancers of AWS and Google send traffic straight to Pods, and skip an endpoint that names none. */
function podFields(pod: OwnPod | undefined): object {
  if (!pod) return {};
  const { name, namespace, nodeName } = pod;
  return { targetRef: { kind: "Pod", name, namespace }, ...(nodeName && { nodeName }) };
}
