import { once } from "node:events";
import type { IncomingMessage, Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { CHALLENGE_PATH, createTokenServer } from "../../../acme/http01.js";
import type { Challenge } from "../../../api/acme/challenge.js";
import { unlessAborted } from "../../../runtime/abort.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { ListenAddress } from "../../../runtime/health-server.js";
import { type Logger, messageOf } from "../../../runtime/log.js";
import { canonicalName } from "../dns/nameserver.js";

/** The port of cert-manager's solver pods, which NetworkPolicies may allow already. */
export const SOLVER_PORT = 8089;

/** Where the CA looks for a challenge's answer. */
export function challengePath({ spec }: Challenge): string {
  return CHALLENGE_PATH + spec.token;
}

/** A challenge's name or address, as a URL holds it. */
export function challengeHost({ spec }: Challenge): string {
  return isIPv6(spec.dnsName) ? `[${spec.dnsName}]` : spec.dnsName;
}

/** Where to answer. */
export interface TokenServerOptions {
  /** Listen here from the start. Without it, the server starts with the first challenge. */
  readonly listen?: ListenAddress;
  /** Without `listen`: the only address to listen on. */
  readonly host?: string;
}

/** Answers the CA from the cache of Challenges, so it works on every replica. */
export class TokenServer {
  readonly #challenges: Cache<Challenge>;
  readonly #atPath: Index<Challenge>;
  readonly #options: TokenServerOptions;
  readonly #log: Logger;
  readonly #server: Server;
  #listening: Promise<number> | undefined;

  constructor(challenges: Cache<Challenge>, options: TokenServerOptions, log: Logger) {
    this.#challenges = challenges;
    this.#atPath = challenges.index((each) => (each.spec.type === "HTTP-01" ? [challengePath(each)] : []));
    this.#options = options;
    this.#log = log;
    this.#server = createTokenServer(async (request) => this.#answer(request));
  }

  /** Starts to listen if need be, and resolves to the port. */
  port(): Promise<number> {
    this.#listening ??= this.#listen().catch((cause) => {
      this.#listening = undefined;
      throw new Error(`Cannot answer HTTP-01 challenges: ${messageOf(cause)}; see --acme-http01-listen`);
    });
    return this.#listening;
  }

  /** Serves until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    if (this.#options.listen) await this.port();
    const startFor = (challenge: Challenge | undefined): void => {
      if (challenge?.spec.type === "HTTP-01") this.port().catch((err) => this.#log.error({ err }));
    };
    const unsubscribe = this.#challenges.subscribe((_, after) => startFor(after));
    for (const challenge of this.#challenges.list()) startFor(challenge);

    await unlessAborted(signal);
    unsubscribe();
    // Work still in hand must not open the port again.
    const opening = this.#listening;
    this.#listening = opening ?? Promise.resolve(SOLVER_PORT);
    await opening?.catch(() => undefined);
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #listen(): Promise<number> {
    const { listen, host } = this.#options;
    const bind = (address: ListenAddress) => once(this.#server.listen(address), "listening");
    // Routes carry the port, so any will do when the usual one is taken.
    await (listen ? bind(listen) : bind({ host, port: SOLVER_PORT }).catch(() => bind({ host, port: 0 })));

    const { address, port } = this.#server.address() as AddressInfo;
    this.#log.info({ address, port }, "answering HTTP-01 challenges");
    return port;
  }

  #answer({ url = "", headers }: IncomingMessage): string | undefined {
    // A cloud load balancer sends nothing to a backend that fails its health check.
    if (url === "/" || url === "/healthz") return "ok\n";
    const host = hostnameOf(headers.host ?? "");
    const challenge = this.#atPath(url).find((each) => hostnameOf(challengeHost(each)) === host);
    return challenge?.spec.key;
  }
}

/** A `Host` header without its port, with one spelling for each name and address. */
function hostnameOf(host: string): string {
  const url = `http://${isIPv6(host) ? `[${host}]` : host}`;
  return URL.canParse(url) ? canonicalName(new URL(url).hostname) : host;
}
