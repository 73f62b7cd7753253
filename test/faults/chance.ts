/** `npm run faults` makes the run long, and `FAULT_SEED` chooses another order of events. */
export const isLong = process.env.FAULT_RUN === "long";
export const seed = Number(process.env.FAULT_SEED ?? 1);

/** Choices that are the same for the same seed. */
export class Chance {
  #state = (seed * 2_654_435_761) % 2_147_483_646 || 1;

  /** From 0 up to but not including 1. Park and Miller's generator. */
  next(): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const ranked = items.map((item) => ({ item, rank: this.next() }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
