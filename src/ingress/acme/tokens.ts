import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { CHALLENGE_PATH, createTokenServer } from "../../acme/http01.js";
import { ConfigMap } from "../../api/kubernetes/core.js";
import type { ObjectRef } from "../../api/object.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { HOUR, later, sleep, systemClock, timestamp } from "../../time/clock.js";

/** Requests that come within this many milliseconds share one read. Anyone on the internet can send them. */
const GATHERING = 100;

/**
 * HTTP-01 tokens, which the leader keeps in a ConfigMap and every replica answers from. An entry is
 * `TOKEN: KEY-AUTHORIZATION EXPIRY`. It is read on demand, since a cache could lag behind the CA.
 */
export class ChallengeTokens {
  readonly #server = createTokenServer(({ url = "" }) => this.#answer(url.slice(CHALLENGE_PATH.length)));
  /** How many orders need each token. */
  readonly #uses = new Map<string, number>();
  #nextRead: Promise<ConfigMap | undefined> | undefined;
  #lastRead: Promise<unknown> = Promise.resolve();
  readonly #runtime: Runtime;
  readonly #ref: ObjectRef;

  constructor(runtime: Runtime, ref: ObjectRef) {
    this.#runtime = runtime;
    this.#ref = ref;
    runtime.task({
      everyReplica: true,
      run: (signal) => unlessAborted(signal).then(() => this.#server.close().closeAllConnections()),
    });
  }

  /** Starts to answer on the loopback address, and resolves to the port. */
  async listen(): Promise<number> {
    await once(this.#server.listen(0, "127.0.0.1").unref(), "listening");
    return (this.#server.address() as AddressInfo).port;
  }

  /** Publishes the tokens while `work` runs, so that every replica can answer the CA's challenges. */
  async whileAnswering(answers: ReadonlyMap<string, string>, work: () => Promise<void>): Promise<void> {
    const { clock, log } = this.#runtime;
    const tokens = [...answers.keys()];
    const expiry = timestamp(later(clock.now(), HOUR));
    let stored: ConfigMap | undefined;

    this.#count(tokens, 1);
    try {
      stored = await this.#add(
        Object.fromEntries([...answers].map(([token, answer]) => [token, `${answer} ${expiry}`])),
      );
      await work();
    } finally {
      this.#count(tokens, -1);
      await this.#remove(tokens, stored).catch((err) => log.warn({ err }, "cannot remove ACME tokens"));
    }
  }

  #count(tokens: readonly string[], change: number): void {
    for (const token of tokens) {
      const uses = (this.#uses.get(token) ?? 0) + change;
      if (uses > 0) this.#uses.set(token, uses);
      else this.#uses.delete(token);
    }
  }

  async #add(data: Record<string, string>): Promise<ConfigMap> {
    const { store } = this.#runtime;
    try {
      return await store.create(ConfigMap, { metadata: this.#ref, data });
    } catch (error) {
      if (!failedWith(error, "AlreadyExists")) throw error;
      return store.patch(ConfigMap, this.#ref, { data });
    }
  }

  /** Also removes the expired tokens that a crashed leader left behind. */
  async #remove(tokens: readonly string[], stored: ConfigMap | undefined): Promise<void> {
    if (!stored) return;
    const now = this.#runtime.clock.now();
    const expired = Object.entries(stored.data ?? {}).filter(
      ([, entry]) => new Date(entry.split(" ")[1] ?? "") < now,
    );
    const unused = [...tokens, ...expired.map(([token]) => token)].filter((token) => !this.#uses.has(token));
    await this.#runtime.store.patch(ConfigMap, this.#ref, {
      data: Object.fromEntries(unused.map((token) => [token, null])),
    });
  }

  async #answer(token: string): Promise<string | undefined> {
    const data = (await this.#read())?.data ?? {};
    return Object.hasOwn(data, token) ? data[token]?.split(" ")[0] : undefined;
  }

  /** Returns a read of the ConfigMap that starts after this call. Only one read runs at a time. */
  #read(): Promise<ConfigMap | undefined> {
    this.#nextRead ??= Promise.allSettled([this.#lastRead, sleep(systemClock, GATHERING)]).then(() => {
      const read = this.#runtime.store.get(ConfigMap, this.#ref);
      this.#nextRead = undefined;
      this.#lastRead = read;
      return read;
    });
    return this.#nextRead;
  }
}
