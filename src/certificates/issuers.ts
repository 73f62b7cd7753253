import { builtInIssuerOf, type Certificate } from "../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../api/cert-manager/issuer.js";
import { traitsOf } from "../api/cert-manager/issuer-traits.js";
import { caSecretOf } from "../api/certloom/rotation.js";
import { conditionOf } from "../api/condition.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import type { Cache, Index } from "../runtime/cache.js";
import type { Runtime } from "../runtime/runtime.js";
import type { IssuerState } from "./decide/observed.js";
import { IssuerCas } from "./issuer-ca.js";

/** An Issuer or a ClusterIssuer. */
export type BuiltInIssuer = Issuer | ClusterIssuer;

/** The built-in issuers, as Certificates see them. */
export class Issuers {
  /** Issuers, and ClusterIssuers unless we are confined to one namespace. */
  readonly caches: readonly Cache<BuiltInIssuer>[];

  readonly #clusterResourceNamespace: string;
  readonly #cas: IssuerCas;
  readonly #bySecret: readonly Index<BuiltInIssuer>[];

  constructor(runtime: Runtime, clusterResourceNamespace: string) {
    this.#clusterResourceNamespace = clusterResourceNamespace;
    this.caches = (runtime.namespace ? [Issuer] : [Issuer, ClusterIssuer]).map((kind) =>
      runtime.cache<BuiltInIssuer>(kind),
    );
    this.#cas = new IssuerCas(runtime);
    this.#bySecret = this.caches.map((cache) =>
      cache.index((issuer) => {
        const secret = caSecretOf(issuer, clusterResourceNamespace);
        return secret ? [keyOf(secret)] : [];
      }),
    );
  }

  /** The CA issuers that sign with the key in a Secret. */
  signingWith(secret: ObjectRef): BuiltInIssuer[] {
    return this.#bySecret.flatMap((index) => index(keyOf(secret)));
  }

  async stateFor(certificate: Certificate): Promise<IssuerState> {
    const ref = builtInIssuerOf(certificate);
    if (!ref) return {};
    const issuer = this.caches[ref.namespace ? 0 : 1]?.get(ref);
    if (!issuer) return { obstacle: { reason: "IssuerNotFound", message: this.#notFound(ref) } };

    const caSecret = caSecretOf(issuer, this.#clusterResourceNamespace);
    const known: IssuerState = {
      ...traitsOf(issuer),
      ...(caSecret && (await this.#cas.stateOf(issuer, caSecret))),
      caSecret,
    };

    const { generation = 0 } = issuer.metadata;
    const ready = conditionOf(issuer, "Ready");
    const isCurrent = ready && (ready.observedGeneration ?? generation) >= generation;
    if (isCurrent && ready.status === "True")
      return { ...known, readySince: new Date(ready.lastTransitionTime ?? 0) };

    const why = isCurrent ? ready.message || ready.reason : "it has not been checked yet";
    return {
      ...known,
      obstacle: { reason: "IssuerNotReady", message: `${issuer.kind} ${ref.name} is not Ready: ${why}` },
    };
  }

  #notFound({ namespace, name }: ObjectRef): string {
    const what = namespace
      ? `Issuer ${name} does not exist in namespace ${namespace}`
      : `ClusterIssuer ${name} does not exist`;
    const isClusterIssuer = namespace && this.caches[1]?.get({ name });
    const cure = isClusterIssuer
      ? "a ClusterIssuer of that name does, so set spec.issuerRef.kind to ClusterIssuer"
      : "create it, or correct spec.issuerRef";
    return `${what}; ${cure}`;
  }
}
