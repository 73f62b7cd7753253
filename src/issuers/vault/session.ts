import * as z from "zod";
import type { VaultIssuerSpec } from "../../api/cert-manager/issuer-vault.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { IssuerContext } from "../../issuer-sdk/index.js";
import { messageOf } from "../../runtime/log.js";
import { serviceAccountToken } from "../../store/service-account-token.js";
import { SECOND } from "../../time/clock.js";
import { VaultClient } from "./client.js";
import type { VaultCredentials, VaultLogin } from "./credentials.js";

/** A Vault token, and until when it is worth using. */
export interface VaultToken {
  readonly value: string;
  readonly goodUntil: number;
}

/** What a login needs. */
export type LoginContext = Pick<IssuerContext, "clock" | "signal" | "store" | "namespace">;

/** How Vault turns down an AppRole's login. */
export const WRONG_SECRET_ID = /invalid (role or )?secret id/i;

const loginAnswer = z.object({ auth: z.object({ client_token: z.string(), lease_duration: z.number() }) });

/** The share of a token's life for which it is used. */
const USABLE_SHARE = 0.8;

/** One issuer's connections to Vault and its login, for as long as its spec and Secrets stay the same. */
export class VaultSession {
  readonly client: VaultClient;

  readonly #issuer: ObjectRef;
  readonly #vault: VaultIssuerSpec;
  readonly #login: VaultLogin;
  readonly #loginClient: VaultClient;
  #token: VaultToken | undefined;
  #loggingIn: Promise<VaultToken> | undefined;

  constructor(issuer: ObjectRef, vault: VaultIssuerSpec, { tls, login }: VaultCredentials) {
    this.client = new VaultClient(vault, tls);
    this.#issuer = issuer;
    this.#vault = vault;
    this.#login = login;
    const loginTls = login.method === "post" && login.tls;
    this.#loginClient = loginTls ? new VaultClient(vault, { ...tls, ...loginTls }) : this.client;
  }

  /** The token in hand, or else a new one. Callers who come during a login share it. */
  async token(context: LoginContext): Promise<VaultToken> {
    if (this.#token && context.clock.now().getTime() < this.#token.goodUntil) return this.#token;
    this.#loggingIn ??= this.#logIn(context).finally(() => {
      this.#loggingIn = undefined;
    });
    this.#token = await this.#loggingIn;
    return this.#token;
  }

  /** Gives up a token that Vault has turned down. */
  discard(token: VaultToken): void {
    if (this.#token === token) this.#token = undefined;
  }

  async #logIn(context: LoginContext): Promise<VaultToken> {
    const login = this.#login;
    if (login.method === "token") return { value: login.token, goodUntil: Number.POSITIVE_INFINITY };

    const started = context.clock.now().getTime();
    const body = await this.#loginBody(login, context);
    const call = { path: `${login.mount}/login`, body, signal: context.signal };
    const { auth } = await this.#loginClient.post(call, loginAnswer);
    const life = auth.lease_duration > 0 ? auth.lease_duration * SECOND : Number.POSITIVE_INFINITY;
    return { value: auth.client_token, goodUntil: started + life * USABLE_SHARE };
  }

  async #loginBody(login: Exclude<VaultLogin, { method: "token" }>, context: LoginContext): Promise<object> {
    if (login.method === "post") return login.body;
    if (login.method === "serviceAccount") {
      // The first audience names the issuer, so that a Vault role can be bound to it alone.
      const audiences = [`vault://${keyOf(this.#issuer)}`, this.#vault.server];
      return { role: login.role, jwt: await accountToken("kubernetes", login.account, audiences, context) };
    }

    const account = login.aws.serviceAccountRef;
    const token = account && (await accountToken("aws", account, ["sts.amazonaws.com"], context));
    const { awsLoginBody } = await import("./aws-login.js");
    return awsLoginBody(login.aws, token, context);
  }
}

/** A service account's token, for the audiences that the login method needs and those that the issuer adds. */
async function accountToken(
  method: string,
  { name, audiences = [] }: { name: string; audiences?: readonly string[] },
  needed: readonly string[],
  { store, namespace, signal }: LoginContext,
): Promise<string> {
  const field = `spec.vault.auth.${method}.serviceAccountRef`;
  try {
    return await serviceAccountToken(
      store,
      { namespace, name },
      [...new Set([...needed, ...audiences])],
      signal,
    );
  } catch (error) {
    throw new Error(`${field}: no token for service account ${namespace}/${name}: ${messageOf(error)}`);
  }
}
