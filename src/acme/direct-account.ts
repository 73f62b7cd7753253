import type { KeyObject } from "node:crypto";
import { parseRequest } from "../pki/index.js";
import { type Clock, later, MINUTE, sleep } from "../time/clock.js";
import { isFinalRefusal, problemText } from "./acme-error.js";
import { downloadChain } from "./chain-choice.js";
import { verdictOf } from "./challenge-progress.js";
import { AcmeClient, type Fetched } from "./client.js";
import type { ServerOrder } from "./messages.js";
import { nextPoll } from "./polling.js";

const LONGEST_WAIT = 5 * MINUTE;

/** One certificate to get by HTTP-01. */
export interface DirectOrder {
  /** A PEM signing request, with DNS names only. */
  readonly request: string;
  readonly preferredChain?: string;
  readonly signal: AbortSignal;
  /** Has each token answered with its key authorization for as long as `work` takes. */
  whileAnswering(answers: ReadonlyMap<string, string>, work: () => Promise<void>): Promise<void>;
}

/** An ACME account for a caller that has no Orders and Challenges to keep its state in. */
export class DirectAccount {
  readonly #client: AcmeClient;
  readonly #clock: Clock;

  private constructor(client: AcmeClient, clock: Clock) {
    this.#client = client;
    this.#clock = clock;
  }

  /** Finds or makes the key's account, with these contacts. */
  static async open(
    { server, emails, key }: { server: string; emails: readonly string[]; key: KeyObject },
    clock: Clock,
  ): Promise<DirectAccount> {
    const client = await AcmeClient.open({ server }, key, clock);
    try {
      await client.register({ email: emails });
    } catch (error) {
      await client.close();
      throw error;
    }
    return new DirectAccount(client, clock);
  }

  /** Takes an order from start to end, and resolves to the PEM chain. */
  async obtain({ request, preferredChain, signal, whileAnswering }: DirectOrder): Promise<string> {
    const client = this.#client;
    const { names, der } = parseRequest(request);
    let order = await client.newOrder({
      identifiers: names.dnsNames.map((value) => ({ type: "dns", value })),
    });

    if (order.status === "pending") {
      const challenges = await this.#openChallenges(order);
      const answers = new Map(challenges.map(({ token }) => [token, client.keyAuthorization(token)]));
      await whileAnswering(answers, async () => {
        for (const { url, status } of challenges) if (status === "pending") await this.#accept(url);
        order = await this.#leaving("pending", order, signal);
      });
    }
    if (order.status === "ready" && order.finalize)
      order = await client.finalize(order.url, order.finalize, der);
    order = await this.#leaving("processing", order, signal);

    if (order.status !== "valid" || !order.certificate) throw new Error(await this.#failureOf(order));
    return downloadChain(client, order.certificate, preferredChain);
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #openChallenges(order: ServerOrder): Promise<{ url: string; token: string; status?: string }[]> {
    const authorizations = await Promise.all(
      order.authorizations.map((url) => this.#client.authorization(url)),
    );
    return authorizations
      .filter(({ status }) => status === "pending")
      .map(({ identifier, challenges }) => {
        const challenge = challenges?.find(({ type }) => type === "http-01");
        if (!challenge?.token)
          throw new Error(`The server offers no HTTP-01 challenge for ${identifier.value}`);
        return { ...challenge, token: challenge.token };
      });
  }

  /** Another order may share the challenge and have come first. What became of it shows in the order. */
  async #accept(url: string): Promise<void> {
    try {
      await this.#client.accept(url);
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
    }
  }

  /** The order, once it no longer has this status. */
  async #leaving(
    status: string,
    start: Fetched<ServerOrder>,
    signal: AbortSignal,
  ): Promise<Fetched<ServerOrder>> {
    const deadline = later(this.#clock.now(), LONGEST_WAIT);
    let order = start;
    for (let polls = 1; order.status === status; polls++) {
      const now = this.#clock.now();
      const { againAt } = nextPoll(polls, order.retryAt, now);
      if (againAt > deadline) throw new Error(`The order ${order.url} is still ${status}`);
      await sleep(this.#clock, againAt.getTime() - now.getTime(), signal);
      signal.throwIfAborted();
      order = await this.#client.order(order.url);
    }
    return order;
  }

  async #failureOf(order: ServerOrder): Promise<string> {
    for (const url of order.authorizations) {
      const authorization = await this.#client.authorization(url);
      const verdict = verdictOf(authorization, "");
      if (typeof verdict === "object" && verdict.state !== "valid")
        return `${authorization.identifier.value}: ${verdict.reason}`;
    }
    return order.error ? problemText(order.error) : `The order is ${order.status}`;
  }
}
