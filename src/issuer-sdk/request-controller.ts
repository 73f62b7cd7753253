import { conditionOf, isTrue, withCondition } from "../api/condition.js";
import { resourceName } from "../api/kind.js";
import { controllerOf, keyOf, type ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import { perTerm } from "../runtime/term.js";
import { watch } from "../runtime/watch.js";
import type { MergePatch } from "../store/store.js";
import { later, MINUTE } from "../time/clock.js";
import { Calls, type Result } from "./calls.js";
import { IssuerError, PendingError, PermanentError } from "./errors.js";
import { type IssuerController, subjectOf } from "./issuer-controller.js";
import { checkedSpec } from "./issuer-kinds.js";
import type { Offer, Offers } from "./joint-approvals.js";
import { inputsChanged } from "./options.js";
import type { IssuerAddress, RequestObject, RequestOutcome, RequestResource } from "./request-resource.js";
import { type Attempts, afterError } from "./retries.js";
import { SecretReads } from "./secret-reads.js";
import { addController, type Setup } from "./setup.js";
import type { IssuerContext, IssuerObject, Signed } from "./signer.js";

const DEFAULT_MAX_RETRY_DURATION = 5 * MINUTE;

const ISSUED = "The certificate was issued";

const fileUnder = ({ kind, ref }: IssuerAddress): string => `${resourceName(kind)}/${keyOf(ref)}`;
const describe = ({ kind, ref }: IssuerAddress): string => `${kind.kind} "${ref.name}"`;

/** Lets a controller write an approval of this process together with its answer. */
export interface JointWrites<T> {
  readonly offers: Offers<T>;
  /** Only such an issuer may sign before the approval is stored: a signature can then still be thrown away. */
  signsInMemory(issuer: IssuerObject, context: IssuerContext): Promise<boolean>;
}

/** Takes the requests of one resource from approval to a certificate. */
export class RequestController<T extends RequestObject> {
  readonly #setup: Setup;
  readonly #resource: RequestResource<T>;
  readonly #issuers: readonly IssuerController[];
  readonly #cache: Cache<T>;
  readonly #calls: Calls<Signed>;
  readonly #secrets: SecretReads;
  readonly #joint: JointWrites<T> | undefined;
  readonly #attemptsOf = perTerm(() => new Map<string, Attempts>());

  constructor(
    setup: Setup,
    resource: RequestResource<T>,
    issuers: readonly IssuerController[],
    joint?: JointWrites<T>,
  ) {
    const { runtime } = setup;
    this.#setup = setup;
    this.#resource = resource;
    this.#issuers = issuers;
    this.#joint = joint;
    this.#cache = runtime.cache(resource.kind);
    this.#calls = new Calls(runtime.clock, setup.timeout);
    this.#secrets = new SecretReads(runtime, setup.secrets);

    const waitingFor = this.#cache.index((request) => {
      const address = this.#openAddress(request);
      return address ? [fileUnder(address)] : [];
    });
    const issuerWatches = issuers.map(({ kind, cache }) => {
      const waiting = (issuer: IssuerObject): ObjectRef[] =>
        waitingFor(fileUnder({ kind, ref: issuer.metadata })).map((request) => request.metadata);
      return watch(cache, waiting, { optional: true });
    });
    // Our own reports must not wake a request, or they would undo its backoff.
    const when = (before: T, after: T): boolean =>
      inputsChanged(before, after) ||
      ["Approved", "Denied"].some((type) => isTrue(before, type) !== isTrue(after, type));
    const open = (request: T): ObjectRef[] => (this.#openAddress(request) ? [request.metadata] : []);

    addController(setup, resource.kind, this.#calls, {
      watches: [
        this.#secrets.watch,
        watch(this.#cache, open, { when }),
        ...issuerWatches,
        ...(joint ? [joint.offers] : []),
      ],
      reconcile: async (ref, signal) =>
        (await this.#takeOffer(ref, signal)) ?? (await this.#reconcile(ref, this.#attemptsOf(signal))),
    });
  }

  /** The issuer of a request that is ours and not finished. */
  #openAddress(request: T): IssuerAddress | undefined {
    if (this.#resource.isFinished(request)) return undefined;
    return this.#resource.issuerOf(request, this.#setup.options.kinds);
  }

  /** Resolves to nothing unless a signature is under way for an approval that is not stored yet. */
  async #takeOffer(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const offer = this.#joint?.offers.of(ref);
    if (!offer) return undefined;
    const state = await this.#answerWithApproval(offer, signal).catch((err: unknown) => {
      this.#setup.runtime.log.debug({ object: keyOf(ref), err }, "the approval is left to the approver");
      return "declined" as const;
    });
    if (state === "running") return this.#calls.underWay;

    // A signature whose write was refused is thrown away here.
    this.#calls.drop(ref);
    offer.end(state);
    return undefined;
  }

  async #answerWithApproval(
    { approved: request }: Offer<T>,
    signal: AbortSignal,
  ): Promise<"running" | "written" | "declined"> {
    const { runtime, events } = this.#setup;
    const { resourceVersion } = request.metadata;
    const isUnchanged = this.#cache.get(request.metadata)?.metadata.resourceVersion === resourceVersion;
    const address = isUnchanged ? this.#openAddress(request) : undefined;
    const issuers = this.#issuers.find(({ kind }) => kind === address?.kind);
    const issuer = address && issuers?.cache.get(address.ref);
    if (!address || !issuers || !issuer || issuers.obstacle(issuer)) return "declined";

    const subject = `${request.metadata.uid}@${resourceVersion}/${subjectOf(issuer)}`;
    const progress = this.#calls.progress(request.metadata, subject);
    if (!progress) {
      const context = this.#secrets.context(request.metadata, this.#setup.namespaceOf(issuer), signal);
      if (!(await this.#joint?.signsInMemory(issuer, context))) return "declined";
      const run = (call: AbortSignal): Promise<Signed> => this.#sign(request, address, issuer, call);
      this.#calls.start(request.metadata, { subject, lane: fileUnder(address), run });
    }
    if (!progress || progress === "running") return "running";
    if ("error" in progress) return "declined";

    issuers.signed(issuer);
    const answer = this.#resource.record(
      request,
      { state: "Issued", signed: progress.value },
      runtime.clock.now(),
    );
    const { status } = (answer ?? {}) as RequestObject;
    const conditions = (status?.conditions ?? []).reduce(withCondition, request.status?.conditions);
    const patch = { metadata: { resourceVersion }, status: { ...status, conditions } } as MergePatch<T>;
    await runtime.store.patch(this.#resource.kind, request.metadata, patch, { subresource: "status" });
    if (!controllerOf(request)) events.normal(request, "Issued", ISSUED);
    return "written";
  }

  async #reconcile(ref: ObjectRef, attempts: Map<string, Attempts>): Promise<Outcome> {
    const { options, runtime } = this.#setup;
    const request = this.#cache.get(ref);
    const address = request && this.#openAddress(request);
    if (!request || !address || (await options.ignoreRequest?.(request))) return this.#forget(ref, attempts);

    const issuers = this.#issuers.find(({ kind }) => kind === address.kind);
    const issuer = issuers?.cache.get(address.ref);
    if (issuer && (await options.ignoreIssuer?.(issuer))) return this.#forget(ref, attempts);

    if (isTrue(request, "Denied")) return await this.#end(request, attempts, denial(request));
    if (!isTrue(request, "Approved")) return await this.#awaitApproval(request, attempts);
    if (!issuers) {
      const message = `${describe(address)} cannot be used: --namespace limits the issuer to "${runtime.namespace}"`;
      return await this.#end(request, attempts, { state: "Failed", message });
    }
    if (!issuer) return await this.#wait(request, attempts, `${describe(address)} was not found`);

    const subject = `${request.metadata.uid}/${subjectOf(issuer)}`;
    const progress = this.#calls.progress(ref, subject);
    if (progress === "running") return this.#calls.underWay;
    if (progress) return await this.#follow(request, attempts, address, issuers, issuer, progress);

    const obstacle = issuers.obstacle(issuer);
    if (obstacle)
      return await this.#wait(request, attempts, `${describe(address)} is not Ready: ${obstacle}`);

    const run = (signal: AbortSignal): Promise<Signed> => this.#sign(request, address, issuer, signal);
    this.#calls.start(ref, { subject, lane: fileUnder(address), run });
    return this.#calls.underWay;
  }

  async #sign(
    request: T,
    address: IssuerAddress,
    issuer: IssuerObject,
    signal: AbortSignal,
  ): Promise<Signed> {
    const admitted = await this.#resource.admit(request, address, signal);
    const context = this.#secrets.context(request.metadata, this.#setup.namespaceOf(issuer), signal);
    const signed = await this.#setup.options.sign(admitted, checkedSpec(address.kind, issuer), context);
    if (typeof signed?.chain !== "string" || !signed.chain.includes("-----BEGIN CERTIFICATE-----")) {
      throw new PermanentError("the issuer returned no PEM certificate");
    }
    return signed;
  }

  async #follow(
    request: T,
    attempts: Map<string, Attempts>,
    address: IssuerAddress,
    issuers: IssuerController,
    issuer: IssuerObject,
    result: Result<Signed>,
  ): Promise<Outcome> {
    if ("value" in result) {
      issuers.signed(issuer);
      return await this.#end(request, attempts, { state: "Issued", signed: result.value });
    }

    const { options, runtime } = this.#setup;
    const key = keyOf(request.metadata);
    const { verdict, retry } = afterError(result.error, attempts.get(key), {
      issuer: describe(address),
      maxRetryDuration: options.maxRetryDuration ?? DEFAULT_MAX_RETRY_DURATION,
      now: runtime.clock.now(),
    });
    if (!retry) return await this.#end(request, attempts, verdict);

    if (result.error instanceof IssuerError) issuers.blame(issuer, result.error);
    const isQuiet = result.error instanceof PendingError && result.error.details.quiet;
    if (!isQuiet) await this.#report(request, verdict, retry.attempts.failingSince ? "warning" : undefined);
    attempts.set(key, retry.attempts);
    this.#calls.settle(request.metadata);
    return { againAt: retry.at };
  }

  async #awaitApproval(request: T, attempts: Map<string, Attempts>): Promise<Outcome> {
    const { approvalGrace } = this.#resource;
    if (approvalGrace === Number.POSITIVE_INFINITY) return undefined;
    const reportAt = later(new Date(request.metadata.creationTimestamp ?? 0), approvalGrace);
    if (approvalGrace > 0 && this.#setup.runtime.clock.now() < reportAt) return { againAt: reportAt };
    return await this.#wait(request, attempts, "The request is waiting for approval");
  }

  /** Waits for a change. The time spent on that does not count as time spent retrying. */
  async #wait(request: T, attempts: Map<string, Attempts>, message: string): Promise<undefined> {
    this.#calls.drop(request.metadata);
    attempts.delete(keyOf(request.metadata));
    await this.#report(request, { state: "Pending", message });
  }

  async #end(request: T, attempts: Map<string, Attempts>, verdict: RequestOutcome): Promise<undefined> {
    await this.#report(request, verdict, verdict.state === "Issued" ? undefined : "warning");
    this.#forget(request.metadata, attempts);
  }

  /** A request that has an owner gets only Warning Events. Its owner gets the others. */
  async #report(request: T, verdict: RequestOutcome, level?: "warning"): Promise<void> {
    const { runtime, fieldOwner, events } = this.#setup;
    const { kind } = this.#resource;
    const fields = this.#resource.record(request, verdict, runtime.clock.now());
    if (fields) {
      const metadata = { resourceVersion: request.metadata.resourceVersion };
      const write = { fieldOwner, subresource: "status" } as const;
      await runtime.store.apply(kind, request.metadata, { ...fields, metadata }, write);
    }

    const message = verdict.state === "Issued" ? ISSUED : verdict.message;
    if (level) events.warning(request, verdict.state, message);
    else if (!controllerOf(request)) events.normal(request, verdict.state, message);
  }

  #forget(ref: ObjectRef, attempts: Map<string, Attempts>): undefined {
    this.#calls.drop(ref);
    this.#secrets.forget(ref);
    attempts.delete(keyOf(ref));
  }
}

function denial(request: RequestObject): RequestOutcome {
  const { reason, message } = conditionOf(request, "Denied") ?? {};
  return { state: "Denied", message: `The request was denied: ${message || reason || "no reason is given"}` };
}
