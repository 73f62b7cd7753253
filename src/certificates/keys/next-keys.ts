import { annotations, labels } from "../../api/cert-manager/annotations.js";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import { generatedName } from "../../api/generated-name.js";
import { base64, Secret } from "../../api/kubernetes/core.js";
import {
  controllerOf,
  controllerReference,
  type KubeObject,
  keyOf,
  type ObjectRef,
} from "../../api/object.js";
import { deviceKeyData } from "../../authority/keys/device-key.js";
import { KeyDevices } from "../../authority/keys/devices.js";
import { encodePrivateKey, generateKey, keyMatches, memorySigner, type SigningKey } from "../../pki/index.js";
import type { Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Store } from "../../store/store.js";
import type { Clock } from "../../time/clock.js";
import { isBarred, keptKey } from "../decide/barred-key.js";
import type { Observed } from "../decide/observed.js";
import { isCloseToExpiry } from "../decide/renewal-time.js";
import { nextRevision, type ReadRequest } from "../request.js";
import type { StoredSecret } from "../secret/stored-secret.js";
import { type CertificateKey, deviceKeyName, isInDevice } from "./key-device.js";
import { KeyJobs, type PendingKey } from "./key-jobs.js";

/** A key that is held in memory, and the issuance that it is for. */
interface Held {
  readonly key: CertificateKey;
  readonly issuance: string;
  readonly since: Date;
}

/** The Secret that holds the key of a Certificate's next revision, when that is stored at all. */
export function nextKeySecretName(certificate: Certificate): string {
  return generatedName(certificate.metadata.name, [
    certificate.metadata.uid ?? "",
    nextRevision(certificate),
  ]);
}

/**
 * The keys of issuances under way. Each is held in memory, and is stored in a Secret of its own
 * only where losing it in a crash would cost something.
 */
export class NextKeys {
  readonly jobs: KeyJobs;

  readonly #store: Store;
  readonly #clock: Clock;
  readonly #secrets: Reader<Secret, StoredSecret>;
  readonly #devices: KeyDevices;
  readonly #storedFor: Index<KubeObject>;
  readonly #held = new Map<string, Held>();

  constructor(store: Store, clock: Clock, secrets: Reader<Secret, StoredSecret>, devices = new KeyDevices()) {
    this.#devices = devices;
    this.#store = store;
    this.#clock = clock;
    this.#secrets = secrets;
    this.jobs = new KeyJobs(clock);
    this.#storedFor = secrets.cache.index((secret) => {
      const owner =
        secret.metadata.labels?.[labels.nextPrivateKey] === "true" ? controllerOf(secret) : undefined;
      return owner ? [keyOf({ namespace: secret.metadata.namespace, name: owner.uid })] : [];
    });
  }

  /** The key for a new request: the same one for as long as the spec and the revision stay. */
  async obtain(seen: Observed, signal: AbortSignal): Promise<CertificateKey | PendingKey> {
    const { certificate, wanted, device } = seen;
    const issuance = JSON.stringify([
      nextKeySecretName(certificate),
      certificate.metadata.generation,
      device?.found?.name,
      device?.found?.loginData,
    ]);
    const held = this.#held.get(keyOf(certificate.metadata));
    if (held?.issuance === issuance && !isBarred(seen, held.key)) return held.key;

    // A request that timed out may have landed, so a key that was stored for it is not replaced lightly.
    const candidates = [keptKey(seen), await this.#read(certificate, nextKeySecretName(certificate))];
    const fits = (key?: CertificateKey): boolean =>
      key?.spec.algorithm === wanted.key.algorithm &&
      key.spec.size === wanted.key.size &&
      isInDevice(key) === Boolean(device) &&
      !isBarred(seen, key);
    // A reconcile that has outlived its term must not start a job in the next.
    signal.throwIfAborted();
    const key = candidates.find(fits) ?? (await this.#generate(seen));
    if ("pendingSince" in key) return key;

    this.jobs.drop(certificate.metadata);
    this.#held.set(keyOf(certificate.metadata), { key, issuance, since: this.#clock.now() });
    return key;
  }

  /** The key that a request was made with, wherever it is by now. */
  async find(
    certificate: Certificate,
    { csr, object }: ReadRequest,
    secret: StoredSecret | undefined,
  ): Promise<CertificateKey | undefined> {
    const matches = (key?: CertificateKey): boolean => Boolean(key && csr && keyMatches(key, csr));
    const atHand = [this.#held.get(keyOf(certificate.metadata))?.key, secret?.key].find(matches);
    const secretName = object.metadata.annotations?.[annotations.privateKeySecretName];
    return atHand ?? (secretName ? [await this.#read(certificate, secretName)].find(matches) : undefined);
  }

  /** What signs with a key. With one in a device, it rejects with a `DeviceError`. */
  signerOf(key: CertificateKey): SigningKey {
    return isInDevice(key) ? this.#devices.signer(key) : memorySigner(key);
  }

  /** When this process began a Certificate's present issuance, if it did. */
  heldSince(certificate: Certificate): Date | undefined {
    return this.#held.get(keyOf(certificate.metadata))?.since;
  }

  /** Makes sure that `key` is in the Secret of that name. */
  async store(certificate: Certificate, key: CertificateKey, name: string): Promise<void> {
    const ref = { namespace: certificate.metadata.namespace, name };
    const stored = await this.#read(certificate, name);
    if (stored && keyMatches(stored, key)) return;

    const outdated = this.#stored(certificate).find(({ metadata }) => metadata.name === name);
    if (outdated) await this.#store.delete(Secret, ref, { uid: outdated.metadata.uid });
    await this.#store.create(Secret, {
      metadata: {
        ...ref,
        labels: { [labels.nextPrivateKey]: "true", [labels.managed]: "true" },
        ownerReferences: [controllerReference(certificate)],
      },
      type: "Opaque",
      data: isInDevice(key) ? deviceKeyData(key) : { "tls.key": base64(encodePrivateKey(key, "PKCS8")) },
    });
  }

  /** Destroys a Certificate's next key, in memory and in the store. */
  async release(certificate: Certificate): Promise<void> {
    this.forget(certificate.metadata);
    for (const { metadata } of this.#stored(certificate))
      await this.#store.delete(Secret, metadata, { uid: metadata.uid });
  }

  /** Drops what is held for a Certificate. Its stored key goes with it, as its dependent. */
  forget(certificate: ObjectRef): void {
    this.#held.delete(keyOf(certificate));
    this.jobs.drop(certificate);
  }

  async #generate(seen: Observed): Promise<CertificateKey | PendingKey> {
    const {
      certificate,
      wanted: { key: spec },
    } = seen;
    const device = seen.device?.found;
    if (device) {
      const name = deviceKeyName(seen);
      return this.jobs.takeFrom(certificate.metadata, [device, name], () =>
        this.#devices.generate(device, name, spec),
      );
    }
    if (spec.algorithm !== "RSA") return await generateKey(spec);
    const priority = isCloseToExpiry(certificate, this.#clock.now()) ? "expiring" : "ordinary";
    return this.jobs.take(certificate.metadata, spec, priority);
  }

  #stored({ metadata: { namespace, uid = "" } }: Certificate): KubeObject[] {
    return this.#storedFor(keyOf({ namespace, name: uid }));
  }

  async #read({ metadata: { namespace } }: Certificate, name: string): Promise<CertificateKey | undefined> {
    return (
      this.#secrets.cache.get({ namespace, name }) && (await this.#secrets.read({ namespace, name }))?.key
    );
  }
}
