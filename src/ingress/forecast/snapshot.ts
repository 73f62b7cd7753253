import type { Kind } from "../../api/kind.js";
import { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { textsOf } from "../inputs/inputs.js";
import type { Contents, ObjectIndex, View } from "../inputs/source.js";
import type { Warn } from "../model/routing.js";
import type { SourceOptions } from "../options.js";

/** A cluster, or the objects of some files. */
export interface Objects {
  list<T extends KubeObject>(kind: Kind<T>): Promise<T[]>;
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined>;
}

/** Views of objects that are read once, when a source first asks for them. */
export class Snapshot {
  readonly #known = new Map<unknown, unknown>();
  readonly #wanted = new Map<unknown, () => Promise<unknown>>();
  readonly #objects: Objects;
  readonly #options: SourceOptions;

  constructor(objects: Objects, options: SourceOptions) {
    this.#objects = objects;
    this.#options = options;
  }

  /** Repeats `build` until every object that it reads has been fetched. */
  async settle<T>(build: (viewFor: (warn: Warn) => View) => T): Promise<T> {
    for (;;) {
      const shared = new Map<unknown, unknown>();
      const result = build((warn) => this.#view(warn, shared));
      if (this.#wanted.size === 0) return result;
      for (const [id, fetch] of this.#wanted) this.#known.set(id, await fetch());
      this.#wanted.clear();
    }
  }

  #read<T>(id: unknown, fetch: () => Promise<T>): T | undefined {
    if (!this.#known.has(id)) this.#wanted.set(id, fetch);
    return this.#known.get(id) as T | undefined;
  }

  #index<T extends KubeObject>(id: unknown, lookup: ObjectIndex<T>): Map<string, T[]> | undefined {
    return this.#read(id, async () => {
      const index = new Map<string, T[]>();
      for (const object of await this.#objects.list(lookup.kind)) {
        for (const key of lookup.keysOf(object)) index.set(key, [...(index.get(key) ?? []), object]);
      }
      return index;
    });
  }

  #contents(kind: Kind<Secret | ConfigMap>, ref: ObjectRef): Contents | undefined {
    return this.#read(`${kind.kind} ${keyOf(ref)}`, async () => {
      const object = await this.#objects.get(kind, ref);
      return object && { ...textsOf(object), lastGood: new Map() };
    });
  }

  #view(warn: Warn, shared: Map<unknown, unknown>): View {
    const view: View = {
      options: this.#options,
      get: (kind, ref) =>
        this.#index(kind, { kind, keysOf: ({ metadata }) => [keyOf(metadata)] })?.get(keyOf(ref))?.[0],
      find: (lookup, key) => this.#index(lookup, lookup)?.get(key) ?? [],
      secret: (ref) => this.#contents(Secret, ref),
      configMap: (ref) => this.#contents(ConfigMap, ref),
      file: () => undefined,
      addresses: () => [],
      shared<T>(compute: (view: View) => T): T {
        if (!shared.has(compute)) shared.set(compute, compute(view));
        return shared.get(compute) as T;
      },
      warn,
    };
    return view;
  }
}
