import { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import type { Runtime } from "../../runtime/runtime.js";
import { Inputs, type Reading } from "../inputs/inputs.js";
import type { Source, View } from "../inputs/source.js";
import { Model } from "../model/model.js";
import type { Warn } from "../model/routing.js";
import type { SourceOptions } from "../options.js";

/** One part of one source. */
interface Part {
  readonly id: string;
  readonly source: Source;
  readonly name: string;
  topics: ReadonlySet<string>;
}

/** What a build has read, and its warnings. They are recorded only if all its inputs were available. */
interface Build extends Reading {
  readonly warnings: Parameters<Warn>[];
}

/** Keeps the model in step with the sources, building only the parts that read what has changed. */
export class Translation {
  readonly model: Model;

  readonly #inputs: Inputs;
  readonly #parts = new Map<string, Part>();
  readonly #readers = new Map<string, Set<Part>>();
  readonly #shared = new Map<unknown, { readonly value: unknown; readonly build: Build }>();
  readonly #stale = new Set<Part>();
  readonly #incomplete = new Set<Part>();
  readonly #runtime: Runtime;
  readonly #options: SourceOptions;
  readonly #sources: readonly Source[];
  readonly #warn: Warn;
  readonly #wake: () => void;

  constructor(
    runtime: Runtime,
    options: SourceOptions,
    sources: readonly Source[],
    warn: Warn,
    /** Called when there is something for `update` to do. */
    wake: () => void,
  ) {
    this.#runtime = runtime;
    this.#options = options;
    this.#sources = sources;
    this.#warn = warn;
    this.#wake = wake;
    this.model = new Model(options.hostSharing);
    this.#inputs = new Inputs(runtime, (topic) => this.#changed(topic));
  }

  /** Whether every part has been built from all that it needs. */
  get complete(): boolean {
    return this.#stale.size === 0 && this.#incomplete.size === 0;
  }

  /** Finds the parts that there are, and follows them from then on. */
  async start(): Promise<void> {
    await Promise.all(this.#sources.map((source) => this.#startWhenWanted(source)));
  }

  stop(): void {
    this.#inputs.stop();
  }

  /** Rebuilds every part, which also repeats the warnings that still apply. */
  resync(): void {
    this.#shared.clear();
    for (const part of this.#parts.values()) this.#stale.add(part);
    this.#wake();
  }

  /** Builds the parts that are out of date. */
  update(): void {
    for (const part of this.#stale) {
      this.#stale.delete(part);
      this.#build(part);
    }
  }

  async #startWhenWanted(source: Source): Promise<void> {
    const { startsWith } = source;
    if (!startsWith) return this.#start(source);

    const cache = this.#runtime.cache(startsWith.kind);
    await cache.loaded();
    if (cache.list().some(startsWith.test)) return this.#start(source);
    const stopWaiting = cache.subscribe((_, object) => {
      if (!object || !startsWith.test(object)) return;
      stopWaiting();
      void this.#start(source);
    });
  }

  async #start(source: Source): Promise<void> {
    for (const name of source.fixedParts ?? []) this.#add(source, name);

    const following = source.parts.map(async (lookup) => {
      const cache = this.#runtime.cache(lookup.kind);
      await cache.loaded();
      for (const name of cache.list().flatMap((object) => lookup.keysOf(object))) this.#add(source, name);
      cache.subscribe((_, object) => {
        for (const name of object ? lookup.keysOf(object) : []) this.#add(source, name);
      });
    });
    await Promise.all(following);
  }

  #add(source: Source, name: string): void {
    const id = `${source.name} ${name}`;
    if (this.#parts.has(id)) return;
    const part: Part = { id, source, name, topics: new Set() };
    this.#parts.set(id, part);
    this.#stale.add(part);
    this.#wake();
  }

  #changed(topic: string): void {
    for (const [compute, { build }] of this.#shared) {
      if (build.topics.has(topic)) this.#shared.delete(compute);
    }
    const parts = this.#readers.get(topic);
    for (const part of parts ?? []) this.#stale.add(part);
    if (parts) this.#wake();
  }

  #build(part: Part): void {
    const { id, source, name } = part;
    const build: Build = { topics: new Set(), complete: true, warnings: [] };
    const view = this.#view(build);
    this.#incomplete.delete(part);

    const members = source.parts.flatMap((lookup) => view.find(lookup, name));
    if (members.length === 0 && !source.fixedParts?.includes(name)) {
      this.#parts.delete(id);
      this.model.set(id, undefined);
      this.#follow(part, new Set());
      return;
    }

    try {
      const fragment = source.build(name, view);
      if (build.complete) {
        this.model.set(id, fragment);
        for (const warning of build.warnings) this.#warn(...warning);
        fragment.adopted?.();
      }
    } catch (error) {
      if (build.complete)
        this.#runtime.log.error({ part: id, err: error }, "cannot be built; it stays as it was");
    }
    if (!build.complete) this.#incomplete.add(part);
    // Keep following the inputs of the last complete build, so that their last good values are not lost.
    this.#follow(part, build.complete ? build.topics : new Set([...part.topics, ...build.topics]));
  }

  #follow(part: Part, topics: ReadonlySet<string>): void {
    for (const topic of topics)
      this.#readers.set(topic, (this.#readers.get(topic) ?? new Set<Part>()).add(part));
    for (const topic of part.topics) {
      const readers = this.#readers.get(topic);
      if (topics.has(topic) || !readers?.delete(part) || readers.size > 0) continue;
      this.#readers.delete(topic);
      this.#inputs.drop(topic);
      this.#changed(topic);
    }
    part.topics = topics;
  }

  #view(build: Build): View {
    const inputs = this.#inputs;
    return {
      options: this.#options,
      get: (kind, ref) => inputs.get(build, kind, ref),
      find: (lookup, key, namespace) => inputs.find(build, lookup, key, namespace),
      secret: (ref) => inputs.contents(build, Secret, ref),
      configMap: (ref) => inputs.contents(build, ConfigMap, ref),
      file: (path) => inputs.file(build, path),
      addresses: (name) => inputs.addresses(build, name),
      shared: (compute) => this.#share(build, compute),
      warn: (...warning) => build.warnings.push(warning),
    };
  }

  #share<T>(reader: Build, compute: (view: View) => T): T {
    let shared = this.#shared.get(compute);
    if (!shared) {
      const build: Build = { topics: new Set(), complete: true, warnings: [] };
      shared = { value: compute(this.#view(build)), build };
      this.#shared.set(compute, shared);
      if (build.complete) for (const warning of build.warnings) this.#warn(...warning);
    }
    for (const topic of shared.build.topics) reader.topics.add(topic);
    reader.complete &&= shared.build.complete;
    return shared.value as T;
  }
}
