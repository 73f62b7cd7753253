import type { Kind } from "../api/kind.js";
import type { KubeObject, ObjectMeta, ObjectRef } from "../api/object.js";

/** Which objects of a kind are wanted, and how much of each. */
export interface Selection {
  /** One namespace in place of all. Cluster-scoped kinds pass over it. */
  readonly namespace?: string;
  /** Labels that must have these values. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Fields that must have these values, by dotted path: `{ "spec.signerName": "a.test/b" }`. */
  readonly fields?: Readonly<Record<string, string>>;
  /** Only `apiVersion`, `kind` and `metadata`. */
  readonly metadataOnly?: boolean;
  /** For a watch of a kind that older roles lack: while listing it is forbidden, it counts as `unserved`. */
  readonly mayBeForbidden?: boolean;
}

/**
 * What a watch reports. It starts with `listing`, a `listed` for each object and `synced`, and goes
 * through those again whenever it has lost track: what is not listed then is gone.
 * Objects always carry their real `apiVersion` and `kind`.
 */
export type WatchEvent<T> =
  | { readonly type: "listing" }
  | { readonly type: "listed"; readonly object: T }
  | { readonly type: "synced"; readonly resourceVersion: string }
  | { readonly type: "changed"; readonly object: T }
  /** The object's `resourceVersion` is that of the deletion. */
  | { readonly type: "deleted"; readonly object: T }
  /** The store has no such API. `listing` follows if it appears. */
  | { readonly type: "unserved" };

/** An object to write. The store fills in `apiVersion` and `kind`. */
export type Draft<T extends KubeObject> = Omit<T, "apiVersion" | "kind">;

/** Some of the fields of `T`, at any depth. */
export type Fields<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [K in keyof T]?: Fields<T[K]> }
    : T;

/** A JSON merge patch (RFC 7386) of `T`: `null` removes a field, and a list is replaced whole. */
export type MergePatch<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [K in keyof T]?: MergePatch<T[K]> | null }
    : T;

/** Where a write goes. An object's `status` changes only through a subresource, and nothing else does. */
export interface WriteOptions {
  readonly subresource?: "status" | "approval";
}

/** Who applies. */
export interface ApplyOptions extends WriteOptions {
  readonly fieldOwner: string;
}

/** What must still be so for a deletion to happen. */
export type Preconditions = Pick<ObjectMeta, "uid" | "resourceVersion">;

/**
 * Where objects are kept: a cluster or a folder.
 *
 * A `resourceVersion` is a decimal number that rises with each write. A write that carries one fails
 * with `Conflict` unless it is the object's current one. Failures are `StoreError`s.
 */
export interface Store {
  /** The `apiVersion` at which a kind is served, if it is. */
  servedVersion(kind: Kind): Promise<string | undefined>;

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined>;

  list<T extends KubeObject>(kind: Kind<T>, selection?: Selection): Promise<T[]>;

  /** Like `list`, a few hundred objects at a time. A store in which `get` costs next to nothing has no pages. */
  pages?<T extends KubeObject>(kind: Kind<T>, selection: Selection): AsyncIterable<T[]>;

  /** Reports until `signal` aborts, through any outage. It never rejects. */
  watch<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection,
    report: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void>;

  create<T extends KubeObject>(kind: Kind<T>, object: Draft<T>): Promise<T>;

  /** Merges `patch` into an object that exists. */
  patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    patch: MergePatch<T>,
    options?: WriteOptions,
  ): Promise<T>;

  /**
   * Server-side apply, forced: sets these fields, removes those that the same owner set before and
   * now leaves out, and keeps everybody else's. Conditions merge by type. Without a subresource it
   * creates the object if need be.
   */
  apply<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    fields: Fields<T>,
    options: ApplyOptions,
  ): Promise<T>;

  /**
   * Deletes an object and, in time, those that it owns. One that is gone already is no error.
   * Resolves to the object if finalizers still hold it.
   */
  delete<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    preconditions?: Preconditions,
  ): Promise<T | undefined>;

  /**
   * Posts to an API that answers and stores nothing: a token request, an access review, a DNS
   * webhook. A folder has none, and fails with `Unserved`.
   */
  call(path: string, body: object, signal?: AbortSignal): Promise<unknown>;

  /** Lets go of connections, watchers and locks. */
  close(): Promise<void>;
}
