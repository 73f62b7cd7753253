import type { KeyObject } from "node:crypto";
import type { Clock } from "../time/clock.js";
import { type AccountKey, accountKey, type ExternalAccount } from "./account-key.js";
import { AcmeError, isFinalRefusal } from "./acme-error.js";
import type { AcmeAction } from "./actions.js";
import { AcmeConnection, type AcmeReply, bodyOf, type ServerOptions } from "./connection.js";
import {
  Authorization,
  type Directory,
  type Identifier,
  OrderList,
  RenewalInfo,
  ServerAccount,
  ServerChallenge,
  ServerOrder,
} from "./messages.js";

const NONCE_ATTEMPTS = 12;
const ORDER_PAGES = 100;

/** A resource on the server, and the earliest time to look at it again. */
export type Fetched<T> = T & { readonly url: string; readonly retryAt?: Date };

/** What to order. */
export interface NewOrder {
  readonly identifiers: readonly Identifier[];
  readonly notAfter?: string;
  readonly profile?: string;
  /** The identifier of the certificate that this one renews (RFC 9773 §5). */
  readonly replaces?: string;
}

/** Who an account is. */
export interface AccountRegistration {
  readonly email?: string | readonly string[];
  /** Called only if the server does not know the key yet: such credentials often work once. */
  readonly externalAccount?: () => Promise<ExternalAccount>;
  /** The key that the account had so far. If the present key has no account yet, it takes that one over. */
  readonly previousKey?: KeyObject;
}

/** An ACME client (RFC 8555) for one account. It never sleeps: every wait is its caller's. */
export class AcmeClient {
  /** The account's URL: set by `register`, or by a caller that remembers it. */
  accountUrl?: string;
  readonly #connection: AcmeConnection;
  readonly #key: AccountKey;

  private constructor(connection: AcmeConnection, key: AccountKey) {
    this.#connection = connection;
    this.#key = key;
  }

  /** Makes a client, without calling the server. */
  static async open(server: ServerOptions, privateKey: KeyObject, clock: Clock): Promise<AcmeClient> {
    const key = await accountKey(privateKey);
    return new AcmeClient(new AcmeConnection(server, clock), key);
  }

  directory(): Promise<Directory> {
    return this.#connection.directory();
  }

  /** Finds or makes the key's account, brings its contact up to date, and resolves to its URL. */
  async register({ email, externalAccount, previousKey }: AccountRegistration): Promise<string> {
    const { newAccount } = await this.directory();
    const contact = [email || []].flat().map((address) => `mailto:${address}`);
    const create = async (): Promise<AcmeReply> => {
      const externalAccountBinding =
        externalAccount && (await this.#key.bind(await externalAccount(), newAccount));
      const payload = { termsOfServiceAgreed: true, contact: email && contact, externalAccountBinding };
      return this.#signed("register_account", newAccount, { jwk: this.#key.jwk }, payload);
    };

    const existing =
      (await this.#existingAccount(newAccount)) ?? (previousKey && (await this.#takeOver(previousKey)));
    const reply = existing ?? (await create());
    const account = bodyOf(reply, ServerAccount);
    if (!reply.location) throw new Error(`${newAccount} did not say where the account is`);
    if (account.status !== "valid") {
      throw new AcmeError(403, { type: "unauthorized", detail: `The account is ${account.status}` });
    }

    this.accountUrl = reply.location;
    if (existing && String(account.contact ?? []) !== String(contact)) {
      await this.#post("update_registration", reply.location, { contact });
    }
    return reply.location;
  }

  /** Places an order. A server that objects to `replaces` is asked again without it. */
  async newOrder(order: NewOrder): Promise<Fetched<ServerOrder>> {
    const { newOrder, renewalInfo } = await this.directory();
    const replaces = renewalInfo && order.replaces;
    try {
      const reply = await this.#post("authorize_order", newOrder, { ...order, replaces });
      if (!reply.location) throw new Error(`${newOrder} did not say where the order is`);
      return { ...bodyOf(reply, ServerOrder), url: reply.location, retryAt: reply.retryAt };
    } catch (error) {
      if (replaces && isFinalRefusal(error)) return this.newOrder({ ...order, replaces: undefined });
      throw error;
    }
  }

  /** The URLs of the account's orders; none if the server keeps no such list. */
  async orderUrls(): Promise<string[]> {
    const urls: string[] = [];
    let next = bodyOf(await this.#post("get_registration", this.#account()), ServerAccount).orders;
    for (let page = 0; next && page < ORDER_PAGES; page++) {
      const reply = await this.#post("get_order", next);
      urls.push(...bodyOf(reply, OrderList));
      next = reply.links("next")[0];
    }
    return urls;
  }

  async order(url: string): Promise<Fetched<ServerOrder>> {
    const reply = await this.#post("get_order", url);
    return { ...bodyOf(reply, ServerOrder), url, retryAt: reply.retryAt };
  }

  async authorization(url: string): Promise<Fetched<Authorization>> {
    const reply = await this.#post("get_authorization", url);
    return { ...bodyOf(reply, Authorization), url, retryAt: reply.retryAt };
  }

  /** What proves that this account holds `token` (RFC 8555 §8.1). */
  keyAuthorization(token: string): string {
    return `${token}.${this.#key.thumbprint}`;
  }

  /** Asks the server to validate a challenge. */
  async accept(url: string): Promise<Fetched<ServerChallenge>> {
    const reply = await this.#post("accept_challenge", url, {});
    return { ...bodyOf(reply, ServerChallenge), retryAt: reply.retryAt };
  }

  /** Hands in the DER of a certificate request. */
  async finalize(orderUrl: string, finalizeUrl: string, csr: Uint8Array): Promise<Fetched<ServerOrder>> {
    const reply = await this.#post("create_order_cert", finalizeUrl, {
      csr: Buffer.from(csr).toString("base64url"),
    });
    return { ...bodyOf(reply, ServerOrder), url: orderUrl, retryAt: reply.retryAt };
  }

  /** A PEM chain, and the URLs of other chains for the same certificate (RFC 8555 §7.4.2). */
  async chain(url: string): Promise<{ pem: string; alternates: string[] }> {
    const reply = await this.#post("fetch_cert", url);
    return { pem: reply.text, alternates: reply.links("alternate") };
  }

  /** When to renew a certificate, if the server gives such advice (RFC 9773 §4.1). */
  async renewalInfo(certificateId: string): Promise<Fetched<RenewalInfo> | undefined> {
    const { renewalInfo } = await this.directory();
    if (!renewalInfo) return undefined;
    const reply = await this.#connection.send(
      "get_renewal_info",
      `${renewalInfo.replace(/\/$/, "")}/${certificateId}`,
    );
    return { ...bodyOf(reply, RenewalInfo), url: reply.url, retryAt: reply.retryAt };
  }

  /** Revokes a certificate, given as DER (RFC 8555 §7.6). One that is revoked already is no error. */
  async revoke(der: Buffer, reason: number): Promise<void> {
    const { revokeCert } = await this.directory();
    if (!revokeCert) throw new AcmeError(404, { detail: "The server offers no revocation" });
    const certificate = der.toString("base64url");
    try {
      await this.#post("revoke_cert", revokeCert, { certificate, reason: reason || undefined });
    } catch (error) {
      const type = error instanceof AcmeError ? error.type : undefined;
      // Servers take only some reasons. A revocation without one is better than none.
      if (type === "badRevocationReason" && reason !== 0) return await this.revoke(der, 0);
      if (type !== "alreadyRevoked") throw error;
    }
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** Moves the account of another key to this one (RFC 8555 §7.3.5), and resolves to that account. */
  async #takeOver(previousKey: KeyObject): Promise<AcmeReply | undefined> {
    const { newAccount, keyChange } = await this.directory();
    const previous = new AcmeClient(this.#connection, await accountKey(previousKey));
    const account = (await previous.#existingAccount(newAccount))?.location;
    const refusal = (detail: string): Error =>
      new AcmeError(400, { type: "malformed", detail: `The key cannot be rolled over: ${detail}` });
    if (!account) throw refusal("the previous key has no account; remove that key to register a new one");
    if (!keyChange) throw refusal("the server does not offer it");

    const change = { account, oldKey: previous.#key.jwk };
    const signedByNewKey = await this.#key.sign({ jwk: this.#key.jwk, url: keyChange }, change);
    await previous.#signed("update_registration", keyChange, { kid: account }, signedByNewKey);
    return this.#existingAccount(newAccount);
  }

  async #existingAccount(newAccount: string): Promise<AcmeReply | undefined> {
    try {
      return await this.#signed(
        "get_registration",
        newAccount,
        { jwk: this.#key.jwk },
        { onlyReturnExisting: true },
      );
    } catch (error) {
      // Not every server says `accountDoesNotExist`. Any other refusal will be reported when we register.
      if (isFinalRefusal(error)) return undefined;
      throw error;
    }
  }

  #account(): string {
    if (!this.accountUrl) throw new Error("The ACME account is not registered yet");
    return this.accountUrl;
  }

  #post(action: AcmeAction, url: string, payload?: object): Promise<AcmeReply> {
    return this.#signed(action, url, { kid: this.#account() }, payload);
  }

  async #signed(action: AcmeAction, url: string, signer: object, payload?: object): Promise<AcmeReply> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#connection.post(action, url, (nonce) =>
          this.#key.sign({ ...signer, nonce, url }, payload),
        );
      } catch (error) {
        const staleNonce = error instanceof AcmeError && error.type === "badNonce";
        if (!staleNonce || attempt === NONCE_ATTEMPTS) throw error;
      }
    }
  }
}
