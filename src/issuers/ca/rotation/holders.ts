import { annotations } from "../../../api/cert-manager/annotations.js";
import { ClusterIssuer } from "../../../api/cert-manager/issuer.js";
import type { Kind } from "../../../api/kind.js";
import { ClusterTrustBundle } from "../../../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Secret, secretText } from "../../../api/kubernetes/core.js";
import {
  APIService,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookClientConfig,
  type WebhookConfiguration,
} from "../../../api/kubernetes/extensions.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { CustomResourceDefinition } from "../../../api/schema/crd.js";
import { Bundle } from "../../../api/trust/bundle.js";
import {
  BUNDLE_HASH_ANNOTATION,
  BUNDLE_LABEL,
  injectionOf,
  signerNameOf,
  sourceSelects,
} from "../../../api/trust/links.js";
import type { Reader } from "../../../runtime/reader.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { fingerprintsIn, type Holder } from "./holder.js";

/** Where the Secrets of ClusterIssuers and the sources of Bundles are. */
export interface Namespaces {
  readonly clusterResourceNamespace: string;
  readonly trustNamespace: string;
}

interface Injected extends WebhookConfiguration {
  spec?: { caBundle?: string; conversion?: { webhook?: { clientConfig?: WebhookClientConfig } } };
}

/** The fingerprints under each key of a Bundle's target. */
type Entries = ReadonlyMap<string, ReadonlySet<string>>;

const INJECTED_KINDS: readonly Kind[] = [
  ValidatingWebhookConfiguration,
  MutatingWebhookConfiguration,
  CustomResourceDefinition,
  APIService,
];

function caBundlesOf({ webhooks = [], spec }: Injected): ReadonlySet<string>[] {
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
 * Finds the Bundle targets, ClusterTrustBundles and `caBundle` fields that a CA feeds. It looks only at
 * the kinds that other controllers of this process watch, so it needs no rights or memory of its own.
 */
export class Holders {
  readonly #runtime: Runtime;
  readonly #namespaces: Namespaces;
  readonly #targets: Record<"configMap" | "secret", Reader<KubeObject, Entries>>;
  readonly #injected: readonly Reader<Injected, ReadonlySet<string>[]>[];

  constructor(runtime: Runtime, namespaces: Namespaces) {
    this.#runtime = runtime;
    this.#namespaces = namespaces;
    this.#targets = {
      configMap: runtime.reader<KubeObject, Entries>(ConfigMap, entriesOf),
      secret: runtime.reader<KubeObject, Entries>(Secret, entriesOf),
    };
    this.#injected = INJECTED_KINDS.map((kind) =>
      runtime.reader<Injected, ReadonlySet<string>[]>(kind, caBundlesOf),
    );
  }

  /** `others` are the Secrets whose `ca.crt` follows the CA's. What does not exist yet holds nothing, and is left out. */
  async fedBy(caSecret: ObjectRef, others: readonly ObjectRef[]): Promise<Holder[]> {
    const secrets = [caSecret, ...others].flatMap((ref) => this.#targets.secret.cache.get(ref) ?? []);
    const holders = await this.#caBundles(secrets);

    const sources = secrets.filter(({ metadata }) => metadata.namespace === this.#namespaces.trustNamespace);
    for (const bundle of await this.#watched(Bundle)) {
      const reads = (key: string, among: readonly KubeObject[]): boolean =>
        (bundle.spec?.sources ?? []).some(
          ({ secret }) =>
            secret?.key === key && among.some(({ metadata }) => sourceSelects(secret, metadata)),
        );
      const own = sources.filter(({ metadata }) => keyOf(metadata) === keyOf(caSecret));
      const by = reads("ca.crt", sources) ? "anchor" : reads("tls.crt", own) ? "signer" : undefined;
      if (by) holders.push(...(await this.#targetsOf(bundle, by)), ...(await this.#published(bundle, by)));
    }

    const namespace = this.#namespaces.clusterResourceNamespace;
    const keys = new Set(secrets.map(({ metadata }) => keyOf(metadata)));
    for (const issuer of await this.#watched(ClusterIssuer)) {
      const name = issuer.spec?.ca?.secretName;
      if (name && keys.has(keyOf({ namespace, name })))
        holders.push(...(await this.#published(issuer, "anchor")));
    }
    return holders;
  }

  async #watched<T extends KubeObject>(kind: Kind<T>, metadataOnly = false): Promise<T[]> {
    const cache = this.#runtime.cache(kind, { metadataOnly });
    if (cache.state !== "idle") await cache.loaded();
    return cache.list();
  }

  async #targetsOf({ metadata, spec }: Bundle, by: Holder["by"]): Promise<Holder[]> {
    const holders: Holder[] = [];
    for (const field of ["configMap", "secret"] as const) {
      const key = spec.target?.[field]?.key;
      if (!key) continue;
      const reader = this.#targets[field];
      // Targets with one hash have one content, so a thousand namespaces cost one read.
      const contents = new Map<string, Entries | undefined>();
      for (const { kind, metadata: target } of await this.#watched(reader.cache.kind, true)) {
        if (target.name !== metadata.name || !target.labels?.[BUNDLE_LABEL] || target.deletionTimestamp)
          continue;
        const hash = target.annotations?.[BUNDLE_HASH_ANNOTATION] ?? keyOf(target);
        if (!contents.has(hash)) contents.set(hash, await reader.read(target));
        const roots = contents.get(hash)?.get(key);
        if (roots) holders.push({ name: `${kind} ${keyOf(target)} of Bundle ${metadata.name}`, by, roots });
      }
    }
    return holders;
  }

  async #published(source: KubeObject, by: Holder["by"]): Promise<Holder[]> {
    const signerName = signerNameOf(source);
    if (!signerName || !this.#runtime.enabled("clustertrustbundles")) return [];
    const cache = this.#runtime.cache(ClusterTrustBundle, { fields: { "spec.signerName": signerName } });
    await cache.loaded();
    return cache.list().map((each) => ({
      name: `ClusterTrustBundle ${each.metadata.name}`,
      by,
      roots: fingerprintsIn(each.spec.trustBundle),
    }));
  }

  async #caBundles(secrets: readonly KubeObject[]): Promise<Holder[]> {
    const sources = new Set(
      secrets.flatMap(({ metadata }) => {
        const name = metadata.annotations?.[annotations.certificateName] ?? "";
        return [`secret ${keyOf(metadata)}`, `certificate ${keyOf({ namespace: metadata.namespace, name })}`];
      }),
    );
    const holders: Holder[] = [];
    for (const reader of this.#injected) {
      for (const object of await this.#watched(reader.cache.kind, true)) {
        const injection = injectionOf(object);
        if (!injection || !("ref" in injection) || !sources.has(`${injection.from} ${keyOf(injection.ref)}`))
          continue;
        for (const roots of (await reader.read(object.metadata)) ?? []) {
          holders.push({
            name: `the caBundle of ${object.kind} ${object.metadata.name}`,
            by: "anchor",
            roots,
          });
        }
      }
    }
    return holders;
  }
}
