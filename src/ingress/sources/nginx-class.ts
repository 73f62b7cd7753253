import {
  CLASS_ANNOTATION,
  type Ingress,
  type IngressClass,
  isDefaultClass,
} from "../../api/kubernetes/networking.js";
import { annotatedKeys } from "../keys/layers.js";
import type { SourceOptions } from "../options.js";

export const NGINX_PREFIX = "nginx.ingress.kubernetes.io";

/** Whether an Ingress is served as ingress-nginx would serve it. As there, `ingressClassName` goes first. */
export function isForNginx(
  ingress: Ingress,
  classes: readonly IngressClass[],
  options: SourceOptions,
): boolean {
  const { nginx } = options;
  if (!nginx) return false;
  const isOurClass = ({ spec }: IngressClass): boolean => spec?.controller === nginx.controllerName;

  const named = ingress.spec?.ingressClassName;
  if (named) {
    const found = classes.find(({ metadata }) => metadata.name === named);
    if (found && isOurClass(found)) return true;
    // A folder seldom holds an IngressClass, so there the name is enough.
    return named === nginx.ingressClass && (nginx.classByName || (options.classByName && !found));
  }
  const annotated = ingress.metadata.annotations?.[CLASS_ANNOTATION];
  if (annotated) return annotated === nginx.ingressClass;

  const defaults = classes.filter(isDefaultClass);
  if (defaults.some(isOurClass)) return true;
  if (!options.withoutClass || defaults.some(({ spec }) => spec?.controller === options.controllerName))
    return false;
  const has = (prefixes: readonly string[]): boolean => annotatedKeys(ingress, prefixes).size > 0;
  return has([nginx.annotationPrefix]) || !has(options.annotationPrefixes);
}
