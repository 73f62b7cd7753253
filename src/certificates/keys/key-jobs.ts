import { isDeepStrictEqual } from "node:util";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { Batches } from "../../concurrency/batches.js";
import type { Priority } from "../../concurrency/fair-line.js";
import { generateKey, isSlowKey, type KeySpec } from "../../pki/index.js";
import type { Wake, Watch } from "../../runtime/watch.js";
import { type Clock, SECOND } from "../../time/clock.js";
import type { CertificateKey } from "./key-device.js";

/**
 * In a burst, RSA keys are used in batches, up to this late. An issuance in a burst costs us and the
 * API server a quarter less than one in a trickle, and that time goes to making keys.
 */
const LONGEST_HOLD = 2 * SECOND;

/** A key that is not made yet. Its Certificate is woken when it is. */
export interface PendingKey {
  readonly pendingSince: Date;
}

type Make = (signal: AbortSignal) => Promise<CertificateKey>;

interface Job extends PendingKey {
  /** What is being made. */
  readonly wanted: unknown;
  readonly stop: AbortController;
  result?: { readonly key: CertificateKey } | { readonly error: unknown };
}

/** Makes RSA keys, and keys in devices, outside the controller's workers, so that slow keys cannot hold them all. Jobs end with the term. */
export class KeyJobs implements Watch {
  readonly #clock: Clock;
  readonly #batches: Batches;
  readonly #jobs = new Map<string, Job>();
  #wake: Wake | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#batches = new Batches(clock, LONGEST_HOLD);
  }

  /** How many keys wait, or are being made. */
  get size(): number {
    return [...this.#jobs.values()].filter(({ result }) => !result).length;
  }

  async loaded(): Promise<void> {}

  follow(wake: Wake): () => void {
    this.#wake = wake;
    return () => {
      this.#wake = undefined;
      for (const job of this.#jobs.values()) job.stop.abort();
      this.#jobs.clear();
    };
  }

  /** A Certificate's key if it is made. Otherwise it sees to it that the key is being made. */
  take(certificate: ObjectRef, spec: KeySpec, priority: Priority): CertificateKey | PendingKey {
    return this.takeFrom(certificate, spec, (signal) => {
      const generate = () => generateKey(spec, signal, { tenant: certificate.namespace ?? "", priority });
      return isSlowKey(spec) ? generate() : this.#batches.run(generate);
    });
  }

  /** The same for a key that `make` makes. A job for anything other than `wanted` is dropped. */
  takeFrom(certificate: ObjectRef, wanted: unknown, make: Make): CertificateKey | PendingKey {
    const job = this.#jobs.get(keyOf(certificate));
    if (!job || !isDeepStrictEqual(job.wanted, wanted)) return this.#start(certificate, wanted, make);
    if (!job.result) return job;

    this.#jobs.delete(keyOf(certificate));
    if ("error" in job.result) throw job.result.error;
    return job.result.key;
  }

  /** Stops making a Certificate's key. */
  drop(certificate: ObjectRef): void {
    this.#jobs.get(keyOf(certificate))?.stop.abort();
    this.#jobs.delete(keyOf(certificate));
  }

  #start({ namespace, name }: ObjectRef, wanted: unknown, make: Make): Job {
    const ref = { namespace, name };
    this.drop(ref);
    const job: Job = { wanted, stop: new AbortController(), pendingSince: this.#clock.now() };
    this.#jobs.set(keyOf(ref), job);

    const end = (result: Job["result"]): void => {
      job.result = result;
      if (this.#jobs.get(keyOf(ref)) === job) this.#wake?.(ref, true);
    };
    make(job.stop.signal).then(
      (key) => end({ key }),
      (error: unknown) => end({ error }),
    );
    return job;
  }
}
