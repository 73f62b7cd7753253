import type { Ingress } from "../../api/kubernetes/networking.js";
import type { View } from "../inputs/source.js";
import { ingressLayer } from "./layers.js";
import { ANNOTATIONS } from "./topics.js";

/** How the annotations of an Ingress that do work differ from ingress-nginx's. */
export function differencesOf(ingress: Ingress, view: View): string[] {
  const { values } = ingressLayer(ingress, view);
  return [...values].flatMap(([name, value]) => {
    const { differs, differsIf } = ANNOTATIONS.get(name) ?? {};
    const shows = differsIf ? differsIf(values) : value.trim() !== "false";
    return differs && shows ? [`${name}: ${differs}`] : [];
  });
}
