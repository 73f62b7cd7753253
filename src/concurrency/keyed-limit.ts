import pLimit, { type LimitFunction } from "p-limit";

/** Limits how many tasks of each key run at once. A key is forgotten when it has no tasks. */
export class KeyedLimit {
  readonly #places: number;
  readonly #lines = new Map<string, { readonly limit: LimitFunction; tasks: number }>();

  constructor(places: number) {
    this.#places = places;
  }

  async take<T>(key: string, task: () => Promise<T>): Promise<T> {
    const line = this.#lines.get(key) ?? { limit: pLimit(this.#places), tasks: 0 };
    this.#lines.set(key, line);
    line.tasks++;
    try {
      return await line.limit(task);
    } finally {
      if (--line.tasks === 0) this.#lines.delete(key);
    }
  }
}
