import { Counter } from "prom-client";
import { base64, Secret } from "../../api/kubernetes/core.js";
import type { ObjectRef } from "../../api/object.js";
import {
  buildNames,
  createRequest,
  encodePrivateKey,
  generateKey,
  keyMatches,
  keySpec,
  parseCertificates,
  subjectFromFields,
} from "../../pki/index.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Outcome } from "../../runtime/controller.js";
import { messageOf } from "../../runtime/log.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import { watch } from "../../runtime/watch.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { later, SECOND, timestamp } from "../../time/clock.js";
import { CurrentAccount } from "./accounts.js";
import { Histories, type History } from "./histories.js";
import { type Held, heldIn, needOf, type OrderReason } from "./need.js";
import { ChallengeTokens } from "./tokens.js";
import { type Tracked, Tracking, type WantedSecret } from "./tracking.js";

const LONGEST_COMMON_NAME = 64;

/** How `cert-signer: acme` is served. Times are in milliseconds. */
export interface SignerOptions {
  readonly accountKey: ObjectRef;
  readonly tokens: ObjectRef;
  readonly tracksTlsAnnotation: boolean;
  readonly checkPeriod: number;
  readonly failures: Backoff;
  /** Whether the proxy is up, so that the CA can reach it. */
  isServing(): boolean;
}

/** Gets and renews the certificates of Ingresses on the leader, as haproxy-ingress's own ACME client does. */
export class AcmeSigner {
  readonly tracking: Tracking;
  readonly tokens: ChallengeTokens;

  readonly #accounts: CurrentAccount;
  readonly #secrets: Reader<Secret, Held>;
  readonly #historiesOf = perTerm(() => new Histories(this.#runtime, this.#options.tokens));
  readonly #signings: Counter<"domains" | "reason" | "success">;
  readonly #runtime: Runtime;
  readonly #options: SignerOptions;

  constructor(runtime: Runtime, options: SignerOptions) {
    this.#runtime = runtime;
    this.#options = options;
    this.tracking = new Tracking(runtime, options.tracksTlsAnnotation);
    this.tokens = new ChallengeTokens(runtime, options.tokens);
    this.#accounts = new CurrentAccount(runtime.store, options.accountKey, runtime.clock);
    this.#secrets = runtime.reader(Secret, heldIn);
    this.#signings = new Counter({
      name: "haproxyingress_cert_signing_count",
      help: "Attempts to get a certificate by ACME.",
      labelNames: ["domains", "reason", "success"],
      registers: [runtime.metrics],
    });

    runtime.task({ run: (term) => unlessAborted(term).then(() => this.#accounts.close()) });
    runtime.controller({
      name: "acme-signer",
      watches: [
        this.tracking,
        watch(this.#secrets.cache, ({ metadata }) => (this.tracking.get(metadata) ? [metadata] : [])),
      ],
      reconcile: (ref, signal) => this.#reconcile(ref, signal),
      longRunning: true,
    });
  }

  async #reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const { clock, events } = this.#runtime;
    const histories = this.#historiesOf(signal);
    const tracked = this.tracking.get(ref);
    if (!tracked) {
      histories.forget(ref);
      this.#secrets.forget(ref);
      return undefined;
    }
    const history = await histories.of(ref, tracked.demand);
    if (history.notBefore && history.notBefore > clock.now()) return { againAt: history.notBefore };
    if (!this.#options.isServing()) return { againAt: later(clock.now(), SECOND / 4) };

    const held = await this.#secrets.read(ref);
    if (held?.keeper) {
      const cure = "remove cert-signer, or delete that Certificate and the Secret";
      events.warning(
        tracked.ingress,
        "SecretInUse",
        `The Certificate ${held.keeper} keeps the Secret ${ref.name}: ${cure}`,
      );
      return undefined;
    }

    const need = this.#rateLimited(needOf(held, tracked.demand, clock.now()), history);
    try {
      if (need instanceof Date) await this.#accounts.get(tracked.demand.account);
      else await this.#renew(ref, tracked, history, need, signal);
    } catch (error) {
      if (signal.aborted) throw error;
      return await this.#failed(ref, tracked, history, error, signal);
    }
    const hasChanged = history.failures > 0 || !(need instanceof Date);
    history.failures = 0;
    if (hasChanged) await histories.save(ref, history);

    const nextCheck = later(clock.now(), this.#options.checkPeriod);
    return { againAt: need instanceof Date && need < nextCheck ? need : nextCheck };
  }

  /**
   * Delays a new order, so that neither a certificate that is due as soon as it is issued, nor another writer of the
   * Secret, can use up the CA's rate limits.
   */
  #rateLimited(need: OrderReason | Date, history: History): OrderReason | Date {
    const { checkPeriod, failures } = this.#options;
    const now = this.#runtime.clock.now();
    history.stored = history.stored.filter((time) => later(time, checkPeriod) > now);
    const last = history.stored.at(-1);
    if (need instanceof Date || !last) return need;
    if (need === "expiring") return later(last, checkPeriod);

    const repeats = history.stored.length - 1;
    const allowed = later(last, repeats > 0 ? backoffDelay(failures, repeats) : 0);
    return allowed > now ? allowed : need;
  }

  async #renew(
    ref: ObjectRef,
    { demand, ingress }: Tracked,
    history: History,
    reason: OrderReason,
    signal: AbortSignal,
  ): Promise<void> {
    const { store, events, clock } = this.#runtime;
    let success = false;
    try {
      if (!history.unstored) {
        await this.#historiesOf(signal).save(ref, this.#ifInterrupted(history));
        history.unstored = await this.#order(demand, ref.namespace ?? "", signal);
      }
      const data = history.unstored;
      if (this.#secrets.cache.get(ref)) await store.patch(Secret, ref, { data });
      else await store.create(Secret, { metadata: ref, type: "kubernetes.io/tls", data });
      success = true;
    } finally {
      this.#signings.inc({ domains: demand.names.join(), reason, success: String(success) });
    }
    history.unstored = undefined;
    history.stored.push(clock.now());
    events.normal(
      ingress,
      "CertificateIssued",
      `The Secret ${ref.name} has a new certificate for ${demand.names.join(", ")}`,
    );
  }

  /**
   * The history to save before an order, in case this process dies during it. An interrupted order counts as
   * a failure; otherwise a crash loop would order without limit. The first failure adds no wait, since any
   * rollout can interrupt an order.
   */
  #ifInterrupted(history: History): History {
    const wait = history.failures > 0 ? backoffDelay(this.#options.failures, history.failures) : 0;
    return { ...history, failures: history.failures + 1, notBefore: later(this.#runtime.clock.now(), wait) };
  }

  async #order(
    { names, preferredChain, account }: WantedSecret,
    namespace: string,
    signal: AbortSignal,
  ): Promise<Record<string, string>> {
    const key = await generateKey(keySpec({}), signal, { tenant: namespace, priority: "ordinary" });
    const subject = subjectFromFields({
      commonName: names.find(({ length }) => length <= LONGEST_COMMON_NAME),
    });
    const profile = { subject, names: buildNames({ dnsNames: [...names] }), usages: [], isCA: false };
    const chain = await (await this.#accounts.get(account)).obtain({
      request: createRequest(profile, key, { encodeUsages: false }),
      preferredChain,
      signal,
      whileAnswering: (answers, work) => this.tokens.whileAnswering(answers, work),
    });

    const [leaf] = parseCertificates(chain);
    if (!leaf || !keyMatches(key, leaf)) throw new Error("The server gave a certificate for another key");
    return { "tls.crt": base64(chain), "tls.key": base64(encodePrivateKey(key, "PKCS1")) };
  }

  async #failed(
    ref: ObjectRef,
    { ingress }: Tracked,
    history: History,
    error: unknown,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const ours = later(this.#runtime.clock.now(), backoffDelay(this.#options.failures, ++history.failures));
    const { retryAt } = error as { retryAt?: Date };
    history.notBefore = retryAt && retryAt > ours ? retryAt : ours;
    await this.#historiesOf(signal).save(ref, history);
    const message = `ACME failed for the Secret ${ref.name}, and is tried again at ${timestamp(history.notBefore)}: ${messageOf(error)}`;
    this.#runtime.events.warning(ingress, "SigningFailed", message);
    return { againAt: history.notBefore };
  }
}
