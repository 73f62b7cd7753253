import { Challenge } from "../../../api/acme/challenge.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import { KeyedLimit } from "../../../concurrency/keyed-limit.js";
import type { Outcome } from "../../../runtime/controller.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { perTerm } from "../../../runtime/term.js";
import { watch } from "../../../runtime/watch.js";
import type { Accounts } from "../accounts.js";
import type { ChallengeSolver } from "../solver.js";
import { isHeld, isOver, namespaceIfOpen } from "../states.js";
import { Attempt } from "./attempt.js";
import type { ChallengeDependencies } from "./dependencies.js";
import { release } from "./release.js";

/** The solver for each type of Challenge. */
export type Solvers = Readonly<Record<Challenge["spec"]["type"], ChallengeSolver>>;

/**
 * Takes each Challenge through presenting, self-check, validation and cleaning up. It never sleeps on one.
 * `concurrentChanges` is how many answers one solver may put in place or take away at once.
 */
export function addChallengeController(
  runtime: Runtime,
  accounts: Accounts,
  solvers: Solvers,
  concurrentChanges: number,
): void {
  const challenges = runtime.cache(Challenge);
  const openIn = challenges.counter(namespaceIfOpen);
  const changes = new KeyedLimit(concurrentChanges);
  const removals = new KeyedLimit(1);
  const attemptsOf = perTerm(() => new Map<string, Attempt>());

  function meansFor(challenge: Challenge): ChallengeDependencies {
    const { metadata, spec } = challenge;
    const lane = JSON.stringify([metadata.namespace, spec.issuerRef.name, spec.solver]);
    return {
      runtime,
      solver: solvers[spec.type],
      openCount: () => openIn(metadata.namespace ?? ""),
      inTurn: (change) => changes.take(lane, change),
      latest() {
        const cached = challenges.get(metadata);
        return cached && cached.metadata.uid === metadata.uid ? cached : challenge;
      },
    };
  }

  /**
   * An unused route does no harm. So in a burst routes are removed one at a time, which leaves the API server free
   * for issuances.
   */
  function cleanUp(challenge: Challenge, signal: AbortSignal): Promise<Outcome> {
    const work = () => release(meansFor(challenge), signal);
    return challenge.spec.type === "HTTP-01"
      ? removals.take(challenge.metadata.namespace ?? "", work)
      : work();
  }

  async function reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const attempts = attemptsOf(signal);
    const challenge = challenges.get(ref);
    if (!challenge?.spec || isOver(challenge)) {
      attempts.delete(keyOf(ref));
      return challenge?.spec && isHeld(challenge) ? cleanUp(challenge, signal) : undefined;
    }

    const known = attempts.get(keyOf(ref));
    const isCurrent = known?.uid === challenge.metadata.uid;
    const attempt = known && isCurrent ? known : new Attempt(meansFor(challenge), accounts, signal);
    attempts.set(keyOf(ref), attempt);
    return attempt.step();
  }

  runtime.controller({
    name: "challenges",
    watches: [
      watch(challenges, undefined, { when: (before, after) => isOver(before) !== isOver(after) }),
      ...accounts.watches(challenges, (challenge) => !isOver(challenge)),
    ],
    reconcile,
    // A self-check can hang for seconds, so hanging checks could occupy any fixed number of workers.
    concurrency: Number.POSITIVE_INFINITY,
    longRunning: true,
  });
}
