import { DAY, later } from "../../../time/clock.js";
import type { Published } from "./propagation.js";

/** A set of records that the CA's resolvers were sent to fetch for one challenge. */
interface Shown extends Published {
  /** The last moment at which a resolver may have fetched them. */
  readonly at: Date;
}

/** What the CA's resolvers may still hold from our earlier validations. */
export class ResolverMemory {
  /** By the value that was being validated. */
  readonly #shown = new Map<string, Shown>();

  /**
   * The time until which a resolver may answer from a cached set that lacks `value`.
   * If there is none, the CA is about to be asked, and `published` is noted as seen.
   */
  admit(published: Published, value: string, now: Date): Date | undefined {
    let staleUntil = now;
    for (const [key, { name, values, ttl, at }] of this.#shown) {
      const expiry = later(at, ttl);
      if (later(expiry, DAY) < now) this.#shown.delete(key);
      if (name === published.name && !values.includes(value) && expiry > staleUntil) staleUntil = expiry;
    }
    if (staleUntil > now) return staleUntil;

    this.#shown.set(value, { ...published, at: now });
    return undefined;
  }

  /** Notes that the CA may have looked `value` up until now. */
  validationEnded(value: string, now: Date): void {
    const shown = this.#shown.get(value);
    if (shown) this.#shown.set(value, { ...shown, at: now });
  }
}
