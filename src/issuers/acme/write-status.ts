import { isDeepStrictEqual } from "node:util";
import type { Kind } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import type { MergePatch, Store } from "../../store/store.js";

/** Writes those of `fields` that are not so already. `undefined` removes one. Resolves to the object. */
export async function writeStatus<T extends KubeObject & { status?: object }>(
  store: Store,
  kind: Kind<T>,
  object: T,
  fields: NonNullable<T["status"]>,
): Promise<T> {
  const stored: Record<string, unknown> = { ...object.status };
  const changes = Object.entries(fields)
    .filter(([name, value]) => !isDeepStrictEqual(stored[name], value))
    .map(([name, value]) => [name, value ?? null]);
  if (changes.length === 0) return object;

  // The uid keeps the write from landing on a new object of the same name.
  const patch = { metadata: { uid: object.metadata.uid }, status: Object.fromEntries(changes) };
  return store.patch(kind, object.metadata, patch as MergePatch<T>, { subresource: "status" });
}
