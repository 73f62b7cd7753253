import type { KeyObject } from "node:crypto";
import { base64, Secret, secretText } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { encodePrivateKey, generateKey, keySpec, parsePrivateKey } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import type { Store } from "../../store/store.js";
import type { Demand } from "./tracking.js";

/** An account at an ACME server. */
export interface Account {
  /** Resolves to the PEM chain for a signing request. An error may have a `retryAt` that the server asked for. */
  obtain(order: {
    readonly request: string;
    readonly preferredChain?: string;
    readonly signal: AbortSignal;
    whileAnswering(answers: ReadonlyMap<string, string>, work: () => Promise<void>): Promise<void>;
  }): Promise<string>;
  close(): Promise<void>;
}

/** Finds or makes the account of a key. */
export type OpenAccount = (account: Demand["account"] & { readonly key: KeyObject }) => Promise<Account>;

/** The account in use. Its key is in a Secret, as haproxy-ingress keeps it. */
export class Accounts {
  #current: { readonly identity: string; readonly account: Promise<Account> } | undefined;

  constructor(
    private readonly store: Store,
    private readonly keyRef: ObjectRef,
    private readonly open: OpenAccount,
  ) {}

  /** The account for these settings, registered when they change. */
  async get(settings: Demand["account"]): Promise<Account> {
    const identity = JSON.stringify(settings);
    if (this.#current?.identity !== identity) {
      this.close();
      this.#current = { identity, account: this.#key().then((key) => this.open({ ...settings, key })) };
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

  async #key(): Promise<KeyObject> {
    const secret = await this.store.get(Secret, this.keyRef);
    if (!secret) {
      const key = await generateKey(keySpec({}));
      await this.store.create(Secret, {
        metadata: this.keyRef,
        data: { "tls.key": base64(encodePrivateKey(key, "PKCS1")) },
      });
      return key.object;
    }
    try {
      return parsePrivateKey(secretText(secret, "tls.key") ?? "").object;
    } catch (cause) {
      throw new Error(
        `The Secret ${keyOf(this.keyRef)} must hold the account's key as tls.key: ${messageOf(cause)}`,
        { cause },
      );
    }
  }
}
