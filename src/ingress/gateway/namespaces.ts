import { Namespace } from "../../api/kubernetes/core.js";
import { type AllowedNamespaces, allowsNamespace, type LabelsOf } from "../../api/kubernetes/gateway.js";
import type { KubeObject } from "../../api/object.js";
import type { ObjectIndex, View } from "../inputs/source.js";

const allNamespaces: ObjectIndex<Namespace> = { kind: Namespace, keysOf: () => ["all"] };

/** Reads the labels of namespaces through a view. */
export function labelsIn(view: View): LabelsOf {
  return (name) => view.get(Namespace, { name })?.metadata.labels;
}

/** The namespaces that a field of `holder` allows. */
export function allowedNamespaces(
  allowed: AllowedNamespaces | undefined,
  holder: KubeObject,
  view: View,
): "all" | string[] {
  const { from, selector } = allowed ?? {};
  if (from === "All") return "all";
  const declared = from === "Selector" ? view.find(allNamespaces, "all") : [];
  const candidates = new Set([
    holder.metadata.namespace ?? "",
    ...declared.map(({ metadata }) => metadata.name),
    // In a folder, a selector may name a namespace that is not declared.
    ...Object.values(selector?.matchLabels ?? {}),
    ...(selector?.matchExpressions ?? []).flatMap(({ values = [] }) => values),
  ]);
  return [...candidates].filter((name) => allowsNamespace(allowed, holder, name, labelsIn(view))).sort();
}
