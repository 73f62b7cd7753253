import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** Where an Ingress sends requests. */
export interface IngressBackend {
  service?: { name: string; port?: { name?: string; number?: number } };
  resource?: { apiGroup?: string; kind: string; name: string };
}

/** One path of an Ingress rule. */
export interface IngressPath {
  path?: string;
  pathType: "Exact" | "Prefix" | "ImplementationSpecific";
  backend: IngressBackend;
}

/** The paths of one host, or of every host. */
export interface IngressRule {
  host?: string;
  http?: { paths: IngressPath[] };
}

/** An address at which an Ingress or a Service is reached from outside. */
export interface LoadBalancerAddress {
  ip?: string;
  hostname?: string;
}

/** An Ingress. */
export interface Ingress extends KubeObject {
  spec?: {
    ingressClassName?: string;
    defaultBackend?: IngressBackend;
    tls?: { hosts?: string[]; secretName?: string }[];
    rules?: IngressRule[];
  };
  status?: { loadBalancer?: { ingress?: LoadBalancerAddress[] } };
}
export const Ingress: Kind<Ingress> = {
  group: "networking.k8s.io",
  versions: ["v1"],
  kind: "Ingress",
  plural: "ingresses",
  namespaced: true,
};

/** An IngressClass. */
export interface IngressClass extends KubeObject {
  spec?: {
    controller?: string;
    parameters?: { apiGroup?: string; kind: string; name: string; namespace?: string; scope?: string };
  };
}
export const IngressClass: Kind<IngressClass> = {
  group: "networking.k8s.io",
  versions: ["v1"],
  kind: "IngressClass",
  plural: "ingressclasses",
  namespaced: false,
};

/** The annotation that named an Ingress's class before `spec.ingressClassName` did. */
export const CLASS_ANNOTATION = "kubernetes.io/ingress.class";

/** The class that an Ingress names: by its annotation, else by its field. */
export function ingressClassOf(ingress: Pick<Ingress, "metadata" | "spec">): string | undefined {
  return ingress.metadata.annotations?.[CLASS_ANNOTATION] || ingress.spec?.ingressClassName || undefined;
}

/** Whether a class takes the Ingresses that name none. */
export function isDefaultClass(ingressClass: IngressClass): boolean {
  return ingressClass.metadata.annotations?.["ingressclass.kubernetes.io/is-default-class"] === "true";
}
