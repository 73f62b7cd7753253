import type { Condition } from "../condition.js";
import type { Kind } from "../kind.js";
import type { LabelSelector } from "../label-selector.js";
import type { KubeObject, ObjectRef } from "../object.js";

/** The API group of the Gateway API. */
export const GATEWAY_GROUP = "gateway.networking.k8s.io";

/** Names an object. The defaults of `group` and `kind` depend on the field; that of `namespace` is the referrer's. */
export interface GatewayObjectRef {
  group?: string;
  kind?: string;
  name: string;
  namespace?: string;
}

/** Names the controller of a class of Gateways. */
export interface GatewayClass extends KubeObject {
  spec: { controllerName: string; description?: string; parametersRef?: GatewayObjectRef };
  status?: { conditions?: Condition[]; supportedFeatures?: { name: string }[] };
}
export const GatewayClass: Kind<GatewayClass> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1beta1"],
  kind: "GatewayClass",
  plural: "gatewayclasses",
  namespaced: false,
};

/** The namespaces that something may attach from. */
export interface AllowedNamespaces {
  from?: "All" | "Selector" | "Same" | "None";
  selector?: LabelSelector;
}

/** A kind of route. The default group is the Gateway API's. */
export interface RouteKind {
  group?: string;
  kind: string;
}

/** One port, protocol and host name that a Gateway serves. */
export interface Listener {
  name: string;
  port: number;
  protocol: string;
  hostname?: string;
  /** The default mode is `Terminate`, and a reference is to a Secret by default. */
  tls?: {
    mode?: "Terminate" | "Passthrough";
    certificateRefs?: GatewayObjectRef[];
    options?: Record<string, string>;
  };
  /** By default, routes of the protocol's kinds from the same namespace. */
  allowedRoutes?: { kinds?: RouteKind[]; namespaces?: AllowedNamespaces };
}

/** How one listener fares. */
export interface ListenerStatus {
  name: string;
  attachedRoutes: number;
  supportedKinds?: RouteKind[];
  conditions: Condition[];
}

/** How clients' certificates are checked. The default mode is `AllowValidOnly`. */
export interface FrontendTls {
  validation?: { caCertificateRefs: GatewayObjectRef[]; mode?: "AllowValidOnly" | "AllowInsecureFallback" };
}

/** A set of listeners, served by the controller of its class. */
export interface Gateway extends KubeObject {
  spec: {
    gatewayClassName: string;
    listeners: Listener[];
    /** The default type is `IPAddress`. */
    addresses?: { type?: string; value?: string }[];
    /** The ListenerSets that may attach. By default, none. */
    allowedListeners?: { namespaces?: AllowedNamespaces };
    defaultScope?: "All" | "None";
    infrastructure?: {
      annotations?: Record<string, string>;
      labels?: Record<string, string>;
      parametersRef?: GatewayObjectRef;
    };
    tls?: {
      backend?: { clientCertificateRef?: GatewayObjectRef };
      frontend?: { default: FrontendTls; perPort?: { port: number; tls: FrontendTls }[] };
    };
  };
  status?: {
    addresses?: { type?: string; value: string }[];
    attachedListenerSets?: number;
    conditions?: Condition[];
    listeners?: ListenerStatus[];
  };
}
export const Gateway: Kind<Gateway> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1beta1"],
  kind: "Gateway",
  plural: "gateways",
  namespaced: true,
};

/** Further listeners for a Gateway, which may be in another namespace. */
export interface ListenerSet extends KubeObject {
  spec: { parentRef: GatewayObjectRef; listeners: Listener[] };
  status?: { conditions?: Condition[]; listeners?: ListenerStatus[] };
}
export const ListenerSet: Kind<ListenerSet> = {
  group: GATEWAY_GROUP,
  versions: ["v1"],
  kind: "ListenerSet",
  plural: "listenersets",
  namespaced: true,
};

/** The Gateway that a ListenerSet adds to. */
export function parentOf({ metadata, spec }: ListenerSet): ObjectRef {
  return { name: spec?.parentRef?.name ?? "", namespace: spec?.parentRef?.namespace || metadata.namespace };
}

/** Names what a route attaches to: by default a Gateway, with all its listeners. */
export interface ParentRef extends GatewayObjectRef {
  sectionName?: string;
  port?: number;
}

/** Has the proxy speak TLS to a Service, and says how to verify it. */
export interface BackendTLSPolicy extends KubeObject {
  spec: {
    targetRefs: { group: string; kind: string; name: string; sectionName?: string }[];
    validation: {
      hostname: string;
      caCertificateRefs?: { group: string; kind: string; name: string }[];
      wellKnownCACertificates?: string;
      subjectAltNames?: { type: "Hostname" | "URI"; hostname?: string; uri?: string }[];
    };
    options?: Record<string, string>;
  };
  status?: { ancestors: { ancestorRef: ParentRef; controllerName: string; conditions: Condition[] }[] };
}
export const BackendTLSPolicy: Kind<BackendTLSPolicy> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1alpha3"],
  kind: "BackendTLSPolicy",
  plural: "backendtlspolicies",
  namespaced: true,
};
