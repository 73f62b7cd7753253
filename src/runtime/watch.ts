import type { KubeObject, ObjectRef } from "../api/object.js";
import type { Cache } from "./cache.js";

/** Asks for an object to be reconciled: an urgent one ahead of the line. */
export type Wake = (ref: ObjectRef, urgent?: boolean) => void;

/** Something that tells a controller which objects to look at. */
export interface Watch {
  /** Resolves once it knows the present state. The controller does not start before. */
  loaded(): Promise<void>;
  /** Whether the controller cannot start for now, because an API is missing. */
  blocked?(): boolean;
  /** Wakes what is there now, then whatever changes. Returns a function that stops that. */
  follow(wake: Wake): () => void;
}

/** How a watch of a cache differs from the usual. */
export interface WatchOptions<T> {
  /** The controller runs even if the store has no such API. */
  readonly optional?: boolean;
  /** Its changes go to the front of the queue, so that work in progress is finished before new work starts. */
  readonly urgent?: boolean;
  /** Whether an update matters. Creations and deletions always do. */
  readonly when?: (before: T, after: T) => boolean;
}

/**
 * Reconciles, whenever an object of `cache` changes, the objects that `affected` names for its old
 * and its new state. By default that is the object itself.
 */
export function watch<T extends KubeObject>(
  cache: Cache<T>,
  affected: (object: T) => readonly ObjectRef[] = (object) => [object.metadata],
  { optional = false, urgent = false, when }: WatchOptions<T> = {},
): Watch {
  const concerned = cache.tolerant(affected);
  return {
    loaded: () => (optional ? cache.loaded() : cache.served()),
    blocked: () => !optional && cache.state === "unserved",

    follow(wake) {
      for (const ref of cache.list().flatMap(concerned)) wake(ref);

      return cache.subscribe((before, after) => {
        if (before && after && when && !when(before, after)) return;
        for (const object of [before, after]) {
          for (const ref of object ? concerned(object) : []) wake(ref, urgent);
        }
      });
    },
  };
}
