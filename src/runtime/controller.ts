import type { ObjectRef } from "../api/object.js";
import type { Clock } from "../time/clock.js";
import { unlessAborted } from "./abort.js";
import type { ControllerSpec } from "./controller-spec.js";
import { type ControllerDependencies, ControllerTerm } from "./controller-term.js";
import type { Logger } from "./log.js";
import type { SyncMetrics } from "./metrics.js";
import type { DueWork } from "./watchdog.js";

export type { Again, ControllerSpec, Outcome } from "./controller-spec.js";

/** Runs one `ControllerSpec`, term after term. All the state of its work is in a `ControllerTerm`. */
export class Controller {
  readonly spec: ControllerSpec;

  readonly #dependencies: ControllerDependencies;
  /** The term at work, and the signal of the `run` that it belongs to. */
  #current: { readonly term: ControllerTerm; readonly signal: AbortSignal } | undefined;

  constructor(spec: ControllerSpec, clock: Clock, log: Logger, metrics: SyncMetrics) {
    this.spec = spec;
    this.#dependencies = { spec, clock, metrics, log: log.child({ controller: spec.name }) };
  }

  /** Whether it has nothing to do before a change or a distant timer. */
  get settled(): boolean {
    return this.#term?.settled ?? this.spec.watches.some((watch) => watch.blocked?.());
  }

  /** How many objects are in line or being worked on. */
  get backlog(): number {
    return this.#term?.queue.depth ?? 0;
  }

  /** For how many milliseconds the oldest of those objects has been there. */
  get oldestAge(): number {
    return this.#term?.queue.oldestAge ?? 0;
  }

  /** Asks for an object to be reconciled. Before the controller runs, its watches see to that. */
  wake(ref: ObjectRef, urgent = false): void {
    this.#term?.wake(ref, urgent);
  }

  /** Resolves once all that it watches is known. */
  async loaded(): Promise<void> {
    await Promise.all(this.spec.watches.map((watch) => watch.loaded()));
  }

  /** The work that should end soon, for the watchdog. */
  dueWork(): DueWork[] {
    const term = this.#term;
    if (!term) return [];
    const { name, longRunning } = this.spec;
    const due: DueWork[] = longRunning
      ? []
      : [...term.running].map(([key, work]) => ({
          identity: work,
          complaint: `${name} has not finished with ${key}`,
        }));
    if (term.queue.isIdling)
      due.push({ identity: term, progress: term.begun, complaint: `${name} takes nothing from its queue` });
    return due;
  }

  /** Works until `signal` aborts, then waits for the reconciles in hand. */
  async run(signal: AbortSignal): Promise<void> {
    await unlessAborted(signal, this.loaded());
    if (signal.aborted) return;

    this.#begin(signal);
    await unlessAborted(signal);
    const term = this.#current?.signal === signal ? this.#current.term : undefined;
    await Promise.all([term?.end(), ...(term?.running.values() ?? [])]);
  }

  /** Drops all timers and all that the term remembers, and looks at every object again. */
  restart(): void {
    if (this.#current && this.#term) this.#begin(this.#current.signal);
  }

  get #term(): ControllerTerm | undefined {
    return this.#current?.signal.aborted ? undefined : this.#current?.term;
  }

  #begin(signal: AbortSignal): void {
    const earlier = this.#current?.term;
    void earlier?.end();
    this.#current = { term: new ControllerTerm(this.#dependencies, earlier?.running ?? new Map()), signal };
    this.#dependencies.log.debug("started");
  }
}
