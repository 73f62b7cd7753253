import { lookup as lookUpName } from "node:dns/promises";
import { readFile } from "node:fs/promises";
import { type Kind, resourceName } from "../../api/kind.js";
import { type ConfigMap, Secret } from "../../api/kubernetes/core.js";
import { GATEWAY_GROUP } from "../../api/kubernetes/gateway.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { SECOND } from "../../time/clock.js";
import { type Fetch, FetchedValues } from "./fetched.js";
import type { Contents, ObjectIndex } from "./source.js";

const POLL_PERIOD = 10 * SECOND;

/** The topics that one build has read, and whether all of them were available. */
export interface Reading {
  readonly topics: Set<string>;
  complete: boolean;
}

type Texts = Omit<Contents, "lastGood">;

/** Gives builds their inputs, and reports the topic of each input that changes. */
export class Inputs {
  readonly #fetched: FetchedValues;
  /** DNS lookups have their own limit, so that slow ones cannot delay the fetching of a renewed certificate. */
  readonly #polled: FetchedValues;
  readonly #caches = new Map<string, Cache<KubeObject>>();
  readonly #readers = new Map<string, Reader<Secret | ConfigMap, Texts>>();
  readonly #indexes = new Map<
    ObjectIndex,
    Map<Cache<KubeObject>, { id: number; index: Index<KubeObject> }>
  >();
  #indexCount = 0;
  readonly #runtime: Runtime;
  readonly #changed: (topic: string) => void;

  constructor(runtime: Runtime, changed: (topic: string) => void) {
    this.#runtime = runtime;
    this.#changed = changed;
    this.#fetched = new FetchedValues(runtime.clock, runtime.log, changed);
    this.#polled = new FetchedValues(runtime.clock, runtime.log, changed);
  }

  get<T extends KubeObject>(reading: Reading, kind: Kind<T>, ref: ObjectRef): T | undefined {
    reading.topics.add(topicOf(kind, ref));
    return this.#cache(reading, kind, ref.namespace).get(ref) as T | undefined;
  }

  find<T extends KubeObject>(reading: Reading, lookup: ObjectIndex<T>, key: string, namespace?: string): T[] {
    const cache = this.#cache(reading, lookup.kind, namespace);
    const byCache = this.#indexes.get(lookup) ?? new Map();
    this.#indexes.set(lookup, byCache);
    if (!byCache.has(cache)) byCache.set(cache, this.#newIndex(cache, lookup));

    const { id, index } = byCache.get(cache);
    reading.topics.add(`index ${id} ${key}`);
    return index(key);
  }

  contents(reading: Reading, kind: Kind<Secret | ConfigMap>, ref: ObjectRef): Contents | undefined {
    return read<Contents>(this.#fetched, reading, topicOf(kind, ref), () => {
      const reader = this.#reader(kind, ref.namespace);
      return {
        // Never treat an unreadable ConfigMap as missing: routes would lose its guards. A missing Secret only
        // closes them.
        tries: kind === Secret ? 5 : Infinity,
        async get(last) {
          const texts = await reader.read(ref);
          if (texts?.data === last?.data) return last;
          return texts && { ...texts, lastGood: last?.lastGood ?? new Map() };
        },
        dropped: () => reader.forget(ref),
      };
    });
  }

  file(reading: Reading, path: string): Contents | undefined {
    return read<Contents>(this.#polled, reading, `file ${path}`, () => ({
      every: POLL_PERIOD,
      async get(last) {
        const content = await readFile(path, "utf8");
        if (content === last?.data.get("content")) return last;
        const object = { apiVersion: "", kind: "file", metadata: { name: path } };
        return { object, data: new Map([["content", content]]), lastGood: last?.lastGood ?? new Map() };
      },
    }));
  }

  addresses(reading: Reading, name: string): string[] {
    const addresses = read<string[]>(this.#polled, reading, `the addresses of ${name}`, () => ({
      every: POLL_PERIOD,
      async get(last) {
        const found = (await lookUpName(name, { all: true })).map(({ address }) => address).sort();
        return found.join() === last?.join() ? last : found;
      },
    }));
    return addresses ?? [];
  }

  /** Lets go of what no build reads any more. */
  drop(topic: string): void {
    this.#fetched.drop(topic);
    this.#polled.drop(topic);
  }

  stop(): void {
    this.#fetched.stop();
    this.#polled.stop();
  }

  /** With one namespace watched, the operator's own objects may lie in another, which gets its own watch. */
  #scope(kind: Kind, namespace: string | undefined): { id: string; namespace: string | undefined } {
    const watched =
      this.#runtime.namespace && kind.namespaced ? (namespace ?? this.#runtime.namespace) : undefined;
    return { id: `${resourceName(kind)} in ${watched}`, namespace: watched };
  }

  #cache(reading: Reading, kind: Kind, wanted: string | undefined): Cache<KubeObject> {
    const { id, namespace } = this.#scope(kind, wanted);
    let cache = this.#caches.get(id);
    if (!cache) {
      cache = this.#runtime.cache(kind, namespace ? { namespace } : {});
      this.#caches.set(id, cache);
      cache.subscribe((before, after) => {
        if (!isIdleChange(kind, before, after)) this.#changed(topicOf(kind, (after ?? before)?.metadata));
      });
      void cache.loaded().then(() => this.#changed(id));
    }
    if (cache.state === "loading") {
      reading.topics.add(id);
      reading.complete = false;
    }
    return cache;
  }

  #newIndex(cache: Cache<KubeObject>, lookup: ObjectIndex): { id: number; index: Index<KubeObject> } {
    const id = this.#indexCount++;
    const index = cache.index((object) => lookup.keysOf(object));
    cache.subscribe((...states) => {
      if (isIdleChange(lookup.kind, ...states)) return;
      const keys = states.flatMap((object) => (object ? lookup.keysOf(object) : []));
      for (const key of keys) this.#changed(`index ${id} ${key}`);
    });
    return { id, index };
  }

  #reader(kind: Kind<Secret | ConfigMap>, wanted: string | undefined): Reader<Secret | ConfigMap, Texts> {
    const { id, namespace } = this.#scope(kind, wanted);
    let reader = this.#readers.get(id);
    if (!reader) {
      reader = this.#runtime.reader(kind, textsOf, namespace ? { namespace } : {});
      this.#readers.set(id, reader);
      reader.cache.subscribe((before, after) =>
        this.#fetched.refresh(topicOf(kind, (after ?? before)?.metadata)),
      );
    }
    return reader;
  }
}

function read<T>(from: FetchedValues, reading: Reading, topic: string, fetch: () => Fetch<T>): T | undefined {
  const { known, value } = from.read(topic, fetch);
  reading.topics.add(topic);
  reading.complete &&= known;
  return value;
}

/**
 * Ignore changes to the status of a Gateway API object. Otherwise each new route count would rebuild all of a
 * Gateway's routes.
 */
function isIdleChange(kind: Kind, before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  if (kind.group !== GATEWAY_GROUP || !before?.metadata.generation || !after) return false;
  return (
    before.metadata.uid === after.metadata.uid && before.metadata.generation === after.metadata.generation
  );
}

function topicOf(kind: Kind, ref: ObjectRef | undefined): string {
  return `${resourceName(kind)} ${ref && (kind.namespaced ? keyOf(ref) : ref.name)}`;
}

/** A Secret or a ConfigMap with its values as text. */
export function textsOf({ apiVersion, kind, metadata, data }: Secret | ConfigMap): Texts {
  const { name, namespace, uid } = metadata;
  const decode = (value: string): string =>
    kind === Secret.kind ? Buffer.from(value, "base64").toString() : String(value);
  return {
    object: { apiVersion, kind, metadata: { name, namespace, uid } },
    data: new Map(Object.entries(data ?? {}).map(([key, value]) => [key, decode(value ?? "")])),
  };
}
