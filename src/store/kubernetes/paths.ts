import type { Kind } from "../../api/kind.js";
import type { ObjectRef } from "../../api/object.js";
import type { Selection } from "../store.js";

/** Where an API is served. */
export function apiPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Where the objects of a kind are, in one namespace or in all. */
export function collectionPath(kind: Kind, apiVersion: string, namespace: string | undefined): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPath(apiVersion)}${scope}/${kind.plural}`;
}

/** Where one object is, or its subresource. */
export function objectPath(kind: Kind, apiVersion: string, ref: ObjectRef, subresource?: string): string {
  const path = `${collectionPath(kind, apiVersion, ref.namespace)}/${encodeURIComponent(ref.name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

/**
 * Whether an object could be at `ref`. Names come from users' specs, and the server decodes a path
 * before it splits it, so one such as `../x` or `x/status` would lead elsewhere however it is escaped.
 */
export function isAddressable(kind: Kind, { name, namespace }: ObjectRef): boolean {
  return isPathSegment(name) && (!kind.namespaced || isPathSegment(namespace));
}

function isPathSegment(name: string | undefined): boolean {
  return name !== undefined && !/^\.{0,2}$|[/%]/.test(name);
}

/** The query that narrows a list or a watch to `selection`. */
export function selectorQuery({ labels = {}, fields = {} }: Selection): URLSearchParams {
  const query = new URLSearchParams();
  for (const [parameter, values] of Object.entries({ labelSelector: labels, fieldSelector: fields })) {
    const terms = Object.entries(values).map(([key, value]) => `${key}=${value.replace(/[\\,=]/g, "\\$&")}`);
    if (terms.length > 0) query.set(parameter, terms.join(","));
  }
  return query;
}
