import type { Kind } from "../api/kind.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { Store } from "../store/store.js";
import { StoreError } from "../store/store-error.js";

/** Decides on writes, and hears of those that were made. */
export interface WriteGuard {
  mayWrite(): boolean;
  wrote(kind: Kind, object: KubeObject): void;
  /** Called before a deletion; the function that it returns is called after it. */
  deleting(kind: Kind, ref: ObjectRef): () => void;
}

/** `store` as controllers see it: only the leader writes, and what it writes is known at once. */
export function guardedStore(store: Store, guard: WriteGuard): Store {
  async function write<R extends KubeObject | undefined>(kind: Kind, send: () => Promise<R>): Promise<R> {
    if (!guard.mayWrite()) throw new StoreError("Unavailable", "this replica does not hold the Lease");
    const object = await send();
    if (object) guard.wrote(kind, object);
    return object;
  }

  return {
    servedVersion: (kind) => store.servedVersion(kind),
    get: (kind, ref) => store.get(kind, ref),
    list: (kind, selection) => store.list(kind, selection),
    pages: store.pages?.bind(store),
    watch: (kind, selection, report, signal) => store.watch(kind, selection, report, signal),
    call: (path, body, signal) => store.call(path, body, signal),
    close: () => store.close(),

    create: (kind, object) => write(kind, () => store.create(kind, object)),
    patch: (kind, ref, patch, options) => write(kind, () => store.patch(kind, ref, patch, options)),
    apply: (kind, ref, fields, options) => write(kind, () => store.apply(kind, ref, fields, options)),

    async delete(kind, ref, preconditions) {
      const deleted = guard.deleting(kind, ref);
      const held = await write(kind, () => store.delete(kind, ref, preconditions));
      if (!held) deleted();
      return held;
    },
  };
}
