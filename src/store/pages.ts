import type { Kind } from "../api/kind.js";
import type { KubeObject } from "../api/object.js";
import type { Selection, Store } from "./store.js";

/** The objects of a selection, a page at a time. A store that has no pages gives them all as one. */
export async function* pagesOf<T extends KubeObject>(
  store: Pick<Store, "list" | "pages">,
  kind: Kind<T>,
  selection: Selection = {},
): AsyncIterable<T[]> {
  yield* store.pages?.(kind, selection) ?? [await store.list(kind, selection)];
}
