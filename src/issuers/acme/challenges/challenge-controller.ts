import { isDeepStrictEqual } from "node:util";
import { Challenge, type ChallengeStatus } from "../../../api/acme/challenge.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import type { Cache } from "../../../runtime/cache.js";
import type { Again, Outcome } from "../../../runtime/controller.js";
import { messageOf } from "../../../runtime/log.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { watch } from "../../../runtime/watch.js";
import { backoffDelay } from "../../../time/backoff.js";
import { HOUR, later, MINUTE, SECOND, timestamp } from "../../../time/clock.js";
import { durationOf } from "../../../time/duration.js";
import type { Account, Accounts } from "../accounts.js";
import { isFinalRefusal } from "../client/acme-error.js";
import { ProviderSetupError } from "../dns01/provider.js";
import type { ChallengeSolver } from "../solver.js";
import { FINALIZER, hasEnded, UNDER_WAY } from "../states.js";
import { Turns } from "../turns.js";
import { nextPoll, setback, waitIn } from "../waits.js";
import { writeStatus } from "../write-status.js";
import { verdictOf } from "./verdict.js";

/** A self-check that fails for less than this is the usual wait, and not worth a write. */
const QUIET_PERIOD = 5 * SECOND;
/** How often a Challenge that is stuck is presented again, and the server asked whether it still stands. */
const REFRESH_PERIOD = 2 * MINUTE;
/** How long a deleted Challenge is held for a DNS service that fails. */
const CLEANUP_PATIENCE = HOUR;
const FINALIZERS = [FINALIZER, "finalizer.acme.cert-manager.io"];

/** What this process knows of one Challenge. All of it can be found out again. */
interface Progress {
  readonly uid: string | undefined;
  /** When this process first presented the answer, and when it last did. */
  presented?: { readonly first: Date; readonly last: Date };
  /** Whether the server may have been asked to validate. */
  submitted: boolean;
  checks: number;
  polls: number;
  failures: number;
  poll?: Again;
}

/** The solver for each type of Challenge. */
export type Solvers = Readonly<Record<Challenge["spec"]["type"], ChallengeSolver>>;

/** Takes each Challenge through presenting, self-check, validation and cleaning up. It never sleeps on one. */
export class ChallengeController {
  readonly #runtime: Runtime;
  readonly #accounts: Accounts;
  readonly #solvers: Solvers;
  readonly #changes: Turns;
  readonly #challenges: Cache<Challenge>;
  readonly #progress = new Map<string, Progress>();

  /** `concurrentChanges` is how many answers one solver may put in place or take away at once. */
  constructor(runtime: Runtime, accounts: Accounts, solvers: Solvers, concurrentChanges: number) {
    this.#runtime = runtime;
    this.#accounts = accounts;
    this.#solvers = solvers;
    this.#changes = new Turns(concurrentChanges);
    this.#challenges = runtime.cache(Challenge);

    const when = (before: Challenge, after: Challenge): boolean => isOver(before) !== isOver(after);
    runtime.controller({
      name: "challenges",
      watches: [
        watch(this.#challenges, undefined, { when }),
        ...accounts.watches(this.#challenges, (challenge) => !isOver(challenge)),
      ],
      reconcile: (ref, signal) => this.#reconcile(ref, signal),
      // A self-check can hang for seconds, and any fixed number of workers could all be taken by such.
      concurrency: Number.POSITIVE_INFINITY,
    });
  }

  async #reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const challenge = this.#challenges.get(ref);
    if (!challenge?.spec || (isOver(challenge) && !isHeld(challenge))) {
      this.#progress.delete(keyOf(ref));
      return undefined;
    }

    const progress = this.#progressOf(challenge);
    if (isOver(challenge)) return this.#release(challenge, progress, signal);

    const now = this.#runtime.clock.now();
    const wait =
      progress.poll && progress.poll.againAt > now ? progress.poll : waitIn(challenge.status?.reason, now);
    if (wait) return wait;

    try {
      const outcome = await this.#advance(challenge, await this.#accounts.of(challenge), progress, signal);
      progress.failures = 0;
      return outcome;
    } catch (error) {
      signal.throwIfAborted();
      const mayRecover = this.#accounts.noticeLoss(challenge, error) || !isFinalRefusal(error);
      if (!mayRecover) return this.#end(challenge, { state: "errored", reason: error.message });

      const { reason, ...again } = setback(error, ++progress.failures, this.#runtime.clock.now());
      await this.#write(challenge, { reason });
      return again;
    }
  }

  async #advance(
    challenge: Challenge,
    account: Account,
    progress: Progress,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { clock } = this.#runtime;
    const isStale = progress.presented && later(progress.presented.last, REFRESH_PERIOD) < clock.now();

    if (progress.submitted || isStale) {
      const authorization = await account.client.authorization(challenge.spec.authorizationURL);
      const verdict = verdictOf(authorization, challenge.spec.url);
      if (typeof verdict === "object") return this.#end(challenge, verdict);
      progress.submitted = verdict === "validating" || progress.polls > 0;
      // A new leader takes the route over even if the CA is on its way.
      if (progress.submitted && !progress.presented)
        await this.#present(challenge, account, progress, signal);
      if (progress.submitted) return this.#poll(progress, authorization.retryAt);
    }

    if (!progress.presented || isStale) await this.#present(challenge, account, progress, signal);
    const wait = await this.#selfCheck(challenge, progress, signal);
    if (wait) return wait;

    progress.submitted = true;
    try {
      const { retryAt } = await account.client.accept(challenge.spec.url);
      await this.#write(challenge, { reason: UNDER_WAY });
      return this.#poll(progress, retryAt);
    } catch (error) {
      // Another order may share the authorization, and have had it validated first.
      const current =
        isFinalRefusal(error) && (await account.client.authorization(challenge.spec.authorizationURL));
      if (!current || verdictOf(current, challenge.spec.url) === "untouched") throw error;
      return this.#poll(progress, undefined);
    }
  }

  async #present(
    challenge: Challenge,
    { acme }: Account,
    progress: Progress,
    signal: AbortSignal,
  ): Promise<void> {
    const { dns01 } = challenge.spec.solver;
    if (challenge.spec.type === "DNS-01") {
      // Whoever may write a Challenge must not choose where a ClusterIssuer's credentials are sent.
      if (!acme.solvers?.some((solver) => isDeepStrictEqual(solver.dns01, dns01))) {
        throw new Error("spec.solver is not one of the issuer's solvers");
      }
      await this.#write(challenge, { state: "pending", processing: true });
    }
    await this.#change(challenge, (solver) => solver.present(challenge, signal));

    const now = this.#runtime.clock.now();
    const { presentedAt = timestamp(now), reason } = challenge.status ?? {};
    const shown = { presentedAt, reason: challenge.status?.presented ? reason : UNDER_WAY };
    await this.#write(challenge, { state: "pending", processing: true, presented: true, ...shown });
    progress.presented = { first: progress.presented?.first ?? now, last: now };
  }

  /** Resolves to nothing once the server may be asked. */
  async #selfCheck(challenge: Challenge, progress: Progress, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.#runtime;
    const { type, solver: settings } = challenge.spec;
    const solver = this.#solvers[type];
    const since = progress.presented?.first ?? clock.now();
    const waitUntil = async (againAt: Date | undefined, why: string): Promise<Outcome> => {
      if (!againAt || againAt <= clock.now()) return undefined;
      await this.#write(challenge, { reason: `Waiting until ${timestamp(againAt)}, ${why}` });
      return { againAt, busy: true };
    };

    if (settings.waitInsteadOfSelfCheck) {
      const until = later(since, durationOf(settings.waitInsteadOfSelfCheck) ?? 0);
      return waitUntil(until, "as waitInsteadOfSelfCheck asks");
    }

    let staleUntil: Date | undefined;
    try {
      staleUntil = await solver.check(this.#latest(challenge), signal);
    } catch (error) {
      signal.throwIfAborted();
      const now = clock.now();
      const reason = `Waiting for the ${type} self-check to pass: ${messageOf(error)}`;
      if (later(since, QUIET_PERIOD) < now) await this.#write(challenge, { reason });
      const againAt = later(now, backoffDelay(solver.checks, ++progress.checks));
      return { againAt, busy: now < later(since, solver.patience) };
    }
    return waitUntil(staleUntil, "as the CA's resolver may hold the records of an earlier validation");
  }

  #poll(progress: Progress, retryAt: Date | undefined): Again {
    progress.poll = nextPoll(++progress.polls, retryAt, this.#runtime.clock.now());
    return progress.poll;
  }

  async #end(challenge: Challenge, status: ChallengeStatus): Promise<undefined> {
    await this.#write(challenge, { ...status, processing: false });
    if (status.state !== "valid") this.#runtime.events.warning(challenge, "Failed", status.reason ?? "");
  }

  /** Cleans up and lets go. It needs neither the issuer nor the Order. */
  async #release(challenge: Challenge, progress: Progress, signal: AbortSignal): Promise<Outcome> {
    const { clock, events, store } = this.#runtime;
    try {
      await this.#change(challenge, (solver) => solver.cleanUp(challenge, signal));
    } catch (error) {
      signal.throwIfAborted();
      const { deletionTimestamp } = this.#latest(challenge).metadata;
      const isOverdue =
        deletionTimestamp && later(new Date(deletionTimestamp), CLEANUP_PATIENCE) < clock.now();
      const neverPresented = !challenge.status?.presented;
      const isHopeless =
        isOverdue || error instanceof ProviderSetupError || (neverPresented && deletionTimestamp);
      const what = isHopeless ? "may be left behind" : "could not be removed yet";
      const message = `The ${challenge.spec.type} answer for ${challenge.spec.dnsName} ${what}: ${messageOf(error)}`;
      events.warning(challenge, "CleanUpError", message);
      if (!isHopeless) return setback(error, ++progress.failures, clock.now());
    }

    const { metadata } = this.#latest(challenge);
    const finalizers = metadata.finalizers?.filter((finalizer) => !FINALIZERS.includes(finalizer));
    await store.patch(Challenge, metadata, {
      metadata: { resourceVersion: metadata.resourceVersion, finalizers },
    });
    this.#progress.delete(keyOf(metadata));
    return undefined;
  }

  #change(challenge: Challenge, action: (solver: ChallengeSolver) => Promise<void>): Promise<void> {
    const { issuerRef, solver, type } = challenge.spec;
    const lane = JSON.stringify([challenge.metadata.namespace, issuerRef.name, solver]);
    return this.#changes.take(lane, () => action(this.#solvers[type]));
  }

  #progressOf(challenge: Challenge): Progress {
    const { uid } = challenge.metadata;
    const known = this.#progress.get(keyOf(challenge.metadata));
    if (known && known.uid === uid) return known;

    const progress = {
      uid,
      submitted: challenge.status?.presented ?? false,
      checks: 0,
      polls: 0,
      failures: 0,
    };
    this.#progress.set(keyOf(challenge.metadata), progress);
    return progress;
  }

  #latest(challenge: Challenge): Challenge {
    const cached = this.#challenges.get(challenge.metadata);
    return cached && cached.metadata.uid === challenge.metadata.uid ? cached : challenge;
  }

  #write(challenge: Challenge, fields: ChallengeStatus): Promise<Challenge> {
    return writeStatus(this.#runtime.store, Challenge, this.#latest(challenge), fields);
  }
}

function isOver(challenge: Challenge): boolean {
  return hasEnded(challenge) || challenge.metadata.deletionTimestamp !== undefined;
}

function isHeld({ metadata }: Challenge): boolean {
  return metadata.finalizers?.some((finalizer) => FINALIZERS.includes(finalizer)) ?? false;
}
