import {
  CLASS_ANNOTATION,
  type Ingress,
  type IngressClass,
  isDefaultClass,
} from "../../api/kubernetes/networking.js";
import { NGINX_PREFIX } from "../sources/nginx-class.js";

export type Dialect = "ingress-nginx" | "haproxy-ingress";

/** The Ingresses that one controller serves today. */
export interface ClassGroup {
  readonly dialect: Dialect;
  /** Empty for those that name no class. */
  readonly name: string;
  readonly controller: string | undefined;
  readonly ingresses: Ingress[];
}

/**
 * The class's controller decides the dialect. Without an IngressClass, the annotations do, then the class
 * name.
 */
function dialectOf({ metadata }: Ingress, name: string, controller: string | undefined): Dialect | undefined {
  if (controller) {
    if (/^k8s\.io\/.*ingress-nginx/.test(controller)) return "ingress-nginx";
    return controller.startsWith("haproxy-ingress.github.io/") ? "haproxy-ingress" : undefined;
  }
  if (name === "nginx") return "ingress-nginx";
  if (name === "haproxy") return "haproxy-ingress";
  const has = (prefix: string): boolean =>
    Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith(`${prefix}/`));
  if (has(NGINX_PREFIX) || name.includes("nginx")) return "ingress-nginx";
  return has("haproxy-ingress.github.io") || name.includes("haproxy") ? "haproxy-ingress" : undefined;
}

/** Groups the Ingresses of the two controllers by class, and leaves out all others. */
export function classGroupsOf(ingresses: readonly Ingress[], classes: readonly IngressClass[]): ClassGroup[] {
  const groups = new Map<string, ClassGroup>();
  for (const ingress of ingresses) {
    const name =
      ingress.spec?.ingressClassName ??
      ingress.metadata.annotations?.[CLASS_ANNOTATION] ??
      classes.find(isDefaultClass)?.metadata.name ??
      "";
    const controller = classes.find(({ metadata }) => metadata.name === name)?.spec?.controller;
    const dialect = dialectOf(ingress, name, controller);
    if (!dialect) continue;
    const group = groups.get(`${dialect} ${name}`) ?? { dialect, name, controller, ingresses: [] };
    groups.set(`${dialect} ${name}`, group);
    group.ingresses.push(ingress);
  }
  return [...groups.values()];
}
