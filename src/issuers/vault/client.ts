import { type Dispatcher, request } from "undici";
import * as z from "zod";
import type { VaultIssuerSpec } from "../../api/cert-manager/issuer-vault.js";
import { jsonOf } from "../../api/json.js";
import { Outbound } from "../../network/outbound.js";
import { messageOf } from "../../runtime/log.js";

/** How Vault is recognised, and how we are. All but `servername` are PEM. */
export interface Tls {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly servername?: string;
}

/** One call to Vault. */
export interface VaultCall {
  /** From the server's root, such as `v1/pki/sign/web`. */
  readonly path: string;
  readonly body?: object;
  readonly token?: string;
  readonly signal: AbortSignal;
}

/** Vault refused, with `status`, or could not be reached. */
export class VaultError extends Error {
  override readonly name = "VaultError";
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

const LARGEST_ANSWER = 1024 * 1024;

/** Nothing else of an answer is shown, since a tenant may have aimed its issuer at any server. */
const refusal = z.object({ errors: z.array(z.string()) });

const UNHEALTHY: Readonly<Record<number, string>> = { 501: "it is not initialised", 503: "it is sealed" };
/** Active, standby, disaster recovery secondary and performance standby. */
const HEALTHY = [200, 429, 472, 473];

/** Speaks to one Vault over kept-alive connections. It takes nothing from `VAULT_*` variables. */
export class VaultClient {
  readonly #server: URL;
  readonly #namespace: string | undefined;
  readonly #agent: Dispatcher;

  constructor({ server, namespace }: VaultIssuerSpec, tls: Tls) {
    this.#server = new URL(server);
    this.#namespace = namespace || undefined;
    this.#agent = new Outbound({ tls, maxResponseSize: LARGEST_ANSWER });
  }

  /** Resolves if Vault is initialised and unsealed. */
  async requireHealth(signal: AbortSignal): Promise<void> {
    // Only the root namespace has this endpoint.
    const { status } = await this.#send({ path: "v1/sys/health", signal }, undefined);
    if (HEALTHY.includes(status)) return;
    const cause = UNHEALTHY[status] ?? `its health check answers with status ${status}`;
    throw new VaultError(`Vault at ${this.#server.origin} cannot be used: ${cause}`, status);
  }

  /** Posts, and gives the answer if it has the shape of `schema`. */
  async post<T>(call: VaultCall, schema: z.ZodType<T>): Promise<T> {
    const { status, json } = await this.#send(call, this.#namespace);
    const path = this.#urlOf(call.path).pathname;
    if (status !== 200) {
      const errors = refusal.safeParse(json).data?.errors.join("; ").replace(/\s+/g, " ").trim();
      throw new VaultError(
        `Vault answered ${path} with status ${status}${errors ? `: ${errors}` : ""}`,
        status,
      );
    }
    const answer = schema.safeParse(json);
    if (!answer.success) throw new VaultError(`Vault's answer to ${path} lacks the expected fields`, status);
    return answer.data;
  }

  #urlOf(path: string): URL {
    const url = new URL(this.#server.origin);
    const base = this.#server.pathname.split("/");
    url.pathname = [...base, ...path.split("/").map(encodeURIComponent)].filter(Boolean).join("/");
    return url;
  }

  async #send(call: VaultCall, namespace: string | undefined): Promise<{ status: number; json: unknown }> {
    const send = (url: URL): Promise<Dispatcher.ResponseData> =>
      request(url, {
        dispatcher: this.#agent,
        signal: call.signal,
        method: call.body ? "POST" : "GET",
        body: call.body && JSON.stringify(call.body),
        headers: { "x-vault-request": "true", "x-vault-token": call.token, "x-vault-namespace": namespace },
      });

    try {
      const url = this.#urlOf(call.path);
      let response = await send(url);
      // A standby that does not forward requests names the active node.
      const { location } = response.headers;
      if (response.statusCode === 307 && typeof location === "string") {
        await response.body.dump();
        const active = new URL(location, url);
        if (active.protocol !== "https:" && url.protocol === "https:") {
          throw new Error("it redirects to an address without TLS");
        }
        response = await send(active);
      }
      const text = await response.body.text();
      return { status: response.statusCode, json: jsonOf(text) };
    } catch (error) {
      // Node's error for a host with several addresses has a code and no message.
      const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
      throw new VaultError(`Vault at ${this.#server.origin} cannot be reached: ${cause}`);
    }
  }
}
