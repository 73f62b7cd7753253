/** Lets a fixed number of tasks run at once; the others wait in order of arrival. */
export class Turnstile {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(places: number) {
    this.#free = places;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free -= 1;
    else await new Promise<void>((admit) => this.#waiting.add(admit));

    try {
      return await task();
    } finally {
      this.#leave();
    }
  }

  #leave(): void {
    const [admit] = this.#waiting;
    if (admit) {
      this.#waiting.delete(admit);
      admit();
    } else {
      this.#free += 1;
    }
  }
}
