import { type KubeObject, keyOf, type ObjectRef, refOf } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Logger } from "../runtime/log.js";
import type { Wake, Watch } from "../runtime/watch.js";
import { type CopyClaim, CopyClaims } from "./claims.js";

/** Objects of one kind that ask for copies. */
export interface Claimer<T extends KubeObject = KubeObject> {
  readonly cache: Cache<T>;
  /** The other caches that `claimsOf` reads. */
  readonly dependsOn: readonly Pick<Cache<KubeObject>, "loaded" | "subscribe">[];
  claimsOf(object: T): CopyClaim[];
}

/** A key that no Secret has. It is queued to trigger an update of the claims. */
const REFRESH: ObjectRef = { name: "references" };

/**
 * Works out the claims from the objects that make them. A change only marks an object as stale. `refresh` is called
 * before every decision, so each decision sees all claims.
 */
export class ClaimTracker implements Watch {
  readonly claims = new CopyClaims();

  readonly #claimers: readonly Claimer[];
  readonly #log: Logger;
  /** The keys of each claimer's stale objects. */
  readonly #stale = new Map<Claimer, Set<string> | "all">();

  constructor(claimers: readonly Claimer[], fixedClaims: readonly CopyClaim[], log: Logger) {
    this.#claimers = claimers;
    this.#log = log;
    for (const claimer of claimers) this.#stale.set(claimer, "all");
    this.claims.replace("fixed", fixedClaims);
  }

  /** Whether a change is yet to be taken in. */
  get stale(): boolean {
    return this.#stale.size > 0;
  }

  async loaded(): Promise<void> {
    const caches = this.#claimers.flatMap(({ cache, dependsOn }) => [cache, ...dependsOn]);
    await Promise.all(caches.map((cache) => cache.loaded()));
  }

  follow(wake: Wake): () => void {
    const mark = (claimer: Claimer, object?: KubeObject): void => {
      const stale = this.#stale.get(claimer) ?? new Set<string>();
      this.#stale.set(claimer, object && stale !== "all" ? stale.add(keyOf(object.metadata)) : "all");
      wake(REFRESH, true);
    };

    for (const { copy } of this.claims.all()) wake(copy);
    const subscriptions = this.#claimers.flatMap((claimer) => {
      mark(claimer);
      return [
        claimer.cache.subscribe((before, after) => mark(claimer, after ?? before)),
        ...claimer.dependsOn.map((cache) => cache.subscribe(() => mark(claimer))),
      ];
    });
    return () => {
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }

  /** Takes in all changes. Returns the claims that came or went. */
  refresh(): CopyClaim[] {
    const stale = [...this.#stale];
    this.#stale.clear();
    return stale.flatMap(([claimer, keys]) => {
      const prefix = `${this.#claimers.indexOf(claimer)} `;
      const objects = keys === "all" ? this.#allKeys(claimer, prefix) : keys;
      return [...objects].flatMap((key) => this.#reconsider(claimer, prefix, key));
    });
  }

  #allKeys({ cache }: Claimer, prefix: string): Set<string> {
    const claiming = this.claims.claimants().filter((claimant) => claimant.startsWith(prefix));
    const present = cache.list().map(({ metadata }) => keyOf(metadata));
    return new Set([...claiming.map((claimant) => claimant.slice(prefix.length)), ...present]);
  }

  #reconsider(claimer: Claimer, prefix: string, key: string): CopyClaim[] {
    const object = claimer.cache.get(refOf(key));
    try {
      return this.claims.replace(prefix + key, object ? claimer.claimsOf(object) : []);
    } catch (error) {
      const context = { kind: claimer.cache.kind.kind, object: key, err: error };
      this.#log.error(context, "cannot tell which Secrets it refers to; keeping those it had");
      return [];
    }
  }
}
