import type { KeyObject } from "node:crypto";
import { createAccountSecret } from "../../acme/account-secret.js";
import type { DirectAccount } from "../../acme/direct-account.js";
import { Secret, secretText } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { parsePrivateKey } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import type { Store } from "../../store/store.js";
import type { Clock } from "../../time/clock.js";
import type { WantedSecret } from "./tracking.js";

/** The account in use. Its key is in a Secret, as haproxy-ingress keeps it. */
export class CurrentAccount {
  #current: { readonly identity: string; readonly account: Promise<DirectAccount> } | undefined;
  readonly #store: Store;
  readonly #keyRef: ObjectRef;
  readonly #clock: Clock;

  constructor(store: Store, keyRef: ObjectRef, clock: Clock) {
    this.#store = store;
    this.#keyRef = keyRef;
    this.#clock = clock;
  }

  /** The account for these settings, registered when they change. */
  async get(settings: WantedSecret["account"]): Promise<DirectAccount> {
    const identity = JSON.stringify(settings);
    if (this.#current?.identity !== identity) {
      this.close();
      this.#current = { identity, account: this.#open(settings) };
    }
    const current = this.#current;
    try {
      return await current.account;
    } catch (error) {
      if (this.#current === current) this.#current = undefined;
      throw error;
    }
  }

  /** Ends the account's requests. The next `get` reads the key again. */
  close(): void {
    this.#current?.account.then((account) => account.close()).catch(() => undefined);
    this.#current = undefined;
  }

  async #open(settings: WantedSecret["account"]): Promise<DirectAccount> {
    const { DirectAccount } = await import("../../acme/direct-account.js");
    return DirectAccount.open({ ...settings, key: await this.#key() }, this.#clock);
  }

  async #key(): Promise<KeyObject> {
    const store = this.#store;
    const keyRef = this.#keyRef;
    const secret = (await store.get(Secret, keyRef)) ?? (await createAccountSecret(store, keyRef, "tls.key"));
    try {
      return parsePrivateKey(secretText(secret, "tls.key") ?? "").object;
    } catch (cause) {
      throw new Error(
        `The Secret ${keyOf(this.#keyRef)} must hold the account's key as tls.key: ${messageOf(cause)}`,
        { cause },
      );
    }
  }
}
