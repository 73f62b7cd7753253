import type { Clock } from "../time/clock.js";

/** Shares the answer to a question among all who ask it within a short time. Failures are not kept. */
export class RecentAnswers<T> {
  readonly #clock: Clock;
  readonly #lifetime: number;
  /** Oldest first. */
  readonly #answers = new Map<string, { readonly askedAt: number; readonly answer: Promise<T> }>();

  constructor(clock: Clock, lifetime: number) {
    this.#clock = clock;
    this.#lifetime = lifetime;
  }

  get(question: string, ask: () => Promise<T>): Promise<T> {
    const now = this.#clock.now().getTime();
    for (const [key, { askedAt }] of this.#answers) {
      if (Math.abs(now - askedAt) < this.#lifetime) break;
      this.#answers.delete(key);
    }

    const known = this.#answers.get(question);
    if (known) return known.answer;
    const answer = ask();
    this.#answers.set(question, { askedAt: now, answer });
    answer.catch(() => this.#answers.delete(question));
    return answer;
  }
}
