import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { TlsMaterial } from "../../network/tls-context.js";
import { type Clock, MINUTE } from "../../time/clock.js";
import { runExecPlugin } from "./exec-plugin.js";
import { type ClusterAccess, inlineOrFile, type UserEntry } from "./kubeconfig.js";

/** What a request carries to say who sends it. */
export interface Credentials {
  readonly headers: OutgoingHttpHeaders;
  readonly tls: TlsMaterial;
  /** When to get them anew, in milliseconds since the epoch. */
  readonly expires: number;
}

/** Tokens, certificates and CAs in files rotate, so they are read again after this long. */
const FILE_LIFETIME = MINUTE;

/** The credentials of one kubeconfig user or ServiceAccount, kept for as long as they hold. */
export class Login {
  readonly #access: ClusterAccess;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  #current?: Credentials;
  #pending?: Promise<Credentials>;
  #provider?: Promise<() => Promise<string | undefined>>;

  constructor(access: ClusterAccess, clock: Clock, signal: AbortSignal) {
    this.#access = access;
    this.#clock = clock;
    this.#signal = signal;
  }

  /** Credentials that have not expired. Callers that come together share one run of a plugin. */
  async credentials(): Promise<Credentials> {
    if (this.#current && this.#clock.now().getTime() < this.#current.expires) return this.#current;
    this.#pending ??= this.#obtain().finally(() => {
      this.#pending = undefined;
    });
    this.#current = await this.#pending;
    return this.#current;
  }

  /** Drops credentials that the server has refused. */
  forget(refused: Credentials): void {
    if (this.#current === refused) this.#current = undefined;
  }

  async #obtain(): Promise<Credentials> {
    const { cluster, user } = this.#access;
    const tls = {
      ca: inlineOrFile(cluster["certificate-authority-data"], cluster["certificate-authority"]),
      cert: inlineOrFile(user["client-certificate-data"], user["client-certificate"]),
      key: inlineOrFile(user["client-key-data"], user["client-key"]),
    };
    const authorization = writtenAuthorization(user) ?? (await this.#providerAuthorization());

    if (!user.exec || authorization || tls.cert) {
      const expires = this.#clock.now().getTime() + FILE_LIFETIME;
      return { headers: headersOf(user, authorization), tls, expires };
    }

    const answer = await runExecPlugin(user.exec, cluster, this.#signal);
    return {
      headers: headersOf(user, answer.token && `Bearer ${answer.token}`),
      tls: { ca: tls.ca, cert: answer.clientCertificateData, key: answer.clientKeyData },
      expires: Date.parse(answer.expirationTimestamp ?? "") || Number.POSITIVE_INFINITY,
    };
  }

  async #providerAuthorization(): Promise<string | undefined> {
    const provider = this.#access.user["auth-provider"];
    if (!provider) return undefined;
    this.#provider ??= loadAuthProvider(provider);
    const authorization = await (await this.#provider)();
    if (authorization) return authorization;
    throw new Error(
      `the auth-provider "${provider.name}" gave no token; log in again, or use an exec plugin`,
    );
  }
}

function writtenAuthorization({ tokenFile, token, username, password = "" }: UserEntry): string | undefined {
  const bearer = tokenFile ? readFileSync(tokenFile, "utf8") : token;
  if (bearer) return `Bearer ${String(bearer).trim()}`;
  return username ? `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}` : undefined;
}

/** The official client knows the `oidc`, `gcp` and `azure` providers. It takes 60 MiB, so only they load it. */
async function loadAuthProvider(authProvider: object): Promise<() => Promise<string | undefined>> {
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "cluster", server: "https://unused.invalid", skipTLSVerify: false },
    { name: "user", authProvider },
  );
  return async () => {
    const options: { headers: Record<string, string> } = { headers: {} };
    await config.applyToHTTPSOptions(options);
    return options.headers.Authorization;
  };
}

function headersOf(user: UserEntry, authorization: string | undefined): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (authorization) headers.authorization = authorization;
  if (user.as) headers["impersonate-user"] = user.as;
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"]?.length) headers["impersonate-group"] = user["as-groups"];
  for (const [name, values] of Object.entries(user["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(name)}`] = values;
  }
  return headers;
}
