import { AcmeError } from "../../acme/acme-error.js";
import { SERVER_WAIT_ANNOTATION, type ServerWait, serverWaitOf } from "../../api/acme/server-wait.js";
import type { Kind } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import type { Again } from "../../runtime/controller.js";
import { messageOf } from "../../runtime/log.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";
import { ThrottledError } from "./dns01/provider.js";

const NOTABLE_WAIT = 5 * SECOND;
const FAILURES: Backoff = { first: 250, longest: 2 * MINUTE };
/** For a rate limit that does not say when it ends. */
const RATE_LIMITS: Backoff = { first: 10 * SECOND, longest: HOUR };
const PASSING_FAILURES = 5;

/** A failure that time may cure: what to show for it, and when to try again. */
export interface Setback extends Again {
  readonly reason: string;
  /** The server asked for this wait, so nothing may cut it short. */
  readonly isAsked?: boolean;
}

/** The end of a sentence for a status, if the next poll is far enough away to be worth telling. */
export function pollNotice({ againAt }: Again, now: Date): string {
  return againAt > later(now, NOTABLE_WAIT) ? `; asking again at ${timestamp(againAt)}` : "";
}

/** What the last of `failures` failures in a row means. A wait that the server asked for is in the reason. */
export function setback(error: unknown, failures: number, now: Date): Setback {
  const limited = error instanceof ThrottledError || (error instanceof AcmeError && error.isRateLimit);
  const asked = error instanceof ThrottledError || error instanceof AcmeError ? error.retryAt : undefined;
  const passing = failures <= PASSING_FAILURES;
  const soonest = later(now, backoffDelay(limited && !asked ? RATE_LIMITS : FAILURES, failures));
  if (!limited && !asked) return { reason: messageOf(error), againAt: soonest, busy: passing };

  const wanted = Math.max(asked?.getTime() ?? 0, soonest.getTime());
  const againAt = new Date(Math.ceil(wanted / SECOND) * SECOND);
  return {
    reason: `${limited ? "Rate limited" : "Asked to wait"} until ${timestamp(againAt)}: ${messageOf(error)}`,
    againAt,
    isAsked: true,
    busy: passing && againAt < later(now, MINUTE),
  };
}

/** Keeps the waits that servers ask for on the objects that must wait, so that a restart does not cut one short. */
export class ServerWaits {
  readonly #runtime: Pick<Runtime, "store" | "clock">;
  /** By uid: the waits that the operator has no right to store. */
  readonly #unstored = new Map<string | undefined, ServerWait>();

  constructor(runtime: Pick<Runtime, "store" | "clock">) {
    this.#runtime = runtime;
  }

  /** What is left of an object's wait. */
  of(object: KubeObject): Setback | undefined {
    const now = this.#runtime.clock.now();
    const wait = serverWaitOf(object, now, this.#unstored.get(object.metadata.uid));
    return wait && { reason: wait.message, againAt: wait.until, busy: wait.until < later(now, MINUTE) };
  }

  /** Stores the wait of a setback, if the server asked for it. */
  async keep(kind: Kind, { metadata }: KubeObject, { isAsked, againAt, reason }: Setback): Promise<void> {
    if (!isAsked) return;
    const { store, clock } = this.#runtime;
    const { uid, generation } = metadata;
    for (const [key, { until }] of this.#unstored) if (until <= clock.now()) this.#unstored.delete(key);

    const wait: ServerWait = { until: againAt, generation, message: reason };
    this.#unstored.set(uid, wait);
    try {
      const annotations = { [SERVER_WAIT_ANNOTATION]: JSON.stringify(wait) };
      await store.patch(kind, metadata, { metadata: { uid, annotations } });
      this.#unstored.delete(uid);
    } catch (error) {
      if (!failedWith(error, "Forbidden")) throw error;
    }
  }
}
