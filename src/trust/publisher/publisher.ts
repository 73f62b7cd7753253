import { Counter, Histogram } from "prom-client";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { type KubeObject, keyOf, refOf } from "../../api/object.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Cache } from "../../runtime/cache.js";
import type { Controller, Outcome } from "../../runtime/controller.js";
import { messageOf } from "../../runtime/log.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import type { Watch } from "../../runtime/watch.js";
import { failedWith } from "../../store/store-error.js";
import { earliest } from "../../time/clock.js";
import type { TimedRoots } from "../roots/roots.js";
import { SourceError } from "../roots/source-error.js";
import { clusterTrustBundleName, trustBundleOf } from "./signer.js";

/** One source of a signer's roots. Its problems are reported on its object, if it has one. */
export interface SignerSource {
  readonly object?: KubeObject;
  roots(): Promise<TimedRoots>;
}

/** Tells the publisher of signers. Its watches wake `refOf(signerName)`. */
export interface Feed {
  readonly watches: readonly Watch[];
  sourcesOf(signerName: string): SignerSource[];
}

/** Adds the `clustertrustbundles` controller. A signer with several sources gets the roots of all. */
export function addPublisher(runtime: Runtime, feeds: readonly Feed[]): void {
  new Publisher(runtime, feeds);
}

class Publisher {
  readonly #runtime: Runtime;
  readonly #feeds: readonly Feed[];
  readonly #controller: Pick<Controller, "wake">;
  readonly #syncs: Counter<"signer" | "result">;
  readonly #durations: Histogram<"signer" | "result">;
  readonly #caches = new Map<string, Cache<ClusterTrustBundle>>();
  readonly #lastGoodOf = perTerm(() => new Map<string, string>());

  constructor(runtime: Runtime, feeds: readonly Feed[]) {
    this.#runtime = runtime;
    this.#feeds = feeds;

    const shared = { labelNames: ["signer", "result"] as const, registers: [runtime.metrics] };
    this.#syncs = new Counter({
      name: "certloom_clustertrustbundle_syncs_total",
      help: "Syncs of a signer's ClusterTrustBundle, by result: success, source_error or store_error.",
      ...shared,
    });
    this.#durations = new Histogram({
      name: "certloom_clustertrustbundle_sync_duration_seconds",
      help: "How long the syncs of a signer's ClusterTrustBundle took, by result.",
      ...shared,
    });

    this.#controller = runtime.controller({
      name: "clustertrustbundles",
      watches: feeds.flatMap((feed) => feed.watches),
      reconcile: (ref, signal) => this.#reconcile(keyOf(ref), signal),
    });
  }

  async #reconcile(signer: string, signal: AbortSignal): Promise<Outcome> {
    const lastGood = this.#lastGoodOf(signal);
    const sources = this.#feeds.flatMap((feed) => feed.sourcesOf(signer));
    if (sources.length === 0) {
      lastGood.delete(signer);
      return undefined;
    }

    const cache = this.#cacheOf(signer);
    await unlessAborted(signal, cache.loaded());
    if (cache.state !== "synced") return undefined;

    const stopTimer = this.#durations.startTimer({ signer });
    let result = "success";
    try {
      return await this.#sync(signer, sources, cache, lastGood);
    } catch (error) {
      result = error instanceof SourceError ? "source_error" : "store_error";
      this.#warn(signer, sources, error);
      throw error;
    } finally {
      stopTimer({ result });
      this.#syncs.inc({ signer, result });
    }
  }

  /** Signers come and go with annotations, so the watch of each starts when it is first needed. */
  #cacheOf(signer: string): Cache<ClusterTrustBundle> {
    const known = this.#caches.get(signer);
    if (known) return known;

    const cache = this.#runtime.cache(ClusterTrustBundle, { fields: { "spec.signerName": signer } });
    const wake = (): void => this.#controller.wake(refOf(signer));
    cache.subscribe(wake);
    void cache.served().then(wake);
    this.#caches.set(signer, cache);
    return cache;
  }

  async #sync(
    signer: string,
    sources: SignerSource[],
    cache: Cache<ClusterTrustBundle>,
    lastGood: Map<string, string>,
  ): Promise<Outcome> {
    let trustBundle: string;
    let changeAt: Date | undefined;
    try {
      const given = await Promise.all(sources.map((source) => source.roots()));
      trustBundle = trustBundleOf(given.flatMap(({ roots }) => roots));
      changeAt = earliest(given.map((each) => each.changeAt));
    } catch (error) {
      const earlier = lastGood.get(signer);
      if (earlier) await this.#publish(signer, earlier, cache);
      throw error;
    }

    await this.#publish(signer, trustBundle, cache, () => lastGood.set(signer, trustBundle));
    return changeAt && { againAt: changeAt };
  }

  async #publish(
    signerName: string,
    trustBundle: string,
    cache: Cache<ClusterTrustBundle>,
    accepted?: () => void,
  ): Promise<void> {
    const { store, log } = this.#runtime;
    const name = clusterTrustBundleName(signerName, trustBundle);
    const current = cache.get({ name });

    if (!current) {
      await store.create(ClusterTrustBundle, { metadata: { name }, spec: { signerName, trustBundle } });
      log.info({ signer: signerName, name }, "published a ClusterTrustBundle");
    } else if (current.spec.trustBundle !== trustBundle) {
      await store.patch(ClusterTrustBundle, { name }, { spec: { trustBundle } });
      log.info({ signer: signerName, name }, "repaired a ClusterTrustBundle");
    }
    accepted?.();

    const others = cache
      .list()
      .filter(({ metadata }) => metadata.name !== name && !metadata.deletionTimestamp);
    const deletions = await Promise.allSettled(
      others.map(({ metadata }) => store.delete(ClusterTrustBundle, metadata, { uid: metadata.uid })),
    );
    const failed = deletions.find((deletion) => deletion.status === "rejected");
    if (failed) throw failed.reason;
  }

  #warn(signer: string, sources: readonly SignerSource[], error: unknown): void {
    if (!(error instanceof SourceError || failedWith(error, "Invalid", "Forbidden"))) return;
    const message = `cannot publish the roots of ${signer}: ${messageOf(error)}`;
    for (const { object } of sources) {
      if (object) this.#runtime.events.warning(object, "PublishFailed", message);
    }
  }
}
