import {
  CLASS_ANNOTATION,
  type Ingress,
  IngressClass,
  isDefaultClass,
} from "../../api/kubernetes/networking.js";
import { keyOf } from "../../api/object.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import { annotatedKeys, annotationLayer, configMapLayer, INGRESS_SCOPES } from "../keys/layers.js";
import type { Layer } from "../keys/settings.js";
import { warnOfUnknownKeys } from "../keys/unknown-keys.js";
import { byAge } from "../model/precedence.js";
import type { SourceOptions } from "../options.js";
import { claimsHost } from "./host-owner.js";
import { hostsOf } from "./ingress-rules.js";
import { isForNginx, NGINX_PREFIX } from "./nginx-class.js";

/** An Ingress that we serve, with the keys of its annotations and of its class. */
export interface Served {
  readonly ingress: Ingress;
  readonly own: Layer;
  readonly inherited: readonly Layer[];
}

const allClasses: ObjectIndex<IngressClass> = { kind: IngressClass, keysOf: () => ["all"] };

/** The IngressClass of an Ingress: the one that it names, or a default one if it names none in any way. */
function classOf(
  { metadata, spec }: Ingress,
  classes: readonly IngressClass[],
  controller: string,
): IngressClass | undefined {
  const ours = classes.filter((ingressClass) => ingressClass.spec?.controller === controller);
  if (spec?.ingressClassName)
    return ours.find((ingressClass) => ingressClass.metadata.name === spec.ingressClassName);
  return metadata.annotations?.[CLASS_ANNOTATION] ? undefined : ours.find(isDefaultClass);
}

/** The IngressClasses that there are. */
export function classesOf(view: View): IngressClass[] {
  return view.options.ingressClassApi ? view.find(allClasses, "all") : [];
}

/** Whether an Ingress is ours to serve, in either dialect. */
export function isOurs(ingress: Ingress, classes: readonly IngressClass[], options: SourceOptions): boolean {
  return isForNginx(ingress, classes, options) || hasOurClass(ingress, classes, options);
}

function hasOurClass(ingress: Ingress, classes: readonly IngressClass[], options: SourceOptions): boolean {
  if (options.ignoresIngresses) return false;
  const annotated = ingress.metadata.annotations?.[CLASS_ANNOTATION];
  const named = ingress.spec?.ingressClassName;
  if (annotated && !(named && options.classPrecedence)) return annotated === options.ingressClass;
  if (classOf(ingress, classes, options.controllerName)) return true;
  if (!named) return options.withoutClass;
  // A folder seldom holds an IngressClass, so there the name is enough.
  return options.classByName && named === options.ingressClass;
}

/** Those of these Ingresses that are served with haproxy-ingress's keys, the oldest first. */
export function servedAmong(ingresses: readonly Ingress[], view: View): Served[] {
  const { options } = view;
  const classes = classesOf(view);
  const ours = ingresses
    .filter((ingress) => hasOurClass(ingress, classes, options) && !isForNginx(ingress, classes, options))
    .sort(byAge);

  return ours.map((ingress) => {
    const own = annotationLayer(ingress, INGRESS_SCOPES, view);
    const inherited = parametersOf(classOf(ingress, classes, options.controllerName), view);
    for (const layer of [own, ...inherited]) warnOfUnknownKeys(layer, view.warn);
    warnOfNginxAnnotations(ingress, view);
    return { ingress, own, inherited };
  });
}

/** Warns that ingress-nginx's annotations are ignored here, since one of them may have been an allow list. */
function warnOfNginxAnnotations(ingress: Ingress, { options, warn }: View): void {
  const names = [...annotatedKeys(ingress, [NGINX_PREFIX]).keys()].sort();
  if (names.length === 0 || options.annotationPrefixes.includes(NGINX_PREFIX)) return;
  // Do not warn about ACME solvers. Each has such an annotation, but it only allows every address.
  if (!hostsOf(ingress).some((host) => claimsHost(ingress, host))) return;
  const message = `these ${NGINX_PREFIX} annotations have no effect, and guard nothing, on an Ingress of this class`;
  warn(ingress, "UnsupportedKey", `${message}: ${names.join(", ")}`);
}

function parametersOf(ingressClass: IngressClass | undefined, view: View): Layer[] {
  const parameters = ingressClass?.spec?.parameters;
  if (!parameters) return [];
  if (parameters.kind !== "ConfigMap" || parameters.apiGroup) {
    view.warn(ingressClass, "InvalidParameters", "spec.parameters must name a ConfigMap; it is ignored");
    return [];
  }

  const ref = { name: parameters.name, namespace: parameters.namespace ?? view.options.controllerNamespace };
  const contents = view.configMap(ref);
  if (!contents) view.warn(ingressClass, "InvalidParameters", `the ConfigMap ${keyOf(ref)} does not exist`);
  return contents ? [configMapLayer(contents, INGRESS_SCOPES)] : [];
}
