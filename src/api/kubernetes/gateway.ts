import type { Condition } from "../condition.js";
import type { Kind } from "../kind.js";
import { type LabelSelector, matchesLabels } from "../label-selector.js";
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

/** Gives the labels of a namespace, if it is declared. */
export type LabelsOf = (namespace: string) => Record<string, string> | undefined;

/** Whether a field of `holder` allows a namespace. */
export function allowsNamespace(
  { from = "Same", selector }: AllowedNamespaces = {},
  holder: KubeObject,
  name: string,
  labelsOf: LabelsOf,
): boolean {
  if (from === "Same") return name === holder.metadata.namespace;
  if (from !== "Selector" || !selector) return from === "All";
  // In a folder, a namespace need not be declared. Give it the label that the API server would.
  return matchesLabels(selector, { ...labelsOf(name), "kubernetes.io/metadata.name": name });
}

/** A kind of route. The default group is the Gateway API's. */
export interface RouteKind {
  group?: string;
  kind: string;
}

/** One port, protocol and host name that a Gateway serves. */
export interface GatewayListener {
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

/** The object of a core kind that a reference of `holder` names. The core group is empty, or `core`. */
export function coreObjectOf(
  holder: KubeObject,
  ref: GatewayObjectRef,
  kind: string,
): Required<ObjectRef> | undefined {
  if ((ref.group || "core") !== "core" || (ref.kind || kind) !== kind) return undefined;
  return { namespace: ref.namespace || holder.metadata.namespace || "", name: ref.name };
}

/** One entry of a listener's `certificateRefs`, and its Secret unless it names something else. */
export interface CertificateRef {
  readonly ref: GatewayObjectRef;
  readonly secret: Required<ObjectRef> | undefined;
}

/**
 * The certificates that a listener of `holder` terminates TLS with. The caller must check ReferenceGrants.
 */
export function certificateRefsOf(holder: Gateway | ListenerSet, { tls }: GatewayListener): CertificateRef[] {
  const refs = tls?.mode === "Passthrough" ? [] : (tls?.certificateRefs ?? []);
  return refs.map((ref) => ({ ref, secret: coreObjectOf(holder, ref, "Secret") }));
}

/** The status of one listener. */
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
    listeners: GatewayListener[];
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
  spec: { parentRef: GatewayObjectRef; listeners: GatewayListener[] };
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

/** Whether a Gateway takes a ListenerSet that names it. */
export function allowsListenerSet(gateway: Gateway, set: ListenerSet, labelsOf: LabelsOf): boolean {
  const { from = "None", selector } = gateway.spec.allowedListeners?.namespaces ?? {};
  return allowsNamespace({ from, selector }, gateway, set.metadata.namespace ?? "", labelsOf);
}

/** Names what a route attaches to: by default a Gateway, with all its listeners. */
export interface ParentRef extends GatewayObjectRef {
  sectionName?: string;
  port?: number;
}

/** Makes the proxy use TLS to a Service, and says how to verify its certificate. */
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
