import { isDeepStrictEqual } from "node:util";
import { crlKeyOf } from "../../api/certloom/crl.js";
import { type Condition, conditionOf, transition } from "../../api/condition.js";
import { ConfigMap, Namespace, Secret } from "../../api/kubernetes/core.js";
import { matchesLabels } from "../../api/label-selector.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { BUNDLE_HASH_ANNOTATION } from "../../api/trust/links.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import type { Cache } from "../../runtime/cache.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { crlsOfBundle } from "../roots/bundle-crls.js";
import type { BundleRoots, GatheredRoots } from "../roots/bundle-roots.js";
import type { Roots } from "../roots/roots.js";
import { SourceError } from "../roots/source-error.js";
import type { RootSourceKind } from "../roots/stored-roots.js";
import { fanOut, type TargetJob } from "./fan-out.js";
import { LastGoodRecords } from "./last-good.js";
import { type Output, renderOutput, TARGET_SIZE_LIMIT } from "./output.js";
import { failedTargets, refusal, type SyncState, synced, tooLarge } from "./synced.js";
import { BUNDLE_FIELD_OWNER } from "./target-state.js";
import { isTarget, Targets } from "./targets.js";

/** Where Bundles may write, and where their CRLs come from. */
export interface BundleOptions {
  /** Where the last good roots are recorded. */
  readonly trustNamespace: string;
  readonly revocations: FollowedRevocations;
  readonly secretTargets: boolean;
  /** All namespaces unless given. */
  readonly targetNamespaces?: readonly string[];
}

const HOLDERS = ["configMap", "secret"] as const;

/** What a Bundle last gave its targets. */
interface Delivery {
  readonly bundle: Bundle;
  readonly roots: Roots;
  readonly output: Output;
  /** Whether it comes from the record. Another program may have written newer roots since that was made. */
  readonly isFromRecord?: boolean;
}

/** Adds the `bundles` controller. */
export function addBundleController(runtime: Runtime, roots: BundleRoots, options: BundleOptions): void {
  const reconciler = new BundleReconciler(runtime, roots, options);
  runtime.controller({
    name: "bundles",
    watches: reconciler.watches(),
    reconcile: (ref, signal) => reconciler.reconcile(ref.name, signal),
    concurrency: 4,
    // One reconcile writes to every namespace.
    longRunning: true,
  });
}

class BundleReconciler {
  readonly #runtime: Runtime;
  readonly #roots: BundleRoots;
  readonly #options: BundleOptions;
  readonly #namespaces: Cache<Namespace>;
  readonly #targets: Record<RootSourceKind, Targets>;
  /** Each Bundle's latest output, since truststores are slow to make. */
  readonly #outputs = new Map<string, { readonly input: string; readonly output: Output }>();
  readonly #lastGoodOf = perTerm(() => new Map<string, Delivery>());
  readonly #records: LastGoodRecords;

  constructor(runtime: Runtime, roots: BundleRoots, options: BundleOptions) {
    this.#runtime = runtime;
    this.#roots = roots;
    this.#options = options;
    this.#namespaces = runtime.cache(Namespace);
    this.#targets = { configMap: new Targets(runtime, ConfigMap), secret: new Targets(runtime, Secret) };
    this.#records = new LastGoodRecords(runtime, options.trustNamespace, this.#targets.configMap.cache);
  }

  watches(): Watch[] {
    const { bundles } = this.#roots;
    const concerned = (holder: RootSourceKind, object: KubeObject): ObjectRef[] => {
      const namesake = { name: object.metadata.name };
      const readers = this.#roots.readersOf(holder, object).map(({ metadata }) => metadata);
      return isTarget(object) || bundles.get(namesake) ? [...readers, namesake] : readers;
    };
    const withCrls = (): ObjectRef[] =>
      bundles.list().flatMap((each) => (crlKeyOf(each) ? each.metadata : []));
    return [
      watch(bundles),
      watch(this.#options.revocations.cache, withCrls, { urgent: true }),
      watch(this.#namespaces, () => bundles.list().map(({ metadata }) => metadata)),
      ...HOLDERS.map((holder) => watch(this.#targets[holder].cache, (object) => concerned(holder, object))),
    ];
  }

  async reconcile(name: string, signal: AbortSignal): Promise<Outcome> {
    const bundle = this.#roots.bundles.get({ name });
    if (!bundle || bundle.metadata.deletionTimestamp) {
      this.#outputs.delete(name);
      this.#lastGoodOf(signal).delete(name);
      const [failure] = await fanOut(this.#jobs(name), signal);
      if (failure) throw failure.error;
      return undefined;
    }

    const refused = refusal(bundle, this.#options.secretTargets);
    if (refused) return await this.#report(bundle, refused);

    try {
      const gathered = await this.#roots.of(bundle);
      await this.#distribute(bundle, gathered, signal);
      return gathered.changeAt && { againAt: gathered.changeAt };
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      await this.#report(bundle, { status: "False", reason: error.reason, message: error.message });
      return await this.#keepLastGood(bundle, signal);
    }
  }

  async #distribute(bundle: Bundle, gathered: GatheredRoots, signal: AbortSignal): Promise<void> {
    const output = await this.#output(bundle, gathered);
    const oversize = tooLarge(output, gathered);
    if (oversize) {
      await this.#report(bundle, oversize);
      return await this.#keepLastGood(bundle, signal);
    }

    this.#lastGoodOf(signal).set(bundle.metadata.name, { bundle, roots: gathered.roots, output });
    // A record that cannot be written now is tried again, but holds up no target.
    const [recording] = await Promise.allSettled([this.#records.save(bundle, gathered.roots)]);
    const failures = await fanOut(this.#jobs(bundle.metadata.name, { bundle, output }), signal);
    const failed = failedTargets(failures);
    if (failed) await this.#report(bundle, failed);
    if (failures[0]) throw failures[0].error;
    await this.#report(bundle, synced(bundle, gathered), gathered);
    if (recording.status === "rejected") throw recording.reason;
  }

  /**
   * While a Bundle's sources are broken, its last good output goes to the namespaces that it selected then and still
   * selects.
   */
  async #keepLastGood(bundle: Bundle, signal: AbortSignal): Promise<undefined> {
    const { name, uid } = bundle.metadata;
    const lastGood = this.#lastGoodOf(signal);
    const last = lastGood.get(name) ?? (await this.#recorded(bundle));
    if (!last || last.bundle.metadata.uid !== uid) return;
    lastGood.set(name, last);
    const output = crlKeyOf(last.bundle) ? await this.#withCurrentCrls(last) : last.output;
    if (!output) return;

    const selected = new Set(this.#selectedNamespaces(bundle));
    const namespaces = this.#selectedNamespaces(last.bundle).filter((namespace) => selected.has(namespace));
    const [failure] = await fanOut(this.#refills({ ...last, output }, namespaces), signal);
    if (failure) throw failure.error;
  }

  /**
   * CRLs are still updated while a source is broken. If the CRLs themselves cannot be read, the targets keep their
   * present ones.
   */
  async #withCurrentCrls(last: Delivery): Promise<Output | undefined> {
    try {
      const output = await this.#output(last.bundle, last);
      return output.size <= TARGET_SIZE_LIMIT ? output : undefined;
    } catch (error) {
      if (error instanceof SourceError) return undefined;
      throw error;
    }
  }

  async #recorded(bundle: Bundle): Promise<Delivery | undefined> {
    const record = await this.#records.load(bundle);
    if (!record) return undefined;
    const { target, roots } = record;
    const output = await renderOutput(bundle.metadata.name, target, roots);
    return { bundle: { ...bundle, spec: { ...bundle.spec, target } }, roots, output, isFromRecord: true };
  }

  *#refills({ bundle, output, isFromRecord }: Delivery, namespaces: readonly string[]): Generator<TargetJob> {
    const { name } = bundle.metadata;
    for (const content of output.contents) {
      if (content.holder === "secret" && !this.#options.secretTargets) continue;
      const targets = this.#targets[content.holder];
      const hash = content.fields.metadata.annotations?.[BUNDLE_HASH_ANNOTATION];
      for (const namespace of namespaces) {
        const found = targets.cache.get({ namespace, name })?.metadata.annotations?.[BUNDLE_HASH_ANNOTATION];
        if (isFromRecord && found && found !== hash) continue;
        const run = (): Promise<void> => targets.fill({ namespace, name }, bundle, content);
        yield { kind: targets.kind.kind, namespace, run };
      }
    }
  }

  async #output(bundle: Bundle, { roots }: Pick<GatheredRoots, "roots">): Promise<Output> {
    const { metadata, spec } = bundle;
    const crls = crlsOfBundle(bundle, roots, this.#options.revocations);
    const input = JSON.stringify([spec.target, roots.map(({ fingerprint }) => fingerprint), crls]);
    const latest = this.#outputs.get(metadata.name);
    if (latest?.input === input) return latest.output;

    const output = await renderOutput(metadata.name, spec.target ?? {}, roots, crls);
    this.#outputs.set(metadata.name, { input, output });
    return output;
  }

  /** Fills the targets that are wanted, then clears the others. Without `wanted`, the Bundle is gone. */
  *#jobs(name: string, wanted?: { bundle: Bundle; output: Output }): Generator<TargetJob> {
    const selected = new Set(wanted && this.#selectedNamespaces(wanted.bundle));

    for (const holder of HOLDERS) {
      if (holder === "secret" && !this.#options.secretTargets) continue;
      const targets = this.#targets[holder];
      const { kind } = targets.kind;
      const content = wanted?.output.contents.find((each) => each.holder === holder);

      if (wanted && content) {
        for (const namespace of selected) {
          yield { kind, namespace, run: () => targets.fill({ namespace, name }, wanted.bundle, content) };
        }
      }
      for (const { metadata } of targets.of(name)) {
        const { namespace = "", deletionTimestamp } = metadata;
        if ((content && selected.has(namespace)) || deletionTimestamp || !this.#mayWriteIn(namespace))
          continue;
        yield { kind, namespace, run: () => targets.clear(metadata, wanted !== undefined) };
      }
    }
  }

  #selectedNamespaces({ spec }: Bundle): string[] {
    const selector = spec.target?.namespaceSelector ?? {};
    return this.#namespaces
      .list()
      .filter(({ metadata }) => this.#mayWriteIn(metadata.name) && matchesLabels(selector, metadata.labels))
      .map(({ metadata }) => metadata.name);
  }

  #mayWriteIn(name: string): boolean {
    const terminating = this.#namespaces.get({ name })?.metadata.deletionTimestamp !== undefined;
    return !terminating && (this.#options.targetNamespaces?.includes(name) ?? true);
  }

  /** `delivered` is what the targets now hold, if that is known. */
  async #report(bundle: Bundle, verdict: SyncState, delivered?: GatheredRoots): Promise<undefined> {
    const { store, events, clock } = this.#runtime;
    const next: Condition = { type: "Synced", ...verdict, observedGeneration: bundle.metadata.generation };
    const condition = transition(bundle, next, clock.now());
    const defaultCAVersion = delivered ? delivered.defaultCaVersion : bundle.status?.defaultCAVersion;
    const isKnown = isDeepStrictEqual(conditionOf(bundle, "Synced"), condition);
    if (isKnown && defaultCAVersion === bundle.status?.defaultCAVersion) return;

    const status = { conditions: [condition], defaultCAVersion };
    await store.apply(
      Bundle,
      bundle.metadata,
      { status },
      { fieldOwner: BUNDLE_FIELD_OWNER, subresource: "status" },
    );
    events[verdict.status === "True" ? "normal" : "warning"](bundle, verdict.reason, verdict.message);
  }
}
