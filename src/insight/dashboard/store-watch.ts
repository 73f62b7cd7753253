import { Certificate } from "../../api/cert-manager/certificate.js";
import type { KubeObject } from "../../api/object.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Cache } from "../../runtime/cache.js";
import { Caches } from "../../runtime/caches.js";
import type { Logger } from "../../runtime/log.js";
import type { ManifestProblem } from "../../store/folder/manifests/problem.js";
import { readManifestProblems } from "../../store/folder/state/problems-file.js";
import type { Store } from "../../store/store.js";
import { earliest, later, SECOND, sleep, systemClock } from "../../time/clock.js";
import type { OperatorState } from "../health/facts.js";
import { operatorStateOf } from "../health/operator-state.js";
import { type OperatorNamespaces, Overview } from "../health/overview.js";
import { CachedSource } from "../objects/cached-source.js";
import { mayList, NO_OBJECT } from "../objects/lookup.js";
import { rotationOf } from "../rotations.js";
import { forEachInSlices } from "../slices.js";
import type { RowLog } from "./row-log.js";
import { certificateRow, manifestRow } from "./rows.js";
import { identityOf } from "./state-identity.js";

/** What a page is about. */
export interface StoreWatchOptions extends OperatorNamespaces {
  /** The one namespace to show, if not all. */
  readonly namespace?: string;
  /** The state folder, unless it is a cluster. */
  readonly state?: string;
  readonly log: Logger;
}

const BETWEEN_PASSES = SECOND / 4;
/** How often health is judged again, since it can change as time passes. Expiries and renewals show at once. */
const REVIEW = 10 * SECOND;
const BETWEEN_PROBES = 2 * SECOND;
const LONGEST_PROBE = 5 * SECOND;

/** One open store, followed by watches for as long as it answers. */
export class StoreWatch {
  readonly store: Store;
  readonly options: StoreWatchOptions;
  readonly source: CachedSource;
  operator: OperatorState = "unknown";

  readonly #rowLog: RowLog;
  readonly #caches: Caches;
  readonly #usable = new Map<Cache<KubeObject>, Promise<boolean>>();
  readonly #identity: string | undefined;
  #manifestErrors: readonly ManifestProblem[] = [];
  #nextPassAt = new Date(0);

  constructor(store: Store, rowLog: RowLog, options: StoreWatchOptions) {
    this.store = store;
    this.options = options;
    this.#rowLog = rowLog;
    this.#caches = new Caches(store, options.log);
    this.#identity = identityOf(options.state);
    this.source = new CachedSource({
      store,
      caches: this.#caches,
      isUsable: (cache) => this.#isUsable(cache),
    });
  }

  overview(): Promise<Overview> {
    return Overview.load(this.source, { ...this.options, operator: this.operator });
  }

  /** Keeps the row log current until `signal` aborts. It rejects when the store fails. */
  async run(signal: AbortSignal, onLoaded: () => void): Promise<void> {
    const ending = new AbortController();
    const stop = AbortSignal.any([signal, ending.signal]);
    const repeat = async (pause: number, step: () => Promise<void>): Promise<void> => {
      for (await sleep(systemClock, pause, stop); !stop.aborted; await sleep(systemClock, pause, stop))
        await step();
    };
    const follow = async (): Promise<void> => {
      await this.#probe();
      await this.#pass(stop);
      if (stop.aborted) return;
      this.#rowLog.outage = undefined;
      onLoaded();
      await Promise.all([
        repeat(BETWEEN_PROBES, () => this.#probeInTime(stop)),
        repeat(BETWEEN_PASSES, () => this.#pass(stop)),
      ]);
    };

    try {
      await unlessAborted(signal, follow());
    } finally {
      ending.abort();
      await this.#caches.stop();
    }
  }

  /** Watches cannot tell whether a store still answers, as they outlast any outage in silence. */
  async #probe(): Promise<void> {
    const { namespace, state } = this.options;
    if (identityOf(state) !== this.#identity) throw new Error(`${state} was removed`);
    await this.store.list(Certificate, { namespace, ...NO_OBJECT });

    const operator = await operatorStateOf(this.store, systemClock.now());
    const errors =
      state === undefined ? [] : readManifestProblems(state).filter(({ severity }) => severity === "error");
    if (JSON.stringify([operator, errors]) === JSON.stringify([this.operator, this.#manifestErrors])) return;
    this.operator = operator;
    this.#manifestErrors = errors;
    this.#nextPassAt = new Date(0);
  }

  async #probeInTime(stop: AbortSignal): Promise<void> {
    const overdue = setTimeout(() => {
      this.#rowLog.outage = `no answer within ${LONGEST_PROBE / SECOND}s`;
    }, LONGEST_PROBE);
    await unlessAborted(stop, this.#probe()).finally(() => clearTimeout(overdue));
    if (!stop.aborted) this.#rowLog.outage = undefined;
  }

  /** Judges every Certificate, if anything has changed or come due. */
  async #pass(stop: AbortSignal): Promise<void> {
    if (systemClock.now() < this.#nextPassAt) return;
    this.#nextPassAt = later(systemClock.now(), REVIEW);
    const overview = await this.overview();
    const now = systemClock.now();

    const rows = new Map(this.#manifestErrors.map(manifestRow).map((row) => [row.key, JSON.stringify(row)]));
    await forEachInSlices(overview.certificates(), (certificate) => {
      const row = certificateRow(certificate, overview.verdictOf(certificate, now));
      rows.set(row.key, JSON.stringify(row));
      const coming = [row.expires, row.renewalTime]
        .map((time) => new Date(time ?? 0))
        .filter((time) => time > now);
      this.#nextPassAt = earliest([this.#nextPassAt, ...coming]) ?? now;
    });

    const rotations = overview.issuers.flatMap((issuer) => rotationOf(issuer) ?? []);
    if (!stop.aborted)
      this.#rowLog.show({ namespace: this.options.namespace, operator: this.operator, rotations }, rows);
  }

  #isUsable(cache: Cache<KubeObject>): Promise<boolean> {
    const usable = this.#usable.get(cache) ?? this.#load(cache);
    this.#usable.set(cache, usable);
    return usable;
  }

  async #load(cache: Cache<KubeObject>): Promise<boolean> {
    if (!(await mayList(this.store, cache.kind, cache.selection.namespace))) return false;
    await cache.loaded();
    cache.subscribe(() => {
      this.#nextPassAt = new Date(0);
    });
    return true;
  }
}
