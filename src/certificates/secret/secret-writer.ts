import type { Certificate } from "../../api/cert-manager/certificate.js";
import { Secret } from "../../api/kubernetes/core.js";
import { controllerOf, controllerReference } from "../../api/object.js";
import type { Reader } from "../../runtime/reader.js";
import type { Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import type { Cause } from "../decide/cause.js";
import { keystoresFor } from "./keystores.js";
import {
  FIELD_OWNER,
  holdsContent,
  PAIR_KEYS,
  type SecretContent,
  secretContent,
  staleKeys,
} from "./secret-content.js";
import type { KeyPair } from "./stored-secret.js";

/**
 * The result of a write: the Secret and what it still lacks, or why the store refused. `intact` is false if
 * something, such as an admission webhook, changed what we wrote.
 */
export type Written =
  | { readonly secret: Secret; readonly intact: boolean; readonly problem?: Cause }
  | { readonly secret?: undefined; readonly problem: Cause };

/** Writes the Secrets of Certificates. A key and its certificate always go in one write. */
export class SecretWriter {
  readonly #store: Store;
  readonly #passwords: Reader<Secret, Secret>;
  readonly #ownSecrets: boolean;

  /** With `ownSecrets`, a Secret is deleted with its Certificate. */
  constructor(store: Store, passwords: Reader<Secret, Secret>, ownSecrets: boolean) {
    this.#store = store;
    this.#passwords = passwords;
    this.#ownSecrets = ownSecrets;
  }

  /** Stores a new key pair. */
  replace(certificate: Certificate, pair: KeyPair, stored: Secret | undefined): Promise<Written> {
    return this.#write(certificate, pair, secretContent(certificate, pair), stored);
  }

  /** Updates everything but the key pair to match the spec: metadata, additional formats and keystores. */
  update(certificate: Certificate, pair: KeyPair, stored: Secret): Promise<Written> {
    return this.#write(certificate, pair, secretContent(certificate, pair, stored), stored);
  }

  async #write(
    certificate: Certificate,
    pair: KeyPair,
    pem: SecretContent,
    stored: Secret | undefined,
  ): Promise<Written> {
    const { namespace } = certificate.metadata;
    const readPassword = (name: string): Promise<Secret | undefined> =>
      this.#passwords.read({ namespace, name });
    const { data, problem } = await keystoresFor(
      certificate.spec.keystores ?? {},
      pair,
      stored,
      readPassword,
    );
    const content = { ...pem, data: { ...pem.data, ...data } };

    const controller = stored && controllerOf(stored);
    const isOwned = controller?.uid === certificate.metadata.uid;
    const own = this.#ownSecrets && (isOwned || !controller);
    if (stored && holdsContent(stored, content) && isOwned === own)
      return { secret: stored, intact: true, problem };

    try {
      const secret = await this.#apply(certificate, content, stored, own);
      return { secret, intact: PAIR_KEYS.every((key) => secret.data?.[key] === pem.data[key]), problem };
    } catch (error) {
      if (!failedWith(error, "Invalid", "Forbidden")) throw error;
      const message = `Secret ${certificate.spec.secretName} cannot be written: ${error.message}`;
      return { problem: { reason: "SecretRefused", message } };
    }
  }

  async #apply(
    certificate: Certificate,
    content: SecretContent,
    stored: Secret | undefined,
    own: boolean,
  ): Promise<Secret> {
    const ref = { namespace: certificate.metadata.namespace, name: certificate.spec.secretName };
    const metadata = {
      labels: content.labels,
      annotations: content.annotations,
      resourceVersion: stored?.metadata.resourceVersion,
      ownerReferences: own ? [controllerReference(certificate)] : undefined,
    };
    // A Secret's type cannot change, so one that somebody made beforehand keeps its own.
    const type = stored?.type ?? "kubernetes.io/tls";
    const secret = await this.#store.apply(
      Secret,
      ref,
      { metadata, type, data: content.data },
      { fieldOwner: FIELD_OWNER },
    );

    // Server-side apply does not remove a field that another writer also owns, such as a tool that restored the
    // Secret.
    const leftOver = stored
      ? staleKeys(stored, content, "data").filter((key) => secret.data?.[key] !== undefined)
      : [];
    if (leftOver.length === 0) return secret;
    return await this.#store.patch(Secret, ref, {
      data: Object.fromEntries(leftOver.map((key) => [key, null])),
    });
  }
}
