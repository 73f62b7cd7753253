import type { KubeObject } from "../../api/object.js";
import { Bundle, type BundleObjectSource, type BundleSource } from "../../api/trust/bundle.js";
import { bundleReads, LAST_GOOD_ANNOTATION, sourceSelects } from "../../api/trust/links.js";
import { distinct } from "../../pki/index.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { earliest, timestamp } from "../../time/clock.js";
import { type DefaultCas, nodeDefaultCas } from "./default-cas.js";
import { firstExpiredAt, parseRoots, type Roots, type TimedRoots } from "./roots.js";
import { SourceError } from "./source-error.js";
import { holderKinds, type RootSourceKind, type StoredRoots } from "./stored-roots.js";

/** Which certificates are left out of every Bundle. */
export interface RootFilters {
  readonly expired: boolean;
  readonly nonCa: boolean;
}

/** What the sources of Bundles mean. */
export interface BundleRootsOptions {
  readonly trustNamespace: string;
  readonly filters: RootFilters;
  /** Node's own list unless given. */
  readonly defaultCas?: DefaultCas;
}

/** What the sources of one Bundle come to. */
export interface GatheredRoots extends TimedRoots {
  readonly expired: number;
  readonly defaultCaVersion?: string;
}

/** Sorts, drops repeats and filters. The order is that of the fingerprints, whatever that of the sources. */
function selectRoots(found: Roots, filters: RootFilters, now: Date): GatheredRoots {
  if (found.length === 0) throw new SourceError("SourceNotFound", "the sources hold no certificate");

  const candidates = distinct(found)
    .filter(({ isCA }) => isCA || !filters.nonCa)
    .sort((one, other) => (one.fingerprint < other.fingerprint ? -1 : 1));
  if (candidates.length === 0) {
    throw new SourceError("SourceBuildError", "no certificate is a CA's, and --filter-non-ca-certs is on");
  }
  if (!filters.expired) return { roots: candidates, expired: 0 };

  const roots = candidates.filter((root) => firstExpiredAt(root) > now);
  if (roots.length === 0) {
    const last = new Date(Math.max(...candidates.map(({ notAfter }) => notAfter.getTime())));
    throw new SourceError("SourcesExpired", `every certificate has expired, the last at ${timestamp(last)}`);
  }
  return { roots, expired: candidates.length - roots.length, changeAt: earliest(roots.map(firstExpiredAt)) };
}

/** The roots of Bundles. */
export class BundleRoots {
  readonly bundles: Cache<Bundle>;

  readonly #runtime: Runtime;
  readonly #stored: StoredRoots;
  readonly #options: BundleRootsOptions;
  readonly #candidates: Record<RootSourceKind, Index<KubeObject>>;
  readonly #inline = new WeakMap<BundleSource, Roots>();
  #defaultCas: DefaultCas | undefined;

  constructor(runtime: Runtime, stored: StoredRoots, options: BundleRootsOptions) {
    this.bundles = runtime.cache(Bundle);
    this.#runtime = runtime;
    this.#stored = stored;
    this.#options = options;
    this.#defaultCas = options.defaultCas;

    // A selector such as `DoesNotExist` would match our own records, which are no sources.
    const ifTrusted = ({ metadata }: KubeObject): string[] =>
      metadata.namespace === options.trustNamespace && !metadata.annotations?.[LAST_GOOD_ANNOTATION]
        ? [metadata.namespace]
        : [];
    this.#candidates = {
      secret: stored.cache("secret").index(ifTrusted),
      configMap: stored.cache("configMap").index(ifTrusted),
    };
  }

  /** The Bundles that have this Secret or ConfigMap as a source. */
  readersOf(holder: RootSourceKind, object: KubeObject): Bundle[] {
    const { metadata } = this.#stored.sourceOf(object);
    if (metadata.namespace !== this.#options.trustNamespace) return [];
    return this.bundles.list().filter((bundle) => bundleReads(bundle, holder, metadata));
  }

  /** At least one root, or a `SourceError` that names the source at fault. */
  async of(bundle: Bundle): Promise<GatheredRoots> {
    const [problem] = Bundle.validateSpec(bundle);
    if (problem) throw new SourceError("SourceBuildError", problem.message);

    const found: Roots[] = [];
    for (const [index, source] of bundle.spec.sources.entries()) {
      try {
        found.push(await this.#ofSource(bundle, source));
      } catch (error) {
        if (!(error instanceof SourceError)) throw error;
        throw new SourceError(error.reason, `spec.sources[${index}]: ${error.message}`);
      }
    }

    const usesDefaults = bundle.spec.sources.some((source) => source.useDefaultCAs);
    return {
      ...selectRoots(found.flat(), this.#options.filters, this.#runtime.clock.now()),
      defaultCaVersion: usesDefaults ? this.#defaultCas?.version : undefined,
    };
  }

  async #ofSource(bundle: Bundle, source: BundleSource): Promise<Roots> {
    if (source.secret) return await this.#ofObjects(bundle, "secret", source.secret);
    if (source.configMap) return await this.#ofObjects(bundle, "configMap", source.configMap);
    if (source.inLine) {
      const roots = this.#inline.get(source) ?? parseRoots(source.inLine, "inLine");
      this.#inline.set(source, roots);
      return roots;
    }
    if (!source.useDefaultCAs) return [];
    this.#defaultCas ??= nodeDefaultCas();
    return this.#defaultCas.roots;
  }

  async #ofObjects(bundle: Bundle, holder: RootSourceKind, source: BundleObjectSource): Promise<Roots> {
    const namespace = this.#options.trustNamespace;
    const { key } = source;

    // A Bundle that read its own output could never drop a root.
    const outputKey = bundle.spec.target?.[holder]?.key;
    const isOutput = (name: string): boolean =>
      name === bundle.metadata.name && outputKey !== undefined && (key ?? outputKey) === outputKey;
    if (source.name && isOutput(source.name)) {
      const message = `${holderKinds[holder].kind} ${source.name} is this Bundle's own target; rename the Bundle or the key`;
      throw new SourceError("SourceBuildError", message);
    }

    const selected = (): string[] =>
      this.#candidates[holder](namespace)
        .filter(({ metadata }) => sourceSelects(source, metadata) && !isOutput(metadata.name))
        .map(({ metadata }) => metadata.name)
        .sort();

    const found: Roots[] = [];
    for (const name of source.name ? [source.name] : selected()) {
      const ref = { namespace, name };
      found.push(await (key ? this.#stored.atKey(holder, ref, key) : this.#stored.atAllKeys(holder, ref)));
    }
    return found.flat();
  }
}
