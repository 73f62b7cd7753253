/**
 * The keys of a cache's objects, filed under the terms that a function gives for each. It holds keys and not
 * objects, so the usual update, which changes no term, leaves it as it is.
 */
export class CacheIndex<T> {
  readonly #termsOf: (object: T) => readonly string[];
  /** Most terms have one key. It is stored directly, since a set for each term would take much more memory. */
  readonly #filed = new Map<string, string | Set<string>>();

  constructor(termsOf: (object: T) => readonly string[]) {
    this.#termsOf = termsOf;
  }

  keysUnder(term: string): string[] {
    const keys = this.#filed.get(term) ?? [];
    return typeof keys === "string" ? [keys] : [...keys];
  }

  countUnder(term: string): number {
    const keys = this.#filed.get(term);
    return typeof keys === "string" ? 1 : (keys?.size ?? 0);
  }

  /** Takes in a change of the object that has `key`. */
  refile(key: string, before: T | undefined, after: T | undefined): void {
    const old = new Set(before ? this.#termsOf(before) : []);
    const present = new Set(after ? this.#termsOf(after) : []);
    for (const term of old) if (!present.has(term)) this.#remove(term, key);
    // A term is often equal to the key, as when a Secret has its Certificate's name. One string then serves as both.
    for (const term of present) if (!old.has(term)) this.#add(term === key ? key : term, key);
  }

  #add(term: string, key: string): void {
    const keys = this.#filed.get(term);
    if (keys instanceof Set) keys.add(key);
    else this.#filed.set(term, keys === undefined ? key : new Set([keys, key]));
  }

  #remove(term: string, key: string): void {
    const keys = this.#filed.get(term);
    if (keys instanceof Set) keys.delete(key);
    if (keys instanceof Set ? keys.size === 0 : keys === key) this.#filed.delete(term);
  }
}
