import { type Clock, HOUR, SECOND } from "../../time/clock.js";

/** How long an OCSP answer is valid. It is signed again after half of that, when it is next asked for. */
export const ANSWER_LIFE = HOUR;

/** How much one kind of answer may cost. */
export interface AnswerLimits {
  /** The signatures that one CA makes in a second, and how many it may save up for a burst. */
  readonly perSecond: number;
  readonly burst: number;
  /** The answers that are kept, of all CAs together. */
  readonly kept: number;
}

/** A signed answer. */
export interface SignedAnswer {
  /** DER, a byte for each character. A small buffer would keep the whole pool alive that it was cut from. */
  readonly response: string;
  readonly signedAt: number;
}

/** Keeps signed answers of one kind, and limits how fast new ones are signed. */
export class AnswerCache {
  readonly #clock: Clock;
  readonly #limits: AnswerLimits;
  /** Oldest first. */
  readonly #answers = new Map<string, SignedAnswer>();
  readonly #signing = new Map<string, Promise<SignedAnswer>>();
  /** For each CA, the time at which it will have saved up a full burst again. */
  readonly #restedAt = new Map<string, number>();

  constructor(clock: Clock, limits: AnswerLimits) {
    this.#clock = clock;
    this.#limits = limits;
  }

  /**
   * The answer under `key`, which `sign` makes if there is none. An ageing one is given out at once, while its
   * successor is signed. Gives nothing if there is no valid one and the CA has signed as much as it may.
   */
  async get(
    ca: string,
    key: string,
    sign: (now: Date) => Promise<Buffer>,
  ): Promise<SignedAnswer | undefined> {
    const now = this.#clock.now();
    const known = this.#answers.get(key);
    const age = now.getTime() - (known?.signedAt ?? 0);
    if (known && age < ANSWER_LIFE / 2) return known;

    const signing =
      this.#signing.get(key) ?? (this.#maySign(ca, now) ? this.#sign(key, now, sign) : undefined);
    if (!known || age >= ANSWER_LIFE * 0.9) return await signing;
    // If this fails, a later request tries again.
    signing?.catch(() => {});
    return known;
  }

  #maySign(ca: string, now: Date): boolean {
    const cost = SECOND / this.#limits.perSecond;
    const restedAt = Math.max(this.#restedAt.get(ca) ?? 0, now.getTime()) + cost;
    if (restedAt - now.getTime() > cost * this.#limits.burst) return false;
    this.#restedAt.set(ca, restedAt);
    return true;
  }

  #sign(key: string, now: Date, sign: (now: Date) => Promise<Buffer>): Promise<SignedAnswer> {
    const signing = sign(now)
      .then((der) => this.#keep(key, { response: der.toString("latin1"), signedAt: now.getTime() }))
      .finally(() => this.#signing.delete(key));
    this.#signing.set(key, signing);
    return signing;
  }

  #keep(key: string, answer: SignedAnswer): SignedAnswer {
    this.#answers.delete(key);
    this.#answers.set(key, answer);
    const [oldest] = this.#answers.keys();
    if (oldest && this.#answers.size > this.#limits.kept) this.#answers.delete(oldest);
    return answer;
  }
}
