import { annotations } from "../../api/cert-manager/annotations.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { type Injection, injectionAnnotations } from "../../api/trust/links.js";
import type { Cache } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { parseRoots, type Roots } from "./roots.js";
import { SourceError } from "./source-error.js";
import type { StoredRoots } from "./stored-roots.js";

/** What the injection annotations may draw on. */
export interface InjectedRootsOptions {
  /** Whether `inject-ca-from` works. */
  readonly certificates: boolean;
  /** The PEM by which this process trusts the API server. */
  readonly apiServerCa?: string;
}

/** What a `caBundle` field must hold, and the fingerprints of what it must not keep. */
export interface Injected {
  readonly roots: Roots;
  readonly retired: readonly string[];
}

/** The roots that the injection annotations ask for. */
export class InjectedRoots {
  readonly secrets: Cache<KubeObject>;
  readonly certificates: Cache<Certificate> | undefined;

  readonly #stored: StoredRoots;
  readonly #apiServerCa: string | undefined;

  constructor(runtime: Runtime, stored: StoredRoots, options: InjectedRootsOptions) {
    this.secrets = stored.cache("secret");
    this.certificates = options.certificates ? runtime.cache(Certificate) : undefined;
    this.#stored = stored;
    this.#apiServerCa = options.apiServerCa;
  }

  /** The Secret whose roots change with this one. */
  sourceOf(secret: KubeObject): KubeObject {
    return this.#stored.sourceOf(secret);
  }

  /** At least one root, or a `SourceError`. */
  async of(injection: Injection): Promise<Injected> {
    switch (injection.from) {
      case "certificate":
        return await this.#ofCertificate(injection.ref);
      case "secret":
        return await this.#ofSecret(injection.ref);
      case "apiServer":
        if (this.#apiServerCa)
          return { roots: parseRoots(this.#apiServerCa, "the API server's CA"), retired: [] };
        throw new SourceError("SourceRefused", "the API server's CA is unknown: no kubeconfig names one");
      case "malformed":
        throw new SourceError("SourceRefused", `${injection.annotation} must be NAMESPACE/NAME`);
    }
  }

  async #ofCertificate(ref: ObjectRef): Promise<Injected> {
    if (!this.certificates) {
      const message = `${injectionAnnotations.certificate} is off: --enable-certificates-data-source=false`;
      throw new SourceError("SourceRefused", message);
    }
    const name = this.certificates.get(ref)?.spec?.secretName;
    if (!name) throw new SourceError("SourceNotFound", `Certificate ${keyOf(ref)} does not exist`);

    const secretRef = { namespace: ref.namespace, name };
    const secret = this.secrets.get(secretRef);
    if (secret && secret.metadata.annotations?.[annotations.certificateName] !== ref.name) {
      throw new SourceError(
        "SourceNotFound",
        `Secret ${keyOf(secretRef)} was not issued for Certificate ${ref.name}`,
      );
    }
    return await this.#caOf(secretRef);
  }

  async #ofSecret(ref: ObjectRef): Promise<Injected> {
    const secret = this.secrets.get(ref);
    if (secret && secret.metadata.annotations?.[annotations.allowDirectInjection] !== "true") {
      const message = `Secret ${keyOf(ref)} must be annotated ${annotations.allowDirectInjection}: "true"`;
      throw new SourceError("SourceRefused", message);
    }
    return await this.#caOf(ref);
  }

  async #caOf(ref: ObjectRef): Promise<Injected> {
    return {
      roots: await this.#stored.atKey("secret", ref, "ca.crt"),
      retired: await this.#stored.retiredFrom(ref),
    };
  }
}
