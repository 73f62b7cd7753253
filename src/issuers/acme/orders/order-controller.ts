import { isFinalRefusal, problemText } from "../../../acme/acme-error.js";
import { downloadChain } from "../../../acme/chain-choice.js";
import type { Fetched } from "../../../acme/client.js";
import type { ServerOrder } from "../../../acme/messages.js";
import { nextPoll } from "../../../acme/polling.js";
import { Challenge } from "../../../api/acme/challenge.js";
import { Order, type OrderStatus } from "../../../api/acme/order.js";
import { annotations } from "../../../api/cert-manager/annotations.js";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { base64 } from "../../../api/kubernetes/core.js";
import { controllerOf, keyOf, type ObjectRef } from "../../../api/object.js";
import { KeyedLimit } from "../../../concurrency/keyed-limit.js";
import { unlessAborted } from "../../../runtime/abort.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Again, Outcome } from "../../../runtime/controller.js";
import { hasCertificate } from "../../../runtime/packed-pem.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { perTerm } from "../../../runtime/term.js";
import { watch } from "../../../runtime/watch.js";
import { HOUR, later, timestamp } from "../../../time/clock.js";
import type { Account, Accounts } from "../accounts.js";
import { hasEnded, hasFailed, ownerOfKind, ownerUids } from "../states.js";
import { pollNotice, setback } from "../waits.js";
import { writeStatus } from "../write-status.js";
import { planChallenges } from "./challenge-plan.js";
import { isFor, requestOf } from "./new-order.js";
import { authorizationStatus, type Placement, placedStatus } from "./placement.js";

/** What is remembered of an open Order between two looks. */
interface Progress {
  failures: number;
  polls: number;
  /** The next poll. A change that comes sooner does not bring it forward. */
  poll?: Again;
  /** When to ask the server whether an order that waits for its Challenges still stands. */
  staleAt: Date;
  /** Whether the server has taken this Order's own request. */
  finalized?: boolean;
}

/** Takes each Order from its creation to a certificate. Every step can be the last before a crash. */
export class OrderController {
  readonly #runtime: Runtime;
  readonly #accounts: Accounts;
  readonly #placement: Placement;
  readonly #orders: Cache<Order>;
  readonly #challengesOf: Index<Challenge>;
  readonly #progressOf = perTerm(() => new Map<string, Progress>());
  /** Challenges are removed one at a time in each namespace, so that in a burst the issuances go first. */
  readonly #removals = new KeyedLimit(1);

  constructor(runtime: Runtime, accounts: Accounts, placement: Placement) {
    const challenges = runtime.cache(Challenge);
    this.#runtime = runtime;
    this.#accounts = accounts;
    this.#placement = placement;
    this.#orders = runtime.cache(Order);
    this.#challengesOf = challenges.index(ownerUids);

    runtime.controller({
      name: "orders",
      watches: [
        watch(this.#orders, undefined, { when: (before, after) => isFinished(before) !== isFinished(after) }),
        watch(challenges, ownerOfKind("Order")),
        ...accounts.watches(this.#orders, (order) => !hasEnded(order)),
      ],
      reconcile: (ref, signal) => this.#reconcile(ref, signal),
      // Each issuer's client limits its own requests, so a slow server holds up only its own orders.
      concurrency: Number.POSITIVE_INFINITY,
      longRunning: true,
    });
    runtime.task({ run: (term) => unlessAborted(term).then(() => placement.endTerm()) });
  }

  async #reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const known = this.#progressOf(signal);
    const order = this.#orders.get(ref);
    if (!order?.spec || order.metadata.deletionTimestamp || isFinished(order)) {
      known.delete(keyOf(ref));
      if (order) await this.#removeChallenges(order);
      return undefined;
    }

    const now = this.#runtime.clock.now();
    const progress = known.get(keyOf(ref)) ?? { failures: 0, polls: 0, staleAt: later(now, HOUR) };
    known.set(keyOf(ref), progress);
    const wait =
      progress.poll && progress.poll.againAt > now ? progress.poll : this.#accounts.waits.of(order);
    if (wait) return wait;
    if (await this.#isLeftOver(order)) return this.#fail(order, "errored", LEFT_OVER);

    try {
      const outcome = await this.#advance(order, await this.#accounts.of(order), progress);
      progress.failures = 0;
      return outcome;
    } catch (error) {
      signal.throwIfAborted();
      const latest = this.#orders.get(ref) ?? order;
      const mayRecover = this.#accounts.noticeLoss(order, error) || !isFinalRefusal(error);
      if (!mayRecover) return this.#fail(latest, "errored", error.message);

      const again = setback(error, ++progress.failures, this.#runtime.clock.now());
      await this.#accounts.waits.keep(Order, latest, again);
      await this.#write(latest, { reason: again.reason });
      return again;
    }
  }

  /** A backup brings an Order back without its status and its owner, so that it looks new. */
  async #isLeftOver(order: Order): Promise<boolean> {
    const { namespace, annotations: noted } = order.metadata;
    if (order.status?.url || this.#placement.isNew(order.metadata)) return false;
    if (!noted?.[annotations.certificateRevision]) return false;
    const owner = controllerOf(order);
    if (owner?.kind !== CertificateRequest.kind) return !owner;
    const request = await this.#runtime.store.get(CertificateRequest, { namespace, name: owner.name });
    return request?.metadata.uid !== owner.uid;
  }

  async #advance(stored: Order, account: Account, progress: Progress): Promise<Outcome> {
    const { client, acme } = account;
    const order = await this.#placed(stored, account);
    const plan = planChallenges({
      order,
      challenges: this.#challengesOf(order.metadata.uid ?? ""),
      solvers: acme.solvers ?? [],
      keyAuthorization: (token) => client.keyAuthorization(token),
    });
    if (plan.failure) return this.#fail(order, "invalid", plan.failure);

    const { store, clock } = this.#runtime;
    const isPastProof = plan.proved || order.status?.state !== "pending";
    if (isPastProof || progress.staleAt < clock.now()) {
      const current = await client.order(order.status?.url ?? "");
      progress.staleAt = later(clock.now(), HOUR);
      if (plan.proved || current.status !== "pending")
        return this.#conclude(order, current, account, progress);
    }

    await Promise.all([
      ...plan.remove.map(({ metadata }) => store.delete(Challenge, metadata)),
      ...plan.create.map((challenge) => store.create(Challenge, challenge)),
    ]);
    await this.#write(order, { state: "pending", reason: plan.trouble });
    return { againAt: later(progress.staleAt, 1) };
  }

  /** The Order with the server's order in its status, and all that is to be proved. It takes one write. */
  async #placed(order: Order, { client }: Account): Promise<Order> {
    const placed = order.status?.url ? undefined : placedStatus(await this.#placement.place(order, client));
    const known = (placed ?? order.status)?.authorizations ?? [];
    if (!placed && known.every(({ identifier }) => identifier)) return order;

    const fetched = await Promise.all(known.map(({ url }) => client.authorization(url))).catch(
      async (error) => {
        if (placed) await this.#write(order, placed);
        throw error;
      },
    );
    return this.#write(order, { ...placed, authorizations: fetched.map(authorizationStatus) });
  }

  /** What is left once the names are proved: hand in the request, wait, and fetch the certificate. */
  async #conclude(
    order: Order,
    seen: Fetched<ServerOrder>,
    account: Account,
    progress: Progress,
  ): Promise<Outcome> {
    const current = seen.status === "ready" ? await this.#finalize(order, seen, account, progress) : seen;

    if (current.status === "valid" && current.certificate) {
      const chain = await downloadChain(account.client, current.certificate, account.acme.preferredChain);
      if (!progress.finalized && !isFor(order, chain)) return this.#startOver(order);
      await this.#write(order, { state: "valid", certificate: base64(chain), reason: undefined });
      return undefined;
    }
    if (current.status === "invalid" || current.status === "expired" || current.status === "deactivated") {
      const reason = current.error
        ? problemText(current.error)
        : `The server says that the order is ${current.status}`;
      return this.#fail(order, current.status === "expired" ? "expired" : "invalid", reason);
    }

    const now = this.#runtime.clock.now();
    progress.poll = nextPoll(++progress.polls, current.retryAt, now);
    if (progress.polls > QUIET_POLLS || current.retryAt) {
      const reason = `The server says that the order is still ${current.status}${pollNotice(progress.poll, now)}`;
      await this.#write(order, { state: current.status === "pending" ? "pending" : "processing", reason });
    }
    return progress.poll;
  }

  async #finalize(
    order: Order,
    seen: Fetched<ServerOrder>,
    { client }: Account,
    progress: Progress,
  ): Promise<Fetched<ServerOrder>> {
    const { der } = requestOf(order);
    try {
      const answer = await client.finalize(seen.url, seen.finalize ?? order.status?.finalizeURL ?? "", der);
      progress.finalized = true;
      return answer;
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      // An earlier try may have got through.
      const current = await client.order(seen.url);
      if (error.type === "orderNotReady" || current.status === "processing" || current.status === "valid")
        return current;
      throw error;
    }
  }

  /**
   * Let's Encrypt gives one order to all of an account's requests for the same names, and certifies the key
   * of the first that finalizes it. Each of the others needs another order.
   */
  async #startOver(order: Order): Promise<Outcome> {
    const reason = "The server's order went to another request for the same names; placing a new one";
    const unplaced = { url: undefined, finalizeURL: undefined, authorizations: undefined };
    await this.#write(order, { ...unplaced, state: "pending", reason });
    return nextPoll(1, undefined, this.#runtime.clock.now());
  }

  async #fail(order: Order, state: "invalid" | "expired" | "errored", reason: string): Promise<undefined> {
    await this.#write(order, { state, reason, failureTime: timestamp(this.#runtime.clock.now()) });
    this.#runtime.events.warning(order, "Failed", reason);
  }

  /** A failed Challenge stays for as long as its failed Order does, to be looked at. */
  async #removeChallenges(order: Order): Promise<void> {
    const spent = this.#challengesOf(order.metadata.uid ?? "").filter(
      (challenge) => !challenge.metadata.deletionTimestamp && !(hasFailed(challenge) && hasFailed(order)),
    );
    for (const { metadata } of spent) {
      await this.#removals.take(metadata.namespace ?? "", () =>
        this.#runtime.store.delete(Challenge, metadata),
      );
    }
  }

  #write(order: Order, fields: OrderStatus): Promise<Order> {
    return writeStatus(this.#runtime.store, Order, order, fields);
  }
}

const LEFT_OVER =
  "The request that made this Order no longer owns it, as after a restore, so it is not placed. It can be deleted";

/** A wait of a few polls is not worth a write. */
const QUIET_POLLS = 6;

/** cert-manager may leave an Order `valid` before it has fetched the certificate. */
function isFinished(order: Order): boolean {
  return hasFailed(order) || (hasEnded(order) && hasCertificate(order.status));
}
