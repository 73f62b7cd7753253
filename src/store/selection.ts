import { valueAt } from "../api/json.js";
import { matchesLabels } from "../api/label-selector.js";
import type { KubeObject } from "../api/object.js";
import type { Selection } from "./store.js";

/** Whether `object` is among those that `selection` asks for. */
export function isSelected(object: KubeObject, { namespace, labels, fields = {} }: Selection): boolean {
  const { metadata } = object;
  if (namespace && metadata.namespace && metadata.namespace !== namespace) return false;
  if (labels && !matchesLabels({ matchLabels: labels }, metadata.labels)) return false;
  return Object.entries(fields).every(([path, value]) => (valueAt(object, path.split(".")) ?? "") === value);
}
