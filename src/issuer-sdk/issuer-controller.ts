import { isDeepStrictEqual } from "node:util";
import { alreadySays, type Condition, conditionOf, transition } from "../api/condition.js";
import { asJson } from "../api/json.js";
import type { Kind } from "../api/kind.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import { type Watch, watch } from "../runtime/watch.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { later, MINUTE } from "../time/clock.js";
import { Calls } from "./calls.js";
import { causeOf, errorDetails, PermanentError } from "./errors.js";
import { checkedSpec } from "./issuer-kinds.js";
import { inputsChanged } from "./options.js";
import { SecretReads } from "./secret-reads.js";
import { addController, type Setup } from "./setup.js";
import type { Checked, ControllerHandle, IssuerObject } from "./signer.js";

const RECHECK: Backoff = { first: 500, longest: 2 * MINUTE };

/** What has gone wrong with one issuer lately. */
interface Trouble {
  readonly subject: string;
  failedChecks: number;
  /** Counted apart, since `check` may pass each time that `sign` fails. */
  failedSignings: number;
  /** An issuer error that `sign` threw. It is kept until it has been written to the issuer's status. */
  blame?: Error;
}

/** One generation of one issuer. */
export function subjectOf(issuer: IssuerObject | undefined): string {
  return `${issuer?.metadata.uid}@${issuer?.metadata.generation}`;
}

/** Keeps the Ready condition of one kind of issuer true to what `check` says. */
export class IssuerController {
  readonly kind: Kind<IssuerObject>;
  readonly cache: Cache<IssuerObject>;

  readonly #setup: Setup;
  readonly #calls: Calls<Checked>;
  readonly #secrets: SecretReads;
  #troubles = new Map<string, Trouble>();
  readonly #handle: ControllerHandle;

  constructor(setup: Setup, kind: Kind<IssuerObject>) {
    const { runtime } = setup;
    this.kind = kind;
    this.cache = runtime.cache(kind);
    this.#setup = setup;
    this.#calls = new Calls(runtime.clock, setup.timeout);
    this.#secrets = new SecretReads(runtime, setup.secrets);

    const when = (before: IssuerObject, after: IssuerObject): boolean =>
      inputsChanged(before, after) || !conditionOf(after, "Ready");
    // `sign` reports problems from outside a reconcile, so this state is reset when the controller starts.
    const newTerm: Watch = {
      loaded: async () => {},
      follow: () => {
        this.#troubles = new Map();
        return () => {};
      },
    };
    this.#handle = addController(setup, kind, this.#calls, {
      watches: [this.#secrets.watch, watch(this.cache, undefined, { when }), newTerm],
      reconcile: (ref) => this.#reconcile(ref),
    });
  }

  /** Why an issuer cannot sign now, or nothing if it can. */
  obstacle(issuer: IssuerObject): string | undefined {
    const ready = conditionOf(issuer, "Ready");
    if (!ready || ready.observedGeneration !== issuer.metadata.generation)
      return "it has not been checked yet";
    if (ready.status !== "True") return ready.message || ready.reason || "no reason is given";
    const trouble = this.#troubles.get(keyOf(issuer.metadata));
    return trouble?.blame && trouble.subject === subjectOf(issuer) ? causeOf(trouble.blame) : undefined;
  }

  /** Marks an issuer not Ready because `sign` said so, and has it checked again. */
  blame(issuer: IssuerObject, error: Error): void {
    if (this.obstacle(issuer)) return;
    const trouble = this.#troubleOf(issuer);
    trouble.blame = error;
    trouble.failedSignings += 1;
    this.#handle.wake(issuer.metadata);
  }

  /** Notes that an issuer has signed, which resets the backoff for checking it after its next failure. */
  signed(issuer: IssuerObject): void {
    const trouble = this.#troubles.get(keyOf(issuer.metadata));
    if (trouble && !trouble.blame) trouble.failedSignings = 0;
  }

  async #reconcile(ref: ObjectRef): Promise<Outcome> {
    const issuer = this.cache.get(ref);
    if (!issuer || (await this.#setup.options.ignoreIssuer?.(issuer))) {
      this.#calls.drop(ref);
      this.#secrets.forget(ref);
      this.#troubles.delete(keyOf(ref));
      return undefined;
    }

    const trouble = this.#troubleOf(issuer);
    if (trouble.blame) {
      this.#calls.drop(ref);
      const outcome = await this.#reportFailure(issuer, trouble.blame, trouble.failedSignings);
      trouble.blame = undefined;
      return outcome;
    }

    const progress = this.#calls.progress(ref, trouble.subject);
    if (!progress) {
      const run = (signal: AbortSignal): Promise<Checked> => this.#check(issuer, signal);
      this.#calls.start(ref, { subject: trouble.subject, lane: keyOf(ref), run });
    }
    if (!progress || progress === "running") return this.#calls.underWay;

    const outcome =
      "error" in progress
        ? await this.#reportFailure(issuer, progress.error, trouble.failedChecks + 1)
        : await this.#reportReady(issuer, progress.value);
    trouble.failedChecks = "error" in progress ? trouble.failedChecks + 1 : 0;
    this.#calls.settle(ref);
    return outcome;
  }

  #troubleOf(issuer: IssuerObject): Trouble {
    const subject = subjectOf(issuer);
    const known = this.#troubles.get(keyOf(issuer.metadata));
    const trouble = known?.subject === subject ? known : { subject, failedChecks: 0, failedSignings: 0 };
    this.#troubles.set(keyOf(issuer.metadata), trouble);
    return trouble;
  }

  async #check(issuer: IssuerObject, signal: AbortSignal): Promise<Checked> {
    const context = this.#secrets.context(issuer.metadata, this.#setup.namespaceOf(issuer), signal);
    return (await this.#setup.options.check(checkedSpec(this.kind, issuer), context)) ?? {};
  }

  async #reportReady(issuer: IssuerObject, checked: Checked): Promise<Outcome> {
    const { reason = "Checked", checkAgainAt } = checked;
    const current = conditionOf(issuer, "Ready");
    // Always set a message. Otherwise server-side apply would keep another field owner's old message.
    const message = checked.message ?? (current?.message ? "" : undefined);
    const observedGeneration = issuer.metadata.generation;
    const ready: Condition = { type: "Ready", status: "True", reason, message, observedGeneration };

    const fields = asJson(checked.status ?? {});
    const stored: Record<string, unknown> = { ...issuer.status };
    const fieldsAreSo = Object.entries(fields).every(([name, value]) =>
      isDeepStrictEqual(stored[name], value),
    );

    // If only the message of a Ready condition differs, no write is made.
    if (!fieldsAreSo || !alreadySays(issuer, { ...ready, message: current?.message })) {
      await this.#apply(issuer, fields, [ready]);
      this.#setup.events.normal(issuer, reason, message || `The ${this.kind.kind} is ready to sign`);
    }
    return checkAgainAt && { againAt: checkAgainAt };
  }

  async #reportFailure(issuer: IssuerObject, error: unknown, failures: number): Promise<Outcome> {
    const permanent = error instanceof PermanentError;
    const { reason = permanent ? "Failed" : "Pending", condition, retryAfter } = errorDetails(error);
    const message = causeOf(error);
    const ready: Condition = { type: "Ready", status: "False", reason, message };
    const conditions = [ready, ...(condition && condition.type !== "Ready" ? [condition] : [])].map(
      (each) => ({
        ...each,
        observedGeneration: issuer.metadata.generation,
      }),
    );

    if (!conditions.every((each) => alreadySays(issuer, each))) {
      await this.#apply(issuer, { ...issuer.status }, conditions);
      this.#setup.events.warning(issuer, reason, message);
    }
    if (permanent) return undefined;
    return { againAt: later(this.#setup.runtime.clock.now(), retryAfter ?? backoffDelay(RECHECK, failures)) };
  }

  async #apply(issuer: IssuerObject, fields: object, conditions: readonly Condition[]): Promise<void> {
    const { runtime, fieldOwner } = this.#setup;
    const now = runtime.clock.now();
    await runtime.store.apply(
      this.kind,
      issuer.metadata,
      {
        metadata: { resourceVersion: issuer.metadata.resourceVersion },
        status: { ...fields, conditions: conditions.map((each) => transition(issuer, each, now)) },
      },
      { fieldOwner, subresource: "status" },
    );
  }
}
