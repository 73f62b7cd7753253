import { Turnstile } from "../../time/turnstile.js";

/** A turnstile for each key, kept for as long as a task is at it. */
export class Turns {
  readonly #places: number;
  readonly #lines = new Map<string, { readonly turnstile: Turnstile; tasks: number }>();

  constructor(places: number) {
    this.#places = places;
  }

  async take<T>(key: string, task: () => Promise<T>): Promise<T> {
    const line = this.#lines.get(key) ?? { turnstile: new Turnstile(this.#places), tasks: 0 };
    this.#lines.set(key, line);
    line.tasks++;
    try {
      return await line.turnstile.run(task);
    } finally {
      if (--line.tasks === 0) this.#lines.delete(key);
    }
  }
}
