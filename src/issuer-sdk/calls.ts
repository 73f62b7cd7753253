import { keyOf, type ObjectRef } from "../api/object.js";
import { FairLine } from "../concurrency/fair-line.js";
import type { Again } from "../runtime/controller.js";
import type { Wake, Watch } from "../runtime/watch.js";
import { type Clock, HOUR, later, SECOND } from "../time/clock.js";

/** How a call ended. */
export type Result<T> = { readonly value: T } | { readonly error: unknown };

/** A call to an author's function, on behalf of one object. */
export interface CallSpec<T> {
  /** Identifies the call's input. If it changes, the call's result is no longer useful. */
  readonly subject: string;
  /** Calls in one lane share `LANE_WIDTH` slots. Namespaces take turns for them. */
  readonly lane: string;
  run(signal: AbortSignal): Promise<T>;
}

interface Call<T> extends CallSpec<T> {
  readonly ref: ObjectRef;
  abort?: () => void;
  result?: Result<T>;
  /** Something has changed since it began, which it may not have seen. */
  outdated?: boolean;
}

interface Lane<T> {
  running: number;
  readonly waiting: FairLine<Call<T>>;
}

const LANE_WIDTH = 32;

/**
 * Runs an author's functions outside a controller's workers, so that a CA that hangs holds up only
 * its own lane. The object is woken when its call ends. The result is kept until it is dropped, so a
 * status write that fails does not cost a second certificate.
 */
export class Calls<T> implements Watch {
  readonly #clock: Clock;
  readonly #timeout: number;
  readonly #calls = new Map<string, Call<T>>();
  readonly #lanes = new Map<string, Lane<T>>();
  #wake: Wake | undefined;

  constructor(clock: Clock, timeout: number) {
    this.#clock = clock;
    this.#timeout = timeout;
  }

  /**
   * What a reconcile returns while its call runs. This is only a fallback: the end of the call wakes it
   * earlier.
   */
  get underWay(): Again {
    return { againAt: later(this.#clock.now(), HOUR), busy: true };
  }

  async loaded(): Promise<void> {}

  follow(wake: Wake): () => void {
    this.#wake = wake;
    return () => {
      this.#wake = undefined;
      this.#lanes.clear();
      for (const call of this.#calls.values()) call.abort?.();
      this.#calls.clear();
    };
  }

  /** The state of an object's call. A call about another subject, or one that has not started, is dropped. */
  progress(ref: ObjectRef, subject: string): Result<T> | "running" | undefined {
    const call = this.#calls.get(keyOf(ref));
    if (call?.subject !== subject || !call.abort) {
      this.drop(ref);
      return undefined;
    }
    return call.result ?? "running";
  }

  /**
   * Like `wake`, and marks a running call as outdated. It must be marked now: by the next reconcile the call may
   * have ended, and the queue has merged the two wake-ups.
   */
  noting(wake: Wake): Wake {
    return (ref, urgent) => {
      const call = this.#calls.get(keyOf(ref));
      if (call) call.outdated = true;
      wake(ref, urgent);
    };
  }

  start(ref: ObjectRef, spec: CallSpec<T>): void {
    const call: Call<T> = { ...spec, ref };
    const lane = this.#lanes.get(spec.lane) ?? { running: 0, waiting: new FairLine() };
    this.#lanes.set(spec.lane, lane);
    this.#calls.set(keyOf(ref), call);
    lane.waiting.add(call, { tenant: ref.namespace ?? "", priority: "ordinary" });
    this.#advance(spec.lane, lane);
  }

  /** Forgets a call whose result has been stored. If the call was outdated, the object is woken again. */
  settle(ref: ObjectRef): void {
    if (this.#calls.get(keyOf(ref))?.outdated) this.#wake?.(ref);
    this.drop(ref);
  }

  /** Forgets an object's call, and aborts it if it still runs. */
  drop(ref: ObjectRef): void {
    const call = this.#calls.get(keyOf(ref));
    if (!call) return;
    this.#calls.delete(keyOf(ref));
    this.#lanes.get(call.lane)?.waiting.delete(call);
    if (!call.result) call.abort?.();
  }

  #advance(name: string, lane: Lane<T>): void {
    if (this.#lanes.get(name) !== lane) return;
    while (lane.running < LANE_WIDTH) {
      const call = lane.waiting.take();
      if (!call) break;
      lane.running += 1;
      void this.#run(call).then((result) => {
        call.result = result;
        if (this.#calls.get(keyOf(call.ref)) === call) this.#wake?.(call.ref, true);
        lane.running -= 1;
        this.#advance(name, lane);
      });
    }
    if (lane.running === 0) this.#lanes.delete(name);
  }

  /** Ends at the timeout even if the function ignores its signal. */
  #run(call: Call<T>): Promise<Result<T>> {
    return new Promise((resolve) => {
      const controller = new AbortController();
      const end = (result: Result<T>): void => {
        cancelTimer();
        resolve(result);
      };
      const abort = (message: string): void => {
        const error = new Error(message);
        end({ error });
        controller.abort(error);
      };
      const cancelTimer = this.#clock.at(later(this.#clock.now(), this.#timeout), () =>
        abort(`the issuer gave no answer within ${this.#timeout / SECOND}s`),
      );
      call.abort = () => abort("the answer is no longer needed");

      Promise.resolve(controller.signal)
        .then(call.run)
        .then(
          (value) => end({ value }),
          (error: unknown) => end({ error }),
        );
    });
  }
}
