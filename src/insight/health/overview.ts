import { builtInIssuerOf, Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { caSecretOf, isStaged, signingSecretOf } from "../../api/certloom/rotation.js";
import { SecretSync } from "../../api/certloom/secret-sync.js";
import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import { Gateway, ListenerSet } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../api/kubernetes/reference-grant.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { bundleReads } from "../../api/trust/links.js";
import { inParallel } from "../../concurrency/in-parallel.js";
import { type Front, ingressFronts, isPermitted, listenerFrontsOf } from "../fronts.js";
import { groupBy } from "../group-by.js";
import type { ChainDetails } from "../objects/contents.js";
import { type ObjectSource, owningCertificate, READS_AT_ONCE, type Table } from "../objects/object-source.js";
import type { Facts, OperatorState, SigningCaFacts } from "./facts.js";
import { judge, type Verdict } from "./judge.js";

/** The two namespaces that have a meaning to the operator. */
export interface OperatorNamespaces {
  readonly clusterResourceNamespace: string;
  readonly trustNamespace: string;
}

/** What to look at. */
export interface OverviewOptions extends OperatorNamespaces {
  /** All namespaces unless given. */
  readonly namespace?: string;
  readonly operator: OperatorState;
}

/** Every kind that an overview reads. */
export const judgedKinds: readonly Kind[] = [
  Certificate,
  Issuer,
  ClusterIssuer,
  Secret,
  SecretSync,
  Bundle,
  Ingress,
  Gateway,
  ListenerSet,
  ReferenceGrant,
];

/** The tables of one namespace, or of all. One that may not be listed is absent. */
interface NamespaceTables {
  readonly certificates?: Table<Certificate>;
  readonly issuers?: Table<Issuer>;
  readonly secrets?: Table<KubeObject>;
  readonly grants?: Table<ReferenceGrant>;
}

/** What the Certificate that keeps a CA's Secret tells of that CA. */
type CaState = Pick<SigningCaFacts, "renewal" | "isRevoked" | "hasFormerParent">;

const NO_FAULT = { isRevoked: false, hasFormerParent: false };

/** The objects around Certificates, loaded once, so that any number of them can be judged without waiting. */
export class Overview {
  readonly options: OverviewOptions;
  /** Issuers and ClusterIssuers. */
  issuers: readonly Issuer[] = [];
  bundles: readonly Bundle[] = [];
  secretSyncs: readonly SecretSync[] = [];

  readonly #tables = new Map<string | undefined, NamespaceTables>();
  /** By the key of the Secret, like the next three. */
  readonly #cas = new Map<string, ChainDetails | undefined>();
  #fronts = new Map<string, Front[]>();
  #failedCopies = new Map<string, { readonly copy: string; readonly message: string }[]>();
  readonly #stagedIssuers = new Map<string, Issuer>();
  #clusterIssuers: Table<Issuer> | undefined;
  readonly #caStates = new Map<string, CaState>();

  private constructor(options: OverviewOptions) {
    this.options = options;
  }

  static async load(source: ObjectSource, options: OverviewOptions): Promise<Overview> {
    const overview = new Overview(options);
    await Promise.all([overview.#loadIssuers(source), overview.#loadUses(source)]);
    return overview;
  }

  /** The Certificates in scope. */
  certificates(): Certificate[] {
    return this.#tables.get(this.options.namespace)?.certificates?.list() ?? [];
  }

  certificate(ref: ObjectRef): Certificate | undefined {
    return this.#tablesOf(ref.namespace).certificates?.get(ref);
  }

  verdictOf(certificate: Certificate, now: Date): Verdict {
    return judge(this.#factsOf(certificate, now), now);
  }

  /** The Certificate that keeps a Secret, if one does. */
  certificateOf(ref: ObjectRef): Certificate | undefined {
    const { secrets, certificates } = this.#tablesOf(ref.namespace);
    const secret = secrets?.get(ref);
    return secret && owningCertificate(secret, certificates);
  }

  /** The issuer whose staged rotation keeps its record in a Secret, if one does. */
  stagedIssuerOf(secret: ObjectRef): Issuer | undefined {
    return this.#stagedIssuers.get(keyOf(secret));
  }

  /** The Ingresses and listeners that present a Secret. */
  frontsOf(secret: ObjectRef): readonly Front[] {
    return this.#fronts.get(keyOf(secret)) ?? [];
  }

  /** The Bundles that have a Secret as a source. */
  bundlesReading(secret: ObjectRef): Bundle[] {
    if (secret.namespace !== this.options.trustNamespace) return [];
    const metadata = this.#tablesOf(secret.namespace).secrets?.get(secret)?.metadata ?? secret;
    return this.bundles.filter((bundle) => bundleReads(bundle, "secret", metadata));
  }

  /** The CA of a CA issuer, if its Secret can be read. */
  caOf(issuer: Issuer, now: Date): (SigningCaFacts & ChainDetails) | undefined {
    const secret = caSecretOf(issuer, this.options.clusterResourceNamespace);
    const chain = secret && this.#cas.get(keyOf(secret));
    return chain && { ...chain, secret, ...this.#caStateOf(secret, now) };
  }

  #caStateOf(secret: ObjectRef, now: Date): CaState {
    const known = this.#caStates.get(keyOf(secret));
    if (known) return known;
    const owner = this.certificateOf(secret);
    if (!owner) return { renewal: "manual", ...NO_FAULT };
    // Set first, since a CA may be signed by way of its own issuer.
    this.#caStates.set(keyOf(secret), { renewal: "automatic", ...NO_FAULT });
    const { health, findings } = this.verdictOf(owner, now);
    const state: CaState = {
      renewal: health === "problem" ? "failing" : "automatic",
      isRevoked: findings.some(({ reason }) => reason === "Revoked" || reason === "CARevoked"),
      hasFormerParent: findings.some(({ reason }) => reason === "CAChanged" || reason === "ParentCAChanged"),
    };
    this.#caStates.set(keyOf(secret), state);
    return state;
  }

  #factsOf(certificate: Certificate, now: Date): Facts {
    const secret = secretOf(certificate);
    const { issuers, secrets, grants } = this.#tablesOf(secret.namespace);
    const issuerRef = builtInIssuerOf(certificate);
    const issuer = issuerRef
      ? lookUp(issuerRef.namespace ? issuers : this.#clusterIssuers, issuerRef)
      : "unseen";
    const mayUse = (front: Front): boolean =>
      front.owner.namespace === secret.namespace || !grants || isPermitted(front, grants.list());

    return {
      certificate,
      operator: this.options.operator,
      issuer,
      ca: typeof issuer === "object" ? this.caOf(issuer, now) : undefined,
      secret: lookUp(secrets, secret),
      fronts: this.frontsOf(secret).map((front) => ({ ...front, isPermitted: mayUse(front) })),
      bundles: this.bundlesReading(secret),
      failedCopies: (this.#failedCopies.get(keyOf(secret)) ?? []).map(
        ({ copy, message }) => `The copy ${copy} was not made: ${message}`,
      ),
    };
  }

  #tablesOf(namespace: string | undefined): NamespaceTables {
    return this.#tables.get(this.options.namespace && namespace) ?? {};
  }

  async #loadTables(source: ObjectSource, namespace: string | undefined): Promise<NamespaceTables> {
    const [certificates, issuers, secrets, grants] = await Promise.all([
      source.table(Certificate, namespace),
      source.table(Issuer, namespace),
      source.metadata(Secret, namespace),
      source.table(ReferenceGrant, namespace),
    ]);
    const tables = { certificates, issuers, secrets, grants };
    this.#tables.set(namespace, tables);
    return tables;
  }

  async #loadIssuers(source: ObjectSource): Promise<void> {
    const { namespace, clusterResourceNamespace } = this.options;
    const own = await this.#loadTables(source, namespace);
    this.#clusterIssuers = await source.table(ClusterIssuer);
    const shared = this.#clusterIssuers?.list() ?? [];
    this.issuers = [...shared, ...(own.issuers?.list() ?? [])];
    for (const issuer of this.issuers.filter(isStaged)) {
      const ca = caSecretOf(issuer, clusterResourceNamespace);
      if (ca) this.#stagedIssuers.set(keyOf(signingSecretOf(issuer.metadata, ca)), issuer);
    }

    // The CA of a ClusterIssuer is kept outside the namespace that is looked at.
    const isCaOutside =
      namespace && namespace !== clusterResourceNamespace && shared.some(({ spec }) => spec?.ca);
    const outside = isCaOutside ? await this.#loadTables(source, clusterResourceNamespace) : undefined;
    const caSecrets = [...this.issuers, ...(outside?.issuers?.list() ?? [])].flatMap(
      (issuer) => caSecretOf(issuer, clusterResourceNamespace) ?? [],
    );
    await inParallel(caSecrets, READS_AT_ONCE, async (secret) => {
      this.#cas.set(keyOf(secret), (await source.certificatesIn(Secret, secret))?.chain);
    });
  }

  async #loadUses(source: ObjectSource): Promise<void> {
    const { namespace } = this.options;
    // A Gateway of any namespace may refer to a Secret of this one.
    const widely = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
      ((await source.table(kind)) ?? (await source.table(kind, namespace)))?.list() ?? [];
    const [ingresses, gateways, sets, bundles, secretSyncs] = await Promise.all([
      source.table(Ingress, namespace),
      widely(Gateway),
      widely(ListenerSet),
      widely(Bundle),
      widely(SecretSync),
    ]);

    const fronts = [...(ingresses?.list() ?? []).flatMap(ingressFronts), ...listenerFrontsOf(gateways, sets)];
    const failed = secretSyncs.flatMap(({ status }) => [
      ...(status?.conflicts ?? []),
      ...(status?.failures ?? []),
    ]);
    this.bundles = bundles;
    this.secretSyncs = secretSyncs;
    this.#fronts = groupBy(fronts, ({ secret }) => keyOf(secret));
    this.#failedCopies = groupBy(failed, ({ source: secret }) => secret);
  }
}

function lookUp<T>(table: Table<T> | undefined, ref: ObjectRef): T | "missing" | "unseen" {
  return table ? (table.get(ref) ?? "missing") : "unseen";
}
