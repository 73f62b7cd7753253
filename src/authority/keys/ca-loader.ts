import type { Secret } from "../../api/kubernetes/core.js";
import { type Ca, readCa, type Unusable } from "./ca.js";
import { KeyDevices } from "./devices.js";

/** Turns Secrets into CAs. All who hold the same version of a Secret share one CA, and so one key. */
export class CaLoader {
  readonly #devices: KeyDevices;
  /** Weak, so that a key leaves memory when the last reader forgets its Secret. */
  readonly #loaded = new Map<string, WeakRef<Ca | Unusable>>();
  readonly #collected = new FinalizationRegistry<string>((version) => {
    if (!this.#loaded.get(version)?.deref()) this.#loaded.delete(version);
  });

  constructor(devices = new KeyDevices()) {
    this.#devices = devices;
  }

  /** The CA in a Secret. It is a bound function, so that it can be the digest of a reader. */
  readonly load = (secret: Secret): Ca | Unusable => {
    const version = `${secret.metadata.uid}@${secret.metadata.resourceVersion}`;
    const known = this.#loaded.get(version)?.deref();
    if (known) return known;

    const ca = readCa(secret, this.#devices);
    this.#loaded.set(version, new WeakRef(ca));
    this.#collected.register(ca, version);
    return ca;
  };
}
