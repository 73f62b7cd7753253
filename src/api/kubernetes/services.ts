import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";
import type { LoadBalancerAddress } from "./networking.js";

/** One port of a Service. */
export interface ServicePort {
  name?: string;
  port: number;
  targetPort?: number | string;
  nodePort?: number;
  protocol?: string;
  appProtocol?: string;
}

/** A Service. */
export interface Service extends KubeObject {
  spec?: {
    type?: "ClusterIP" | "NodePort" | "LoadBalancer" | "ExternalName";
    clusterIP?: string;
    externalName?: string;
    externalIPs?: string[];
    loadBalancerIP?: string;
    selector?: Record<string, string>;
    ports?: ServicePort[];
  };
  status?: { loadBalancer?: { ingress?: LoadBalancerAddress[] } };
}
export const Service: Kind<Service> = {
  group: "",
  versions: ["v1"],
  kind: "Service",
  plural: "services",
  namespaced: true,
};

/** The object, most often a Pod, that stands behind an address. */
export interface TargetRef {
  kind?: string;
  name?: string;
  namespace?: string;
  uid?: string;
}

/** The label by which an EndpointSlice names its Service. */
export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

/** Some of the addresses behind a Service. */
export interface EndpointSlice extends KubeObject {
  addressType: "IPv4" | "IPv6" | "FQDN";
  ports?: { name?: string; port?: number; protocol?: string; appProtocol?: string }[] | null;
  endpoints?:
    | {
        addresses: string[];
        conditions?: { ready?: boolean; serving?: boolean; terminating?: boolean };
        targetRef?: TargetRef;
      }[]
    | null;
}
export const EndpointSlice: Kind<EndpointSlice> = {
  group: "discovery.k8s.io",
  versions: ["v1"],
  kind: "EndpointSlice",
  plural: "endpointslices",
  namespaced: true,
};

/** All the addresses behind the Service of the same name: the API that EndpointSlices replace. */
export interface Endpoints extends KubeObject {
  subsets?: {
    addresses?: { ip: string; targetRef?: TargetRef }[];
    notReadyAddresses?: { ip: string; targetRef?: TargetRef }[];
    ports?: { name?: string; port: number; protocol?: string }[];
  }[];
}
export const Endpoints: Kind<Endpoints> = {
  group: "",
  versions: ["v1"],
  kind: "Endpoints",
  plural: "endpoints",
  namespaced: true,
};
