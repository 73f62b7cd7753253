import type { Certificate } from "../../api/cert-manager/certificate.js";
import type { StepState } from "../advance.js";
import type { Lag, MemberProgress } from "./judge.js";

/** How many lags there are of one sort, and the first. */
export interface Count {
  readonly count: number;
  readonly first?: Lag;
}

/** How a step stands. */
export interface Survey extends StepState {
  readonly total: number;
  readonly awaited: Count;
  readonly passedOver: Count;
}

function countOf(own: ReadonlySet<Lag>, others: readonly Lag[]): Count {
  const [first] = own;
  return { count: own.size + others.length, first: others[0] ?? first };
}

/** The findings on all members of a family. The sums are kept up, so a change costs the same in a family of any size. */
export class Tally {
  readonly #findings = new Map<string, MemberProgress>();
  readonly #awaited = new Set<Lag>();
  readonly #passedOver = new Set<Lag>();
  readonly #old = new Set<string>();
  readonly #due = { intermediates: new Map<string, Certificate>(), leaves: new Map<string, Certificate>() };
  #total = 0;

  has(key: string): boolean {
    return this.#findings.has(key);
  }

  /** Takes in the latest finding on a Certificate. Without one, it is no member. */
  set(key: string, found?: { readonly certificate: Certificate; readonly finding: MemberProgress }): void {
    const before = this.#findings.get(key);
    const after = found?.finding;
    this.#total += (after?.total ?? 0) - (before?.total ?? 0);
    for (const lag of before?.lags ?? []) (lag.isPassedOver ? this.#passedOver : this.#awaited).delete(lag);
    for (const lag of after?.lags ?? []) (lag.isPassedOver ? this.#passedOver : this.#awaited).add(lag);
    if (after?.isOld) this.#old.add(key);
    else this.#old.delete(key);

    this.#due.intermediates.delete(key);
    this.#due.leaves.delete(key);
    if (found?.finding.isDue)
      this.#due[found.certificate.spec.isCA ? "intermediates" : "leaves"].set(key, found.certificate);

    if (after) this.#findings.set(key, after);
    else this.#findings.delete(key);
  }

  get hasDue(): boolean {
    return this.#due.intermediates.size + this.#due.leaves.size > 0;
  }

  /** Hands out up to `most` Certificates to re-issue, intermediates first. Each is due again only after a change. */
  takeDue(most: number): Certificate[] {
    const line = this.#due.intermediates.size > 0 ? this.#due.intermediates : this.#due.leaves;
    const taken: Certificate[] = [];
    for (const [key, certificate] of line) {
      if (taken.length === most) break;
      taken.push(certificate);
      line.delete(key);
    }
    return taken;
  }

  /** All that is waited for among the members. */
  awaited(): Lag[] {
    return [...this.#awaited];
  }

  /** The sums, together with those of the other `holders`, which have `lags`. */
  survey(holders: number, lags: readonly Lag[]): Survey {
    const awaited = countOf(
      this.#awaited,
      lags.filter(({ isPassedOver }) => !isPassedOver),
    );
    const passedOver = countOf(
      this.#passedOver,
      lags.filter(({ isPassedOver }) => isPassedOver),
    );
    return {
      total: this.#total + holders,
      awaited,
      passedOver,
      isWaiting: awaited.count > 0,
      hasOldLeaves: this.#old.size > 0,
      isAnyBehind: awaited.count + passedOver.count > 0,
    };
  }
}
