import { ClusterIssuer } from "../../api/cert-manager/issuer.js";
import { pendingRestartOf } from "../../api/certloom/restart.js";
import type { Kind } from "../../api/kind.js";
import { workloadKinds } from "../../api/kubernetes/apps.js";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Secret, secretText } from "../../api/kubernetes/core.js";
import {
  APIService,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookClientConfig,
  type WebhookConfiguration,
} from "../../api/kubernetes/extensions.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { CustomResourceDefinition } from "../../api/schema/crd.js";
import { Bundle } from "../../api/trust/bundle.js";
import {
  BUNDLE_HASH_ANNOTATION,
  BUNDLE_LABEL,
  injectionOf,
  signerNameOf,
  sourceSelects,
} from "../../api/trust/links.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import { fingerprintsIn } from "./fingerprints.js";

/** Where the Secrets of ClusterIssuers and the sources of Bundles are. */
export interface Namespaces {
  readonly clusterResourceNamespace: string;
  readonly trustNamespace: string;
}

/** A place from which clients take the CAs that they trust. */
export interface TrustHolder {
  readonly kind: string;
  readonly ref: ObjectRef;
  /** For messages. */
  readonly text: string;
  /** Whether it trusts a CA by its root, or by its own certificate. */
  readonly by: "anchor" | "signer";
  /** The fingerprints of what it holds. */
  readonly roots: readonly string[];
}

/** Where the roots of one CA can be taken from. */
export interface Sources {
  readonly caSecret: ObjectRef;
  /** Whether the `ca.crt` of a Secret, or of a Certificate, follows the CA. */
  follows(from: "secret" | "certificate", ref: ObjectRef): boolean;
  /** The kinds that the operator may not list. Those that a search meets are added, and not tried again. */
  readonly forbidden: Set<string>;
}

interface Injected extends WebhookConfiguration {
  spec?: { caBundle?: string; conversion?: { webhook?: { clientConfig?: WebhookClientConfig } } };
}

/** The fingerprints under each key of a Bundle's target. */
type Entries = ReadonlyMap<string, readonly string[]>;

interface Targets {
  readonly reader: Reader<KubeObject, Entries>;
  /** By the name of their Bundle. */
  readonly of: Index<KubeObject>;
}

const INJECTED_KINDS: readonly Kind[] = [
  ValidatingWebhookConfiguration,
  MutatingWebhookConfiguration,
  CustomResourceDefinition,
  APIService,
];

/** The kinds that can hold roots. */
export const HOLDER_KINDS: readonly Kind[] = [
  Bundle,
  ClusterTrustBundle,
  ConfigMap,
  Secret,
  ...INJECTED_KINDS,
];

/** An operator for one namespace can feed the Bundles of another operator. */
const EVERYWHERE = { namespace: undefined };

const isTarget = ({ metadata }: KubeObject): boolean => metadata.labels?.[BUNDLE_LABEL] !== undefined;

const isPending = (workload: KubeObject): boolean => pendingRestartOf(workload).length > 0;

function caBundlesOf({ webhooks = [], spec }: Injected): string[][] {
  return [
    ...webhooks.map(({ clientConfig }) => clientConfig),
    spec,
    spec?.conversion?.webhook?.clientConfig,
  ].flatMap((config) =>
    config?.caBundle ? [fingerprintsIn(Buffer.from(config.caBundle, "base64").toString())] : [],
  );
}

function entriesOf(target: Secret | ConfigMap): Entries {
  const textOf = (key: string): string | undefined =>
    target.kind === Secret.kind ? secretText(target, key) : target.data?.[key];
  return new Map(Object.keys(target.data ?? {}).map((key) => [key, fingerprintsIn(textOf(key))]));
}

/**
 * Finds the Bundle targets, ClusterTrustBundles and `caBundle` fields that a CA feeds, whichever process writes
 * them. A kind is watched from the first time that a rotation needs it.
 */
export class Holders {
  readonly #runtime: Runtime;
  readonly #namespaces: Namespaces;
  readonly #bundles: Cache<Bundle>;
  readonly #trustBundles: Cache<ClusterTrustBundle>;
  readonly #secrets: Cache<KubeObject>;
  readonly #targets: Record<"configMap" | "secret", Targets>;
  readonly #workloads: readonly { readonly cache: Cache<KubeObject>; readonly pending: Index<KubeObject> }[];
  readonly #injected: readonly Reader<Injected, string[][]>[];

  constructor(runtime: Runtime, namespaces: Namespaces, hasWorkloads: boolean) {
    const targets = (kind: Kind): Targets => {
      const reader = runtime.reader<KubeObject, Entries>(kind, entriesOf, EVERYWHERE);
      return { reader, of: reader.cache.index((each) => (isTarget(each) ? [each.metadata.name] : [])) };
    };
    this.#runtime = runtime;
    this.#namespaces = namespaces;
    this.#bundles = runtime.cache(Bundle);
    this.#trustBundles = runtime.cache(ClusterTrustBundle);
    this.#secrets = runtime.cache<KubeObject>(Secret, { metadataOnly: true });
    this.#targets = { configMap: targets(ConfigMap), secret: targets(Secret) };
    this.#workloads = (hasWorkloads ? workloadKinds : []).map((kind) => {
      const cache = runtime.cache<KubeObject>(kind, { metadataOnly: true });
      return { cache, pending: cache.index((each) => (isPending(each) ? [""] : [])) };
    });
    this.#injected = INJECTED_KINDS.map((kind) => runtime.reader<Injected, string[][]>(kind, caBundlesOf));
  }

  /** Calls `listener` when a holder may have changed, come or gone. Returns functions that stop that. */
  subscribe(listener: () => void): (() => void)[] {
    const on = <T extends KubeObject>(cache: Cache<T>, matters: (object: T) => unknown = () => true) =>
      cache.subscribe((...states) => {
        if (states.some((state) => state && matters(state))) listener();
      });
    return [
      on(this.#bundles),
      on(this.#trustBundles),
      ...Object.values(this.#targets).map(({ reader }) => on(reader.cache, isTarget)),
      ...this.#workloads.map(({ cache }) => on(cache, isPending)),
      ...this.#injected.map(({ cache }) => on(cache, injectionOf)),
    ];
  }

  /** What does not exist yet holds nothing, and is left out. */
  async fedBy(sources: Sources): Promise<TrustHolder[]> {
    const holders = await this.#caBundles(sources);
    for (const bundle of await this.#list(this.#bundles, sources)) {
      const by = this.#howItTrusts(bundle, sources);
      if (!by) continue;
      holders.push(
        ...(await this.#targetsOf(bundle, by, sources)),
        ...(await this.#published(bundle, by, sources)),
      );
    }

    const namespace = this.#namespaces.clusterResourceNamespace;
    for (const issuer of this.#runtime.namespace ? [] : this.#runtime.cache(ClusterIssuer).list()) {
      const name = issuer.spec?.ca?.secretName;
      if (name && sources.follows("secret", { namespace, name }))
        holders.push(...(await this.#published(issuer, "anchor", sources)));
    }
    return holders;
  }

  /** The workloads that are in line for a restart, because a Secret that follows the CA or one of `holders` changed. */
  async awaitingRestart(sources: Sources, holders: readonly TrustHolder[]): Promise<KubeObject[]> {
    const held = new Set(holders.map(({ kind, ref }) => `${kind} ${keyOf(ref)}`));
    const readsOurs = (workload: KubeObject): boolean =>
      pendingRestartOf(workload).some(({ kind, name }) => {
        const ref =
          kind === ClusterTrustBundle.kind ? { name } : { namespace: workload.metadata.namespace, name };
        return held.has(`${kind} ${keyOf(ref)}`) || (kind === Secret.kind && sources.follows("secret", ref));
      });

    const found: KubeObject[] = [];
    for (const { cache, pending } of this.#workloads) {
      if (await this.#load(cache, sources.forbidden)) found.push(...pending("").filter(readsOurs));
    }
    return found;
  }

  async #list<T extends KubeObject>(cache: Cache<T>, { forbidden }: Sources): Promise<T[]> {
    return (await this.#load(cache, forbidden)) ? cache.list() : [];
  }

  /** A watch without the right to it would never load, so the right is tried first. */
  async #load<T extends KubeObject>(cache: Cache<T>, forbidden: Set<string>): Promise<boolean> {
    if (forbidden.has(cache.kind.kind)) return false;
    try {
      if (cache.state === "idle")
        await this.#runtime.store.list(cache.kind, {
          ...cache.selection,
          fields: { "metadata.name": "none" },
        });
    } catch (error) {
      if (!failedWith(error, "Forbidden", "Unserved")) throw error;
      if (failedWith(error, "Forbidden")) forbidden.add(cache.kind.kind);
      return false;
    }
    await cache.loaded();
    return true;
  }

  #howItTrusts({ spec }: Bundle, { caSecret, follows }: Sources): TrustHolder["by"] | undefined {
    const namespace = this.#namespaces.trustNamespace;
    const read = (key: string): ObjectRef[] =>
      (spec?.sources ?? []).flatMap(({ secret: source }): ObjectRef[] => {
        if (source?.key !== key) return [];
        if (!source.selector) return [{ namespace, name: source.name ?? "" }];
        const all = this.#secrets.list().map(({ metadata }) => metadata);
        return all.filter((each) => each.namespace === namespace && sourceSelects(source, each));
      });
    if (read("ca.crt").some((ref) => follows("secret", ref))) return "anchor";
    return read("tls.crt").some((ref) => keyOf(ref) === keyOf(caSecret)) ? "signer" : undefined;
  }

  async #targetsOf(
    { metadata, spec }: Bundle,
    by: TrustHolder["by"],
    { forbidden }: Sources,
  ): Promise<TrustHolder[]> {
    const holders: TrustHolder[] = [];
    for (const field of ["configMap", "secret"] as const) {
      const key = spec.target?.[field]?.key;
      const { reader, of } = this.#targets[field];
      if (!key || !(await this.#load(reader.cache, forbidden))) continue;
      // Targets with one hash have one content, so a thousand namespaces cost one read.
      const contents = new Map<string, Entries | undefined>();
      for (const { kind, metadata: ref } of of(metadata.name)) {
        if (ref.deletionTimestamp) continue;
        const hash = ref.annotations?.[BUNDLE_HASH_ANNOTATION] ?? keyOf(ref);
        if (!contents.has(hash)) contents.set(hash, await reader.read(ref));
        const roots = contents.get(hash)?.get(key);
        if (roots)
          holders.push({ kind, ref, text: `${kind} ${keyOf(ref)} of Bundle ${metadata.name}`, by, roots });
      }
    }
    return holders;
  }

  async #published(source: KubeObject, by: TrustHolder["by"], sources: Sources): Promise<TrustHolder[]> {
    const signerName = signerNameOf(source);
    if (!signerName) return [];
    return (await this.#list(this.#trustBundles, sources))
      .filter(({ spec }) => spec.signerName === signerName)
      .map(({ kind, metadata: ref, spec }) => ({
        kind,
        ref,
        text: `${kind} ${ref.name}`,
        by,
        roots: fingerprintsIn(spec.trustBundle),
      }));
  }

  async #caBundles(sources: Sources): Promise<TrustHolder[]> {
    const holders: TrustHolder[] = [];
    for (const reader of this.#injected) {
      for (const object of await this.#list(reader.cache, sources)) {
        const { kind, metadata: ref } = object;
        const injection = injectionOf(object);
        if (!injection || !("ref" in injection) || !sources.follows(injection.from, injection.ref)) continue;
        for (const roots of (await reader.read(ref)) ?? []) {
          holders.push({ kind, ref, text: `the caBundle of ${kind} ${ref.name}`, by: "anchor", roots });
        }
      }
    }
    return holders;
  }
}
