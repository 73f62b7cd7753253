import { retiredRootsOf, signingSecretUser } from "../../api/certloom/signing-secret.js";
import { Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { type PublishedTrust, publishedTrustOf } from "../../authority/trust/published-trust.js";
import { changeBy, type TrustChange, underChange } from "../../authority/trust/trust-change.js";
import { isSelfSigned } from "../../pki/index.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { StoreError } from "../../store/store-error.js";
import type { Roots } from "./roots.js";

/** What staged issuers add to the roots in a CA's Secret, and what they take away. */
export class RotatingRoots {
  readonly #secrets: Cache<KubeObject>;
  readonly #signingSecretsOf: Index<KubeObject>;

  constructor(runtime: Runtime) {
    this.#secrets = runtime.cache<KubeObject>(Secret, { metadataOnly: true });
    this.#signingSecretsOf = this.#secrets.index((secret) => {
      const user = signingSecretUser(secret);
      return user ? [keyOf(user.caSecret)] : [];
    });
  }

  /** For those who trust a Secret's roots. `cas` is its `ca.crt`. */
  ofAnchors(ref: ObjectRef, cas: Roots): TrustChange {
    const retired = retiredRootsOf(this.#secrets.get(ref));
    return underChange(changeBy(this.#published(ref)), retired && { add: cas, retired });
  }

  /** For those who trust a Secret's `tls.crt`, which is `chain`. */
  ofChain(ref: ObjectRef, chain: Roots): TrustChange {
    const published = this.#published(ref);
    const { add, retired } = changeBy(published, ([signer]) => signer);
    const hasRoot = published.length > 0 && chain.some(isSelfSigned);
    return { add: hasRoot ? [...add, ...changeBy(published).add] : add, retired };
  }

  #published(ref: ObjectRef): PublishedTrust[] {
    return this.#signingSecretsOf(keyOf(ref)).map((secret) => {
      const published = publishedTrustOf(secret);
      if (published) return published;
      // This state lasts only a moment, so it is reported like a conflict, and the caller tries again.
      const message = `Secret ${keyOf(secret.metadata)} does not say yet which CAs to trust; the ca-rotation controller must run`;
      throw new StoreError("Conflict", message);
    });
  }
}
