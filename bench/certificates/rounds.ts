import { cleanUp } from "../../test/harness/index.js";
import { type Bench, median } from "../frame/benchmark.js";

/** Certloom's rate in one round, and the mean of a baseline's just before and just after it. */
export interface Round {
  rate: number;
  baseline: number;
}

/** A shared machine's speed drifts by more than a target's margin, so one round proves little. */
const ROUNDS = 5;

/** Runs `round` several times, each on servers of its own. */
export async function inRounds<T>(small: boolean, round: () => Promise<T>): Promise<T[]> {
  const rounds: T[] = [];
  while (rounds.length < (small ? 1 : ROUNDS)) {
    await cleanUp();
    rounds.push(await round());
  }
  return rounds;
}

/** Reports the medians of both rates, and of the one as a share of the other. */
export function reportShare(
  report: Bench["report"],
  rounds: Round[],
  names: { baseline: string; rate: string; atLeast?: number },
): void {
  const shares = rounds.map(({ rate, baseline }) => rate / baseline);
  report({ what: names.baseline, value: median(rounds.map(({ baseline }) => baseline)), unit: "/s" });
  report({ what: names.rate, value: median(rounds.map(({ rate }) => rate)), unit: "/s" });
  report({ what: "  as a share of that", value: median(shares), atLeast: names.atLeast });
  report({ what: "  in the worst round", value: Math.min(...shares) });
  report({ what: "  in the best round", value: Math.max(...shares) });
}
