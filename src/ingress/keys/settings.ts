import type { KubeObject } from "../../api/object.js";
import type { Warn } from "../model/routing.js";
import { type Key, type KeyScope, type KeyWithDefault, RouteRefusal } from "./key.js";

/** The keys that one object sets. */
export interface Layer {
  /** Missing for what flags set. */
  readonly object: KubeObject | undefined;
  readonly values: ReadonlyMap<string, string>;
  /** The scopes of the keys that count here. */
  readonly scopes: readonly KeyScope[];
  /** Whether the cluster's operator wrote it, rather than a tenant. */
  readonly trusted: boolean;
}

const parsedDefaults = new WeakMap<Key, unknown>();

/**
 * The values of keys for one host, path or backend. The first layer that sets a key wins; otherwise its
 * default applies.
 */
export class Settings {
  readonly #warn: Warn;

  constructor(
    readonly layers: readonly Layer[],
    warn: Warn,
  ) {
    this.#warn = warn;
  }

  /** These settings, overridden by `layers`. */
  under(...layers: Layer[]): Settings {
    return new Settings([...layers, ...this.layers], this.#warn);
  }

  /** These settings, with the keys of some scopes at their defaults. */
  without(dropped: readonly KeyScope[]): Settings {
    const kept = (layer: Layer): KeyScope[] => layer.scopes.filter((scope) => !dropped.includes(scope));
    return new Settings(
      this.layers.map((layer) => ({ ...layer, scopes: kept(layer) })),
      this.#warn,
    );
  }

  /**
   * A key's value. An invalid value is ignored with a warning. If the key limits access, it throws a
   * `Refusal` instead.
   */
  get<T>(key: KeyWithDefault<T>): T;
  get<T>(key: Key<T>): T | undefined;
  get<T>(key: Key<T>): T | undefined {
    for (const layer of this.layers) {
      const text = textOf(layer, key);
      if (text === undefined) continue;
      if (text === "" && !key.takesEmpty) break;

      const value = key.type.parse(text);
      if (value !== undefined) return value;
      const message = `${key.name} must be ${key.type.expects}`;
      if (key.guards) throw new RouteRefusal(layer.object, message);
      this.#warn(layer.object, "InvalidKey", `${message}; it is ignored`);
    }
    if (key.default === undefined) return undefined;
    if (!parsedDefaults.has(key)) parsedDefaults.set(key, key.type.parse(key.default));
    return parsedDefaults.get(key) as T;
  }

  /** Whether a key is set by a more specific layer than the global ConfigMap. */
  isLocal(key: Key): boolean {
    return this.origin(key)?.scopes.includes("global") === false;
  }

  /** The layer that sets a key, if any does. */
  origin(key: Key): Layer | undefined {
    return this.layers.find((layer) => textOf(layer, key) !== undefined);
  }
}

function textOf(layer: Layer, key: Key): string | undefined {
  let text = layer.values.get(key.name);
  for (const name of key.formerNames ?? []) text ??= layer.values.get(name);
  return text !== undefined && layer.scopes.includes(key.scope) ? text.trim() : undefined;
}
