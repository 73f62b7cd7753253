import { isDeepStrictEqual } from "node:util";
import { isFinalRefusal, problemText } from "../../../acme/acme-error.js";
import { verdictOf } from "../../../acme/challenge-progress.js";
import type { AcmeProblem } from "../../../acme/messages.js";
import { nextPoll } from "../../../acme/polling.js";
import { Challenge, type ChallengeStatus } from "../../../api/acme/challenge.js";
import type { Again, Outcome } from "../../../runtime/controller.js";
import { messageOf } from "../../../runtime/log.js";
import { backoffDelay } from "../../../time/backoff.js";
import { later, MINUTE, SECOND, timestamp } from "../../../time/clock.js";
import { durationOf } from "../../../time/duration.js";
import type { Account, Accounts } from "../accounts.js";
import { quietPeriod } from "../quiet-period.js";
import type { Hold } from "../solver.js";
import { UNDER_WAY } from "../states.js";
import { pollNotice, setback } from "../waits.js";
import { writeStatus } from "../write-status.js";
import type { ChallengeDependencies } from "./dependencies.js";

/** A wait of less than this is the usual one, and not worth a write. */
const QUIET_PERIOD = 5 * SECOND;
/** How often a Challenge that is stuck is presented again, and the server asked whether it still stands. */
const REFRESH_PERIOD = 2 * MINUTE;
const RESERVE_PERIOD = 2 * SECOND;

/** This process's work on one open Challenge. All that it remembers can be found out again. */
export class Attempt {
  readonly uid: string | undefined;
  /** Aborts when this process stops leading. */
  readonly term: AbortSignal;

  readonly #dependencies: ChallengeDependencies;
  readonly #accounts: Accounts;
  #presented: { readonly first: Date; readonly last: Date } | undefined;
  /** Whether the server may have been asked to validate, by this process or an earlier one. */
  #maybeSubmitted: boolean;
  #submittedAt: Date | undefined;
  #poll: Again | undefined;
  #checks = 0;
  #polls = 0;
  #failures = 0;

  constructor(dependencies: ChallengeDependencies, accounts: Accounts, term: AbortSignal) {
    const { metadata, status } = dependencies.latest();
    this.uid = metadata.uid;
    this.term = term;
    this.#dependencies = dependencies;
    this.#accounts = accounts;
    this.#maybeSubmitted = status?.presented ?? false;
  }

  /** Goes as far as it can without waiting, and says when to go on. */
  async step(): Promise<Outcome> {
    const challenge = this.#dependencies.latest();
    if (this.#poll && this.#poll.againAt > this.#now()) return this.#poll;
    const wait = this.#accounts.waits.of(challenge);
    if (wait) return wait;

    try {
      const outcome = await this.#advance(await this.#accounts.of(challenge));
      this.#failures = 0;
      return outcome;
    } catch (error) {
      this.term.throwIfAborted();
      const mayRecover = this.#accounts.noticeLoss(challenge, error) || !isFinalRefusal(error);
      if (!mayRecover) return this.#end({ state: "errored", reason: error.message });

      const again = setback(error, ++this.#failures, this.#now());
      await this.#accounts.waits.keep(Challenge, challenge, again);
      await this.#write({ reason: again.reason });
      return again;
    }
  }

  async #advance(account: Account): Promise<Outcome> {
    const { url, authorizationURL } = this.#dependencies.latest().spec;
    const isStale = this.#isLongAgo(this.#presented?.last);

    if (this.#maybeSubmitted || isStale) {
      const authorization = await account.client.authorization(authorizationURL);
      const verdict = verdictOf(authorization, url);
      if (typeof verdict === "object") return this.#end(verdict);

      // Some servers show no sign of work until they are done. One that stays silent is asked again.
      this.#maybeSubmitted =
        verdict === "validating" || (!!this.#submittedAt && !this.#isLongAgo(this.#submittedAt));
      if (this.#maybeSubmitted) {
        // A new leader points the route at itself even if the CA has already been asked to validate.
        if (!this.#presented) await this.#present(account);
        const problem = authorization.challenges?.find((challenge) => challenge.url === url)?.error;
        const poll = await this.#pollAgain(authorization.retryAt, problem);
        if (!problem && !pollNotice(poll, this.#now())) await this.#announce();
        return poll;
      }
    }

    const waiting = await this.#reserve();
    if (waiting) return waiting;
    if (!this.#presented || isStale) await this.#present(account);
    if (!this.#dependencies.latest().status?.presented) await this.#announce();
    return (await this.#selfCheck()) ?? (await this.#submit(account));
  }

  /** Resolves to nothing once no other Challenge is in the way of this one's answer. */
  async #reserve(): Promise<Outcome> {
    const { latest, solver } = this.#dependencies;
    const reason = this.#presented ? undefined : await solver.reserve?.(latest(), this.term);
    if (!reason) return undefined;
    await this.#write({ reason });
    return { againAt: later(this.#now(), RESERVE_PERIOD), busy: true };
  }

  async #present({ acme }: Account): Promise<void> {
    const { latest, solver, inTurn } = this.#dependencies;
    const { spec } = latest();
    if (spec.type === "DNS-01") {
      // Whoever may write a Challenge must not choose where a ClusterIssuer's credentials are sent.
      if (!acme.solvers?.some(({ dns01 }) => isDeepStrictEqual(dns01, spec.solver.dns01))) {
        throw new Error("spec.solver is not one of the issuer's solvers");
      }
      await this.#write({ state: "pending", processing: true });
    }
    await inTurn(() => solver.present(latest(), this.term));

    const now = this.#now();
    this.#presented = { first: this.#presented?.first ?? now, last: now };
  }

  /**
   * Writes the status that says the answer is in place. That can wait if the Challenge owns its route, which is then
   * deleted with it.
   */
  async #announce(): Promise<void> {
    const { spec, status } = this.#dependencies.latest();
    const ownsRoute = spec.type === "HTTP-01" && !spec.solver.http01?.ingress?.name;
    if (status || !ownsRoute || !this.#isEarly()) await this.#write({ reason: UNDER_WAY });
  }

  /** Resolves to nothing once the server may be asked. */
  async #selfCheck(): Promise<Outcome> {
    const { latest, solver } = this.#dependencies;
    const { spec, status } = latest();
    const since = this.#presented?.first ?? this.#now();

    if (spec.solver.waitInsteadOfSelfCheck) {
      // `presentedAt` outlives a restart, but has lost its fraction of a second.
      const stored = later(new Date(status?.presentedAt ?? since), SECOND);
      const start = new Date(Math.min(stored.getTime(), since.getTime()));
      const until = later(start, durationOf(spec.solver.waitInsteadOfSelfCheck) ?? 0);
      return this.#waitFor({ until, why: "as waitInsteadOfSelfCheck asks" });
    }

    let hold: Hold | undefined;
    try {
      hold = await solver.check(latest(), this.term);
    } catch (error) {
      this.term.throwIfAborted();
      const now = this.#now();
      const reason = `Waiting for the ${spec.type} self-check to pass: ${messageOf(error)}`;
      const isQuiet = this.#isEarly();
      if (!isQuiet) await this.#write({ reason });
      const againAt = later(now, backoffDelay(solver.checks, ++this.#checks));
      // In a burst the quiet period outlasts the solver's patience. A single run must not end before the reason is shown.
      return { againAt, busy: isQuiet || now < later(since, solver.patience) };
    }
    return this.#waitFor(hold);
  }

  async #submit({ client }: Account): Promise<Outcome> {
    const { url, authorizationURL } = this.#dependencies.latest().spec;
    this.#maybeSubmitted = true;
    const answer = await client.accept(url).catch(async (error) => {
      // Another order may share the authorization, and have had it validated first.
      const current = isFinalRefusal(error) && (await client.authorization(authorizationURL));
      if (!current || verdictOf(current, url) === "untouched") throw error;
      return current;
    });
    this.#submittedAt = this.#now();
    return this.#pollAgain(answer.retryAt);
  }

  async #waitFor(hold: Hold | undefined): Promise<Outcome> {
    if (!hold || hold.until <= this.#now()) return undefined;
    await this.#write({ reason: `Waiting until ${timestamp(hold.until)}, ${hold.why}` });
    return { againAt: hold.until, busy: true };
  }

  /** Plans the next question to the server, and shows a long wait or a problem that the server has met. */
  async #pollAgain(retryAt: Date | undefined, problem?: AcmeProblem | null): Promise<Again> {
    const poll = nextPoll(++this.#polls, retryAt, this.#now());
    this.#poll = poll;
    const notice = pollNotice(poll, this.#now());
    const state = problem
      ? `The server is trying again: ${problemText(problem)}`
      : "The server is validating";
    if (problem || notice) await this.#write({ reason: state + notice });
    return poll;
  }

  async #end(status: ChallengeStatus): Promise<undefined> {
    const challenge = await this.#write({ ...status, processing: false });
    if (status.state !== "valid")
      this.#dependencies.runtime.events.warning(challenge, "Failed", status.reason ?? "");
  }

  /** The first status write after presenting also sets `presented`. */
  #write(fields: ChallengeStatus): Promise<Challenge> {
    const challenge = this.#dependencies.latest();
    const since = challenge.status?.presented ? undefined : this.#presented?.first;
    const news: ChallengeStatus = since
      ? { state: "pending", processing: true, presented: true, presentedAt: timestamp(since) }
      : {};
    return writeStatus(this.#dependencies.runtime.store, Challenge, challenge, { ...news, ...fields });
  }

  #isEarly(): boolean {
    const period = quietPeriod(QUIET_PERIOD, this.#dependencies.openCount());
    return !this.#presented || this.#now() <= later(this.#presented.first, period);
  }

  #isLongAgo(time: Date | undefined): boolean {
    return time !== undefined && later(time, REFRESH_PERIOD) < this.#now();
  }

  #now(): Date {
    return this.#dependencies.runtime.clock.now();
  }
}
