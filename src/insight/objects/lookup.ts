import type { Kind } from "../../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { Selection, Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";

/** Stands for an object that may or may not exist, since the user may not get it. */
export const HIDDEN = Symbol("hidden");

/** Reads each thing once, and takes a refusal for an answer. */
export class Lookup {
  /** What the user was not allowed to read. */
  readonly unseen = new Set<string>();

  readonly #store: Pick<Store, "get" | "list">;
  readonly #answers = new Map<string, Promise<unknown>>();

  constructor(store: Pick<Store, "get" | "list">) {
    this.#store = store;
  }

  get<T extends KubeObject>(
    kind: Kind<T>,
    { namespace, name }: ObjectRef,
  ): Promise<T | undefined | typeof HIDDEN> {
    if (!name) return Promise.resolve(undefined);
    const ref = { namespace, name };
    return this.#ask(`${kind.kind} ${keyOf(ref)}`, "", () => this.#store.get(kind, ref));
  }

  /** Like `get`, where it is all one why there is no object. */
  async find<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
    const object = await this.get(kind, ref);
    return object === HIDDEN ? undefined : object;
  }

  /** Nothing if the user may not list them. */
  async list<T extends KubeObject>(kind: Kind<T>, selection: Selection = {}): Promise<T[] | undefined> {
    const where = kind.namespaced ? ` in ${selection.namespace ?? "all namespaces"}` : "";
    const list = (): Promise<T[]> => this.#store.list(kind, selection);
    const objects = await this.#ask(kind.plural + where, JSON.stringify(selection), list);
    return objects === HIDDEN ? undefined : (objects ?? []);
  }

  /** The objects of all namespaces, or else those of `home`. */
  async listWidely<T extends KubeObject>(kind: Kind<T>, home: string | undefined): Promise<T[]> {
    return (await this.list(kind)) ?? (await this.list(kind, { namespace: home })) ?? [];
  }

  #ask<T>(what: string, how: string, read: () => Promise<T>): Promise<T | undefined | typeof HIDDEN> {
    const answer =
      this.#answers.get(what + how) ??
      read().catch((error: unknown) => {
        if (failedWith(error, "Unserved")) return undefined;
        if (!failedWith(error, "Forbidden")) throw error;
        this.unseen.add(what);
        return HIDDEN;
      });
    this.#answers.set(what + how, answer);
    return answer as Promise<T | undefined | typeof HIDDEN>;
  }
}

/** A list that matches no object tests a right, or a connection, at little cost. */
export const NO_OBJECT: Selection = { metadataOnly: true, fields: { "metadata.name": "-" } };

/** Whether the user may list a kind. Ask before starting a watch, which would retry a refusal for ever. */
export async function mayList(
  store: Pick<Store, "get" | "list">,
  kind: Kind,
  namespace: string | undefined,
): Promise<boolean> {
  return (await new Lookup(store).list(kind, { namespace, ...NO_OBJECT })) !== undefined;
}
