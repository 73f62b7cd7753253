import pLimit from "p-limit";
import { type Dispatcher, request } from "undici";
import { z } from "zod";
import { jsonOf } from "../api/json.js";
import { Outbound } from "../network/outbound.js";
import { unlessAborted } from "../runtime/abort.js";
import { retryTime } from "../time/backoff.js";
import { type Clock, HOUR, later, SECOND } from "../time/clock.js";
import { AcmeError } from "./acme-error.js";
import { type AcmeAction, actionMethods, type RequestObserver } from "./actions.js";
import { AcmeProblem, Directory } from "./messages.js";

const TIMEOUT = 30 * SECOND;
const CLOSE_GRACE = 3 * SECOND;
const CONNECTIONS = 16;
const LARGEST_REPLY = 4 * 1024 * 1024;
const DIRECTORY_LIFETIME = HOUR;

/** Which server to speak to, and how to trust it. */
export interface ServerOptions {
  /** The directory's URL. */
  readonly server: string;
  /** PEM roots to trust in place of the system's. */
  readonly caBundle?: string;
  readonly skipTLSVerify?: boolean;
  readonly observe?: RequestObserver;
}

/** A successful answer. */
export interface AcmeReply {
  readonly url: string;
  readonly text: string;
  readonly nonce?: string;
  readonly location?: string;
  readonly retryAt?: Date;
  /** The targets of the `Link` headers with one relation. */
  links(relation: string): string[];
}

/** The body of a reply, checked against `schema`. The body itself is never quoted: the URL is a user's. */
export function bodyOf<T>(reply: AcmeReply, schema: z.ZodType<T>): T {
  const result = schema.safeParse(jsonOf(reply.text));
  if (result.success) return result.data;
  const faults = z.prettifyError(result.error).replace(/\s*[✖→]\s*/g, " ");
  throw new Error(`${reply.url} did not answer as an ACME server does:${faults}`);
}

/** HTTP to one ACME server: its directory, its nonces and its errors. */
export class AcmeConnection {
  readonly #server: string;
  readonly #clock: Clock;
  readonly #agent: Dispatcher;
  readonly #observe: RequestObserver | undefined;
  readonly #limit = pLimit(CONNECTIONS);
  readonly #nonces: string[] = [];
  #directory?: { readonly value: Promise<Directory>; readonly until: Date };

  constructor({ server, caBundle, skipTLSVerify, observe }: ServerOptions, clock: Clock) {
    const tls = { ca: caBundle, rejectUnauthorized: !skipTLSVerify };
    this.#server = server;
    this.#clock = clock;
    this.#observe = observe;
    this.#agent = new Outbound({
      tls,
      connections: CONNECTIONS,
      headersTimeout: TIMEOUT,
      bodyTimeout: TIMEOUT,
      maxResponseSize: LARGEST_REPLY,
    });
  }

  /** The server's directory, fetched at most once an hour. */
  directory(): Promise<Directory> {
    const now = this.#clock.now();
    if (!this.#directory || this.#directory.until < now) {
      const value = this.send("discover", this.#server).then((reply) => bodyOf(reply, Directory));
      this.#directory = { value, until: later(now, DIRECTORY_LIFETIME) };
      value.catch(() => {
        this.#directory = undefined;
      });
    }
    return this.#directory.value;
  }

  /**
   * Posts what `sign` makes of a nonce (RFC 8555 §6.5). Requests take turns before they take a nonce,
   * so each uses the one that came with an earlier answer, and a burst asks for few new ones.
   */
  post(action: AcmeAction, url: string, sign: (nonce: string) => Promise<object>): Promise<AcmeReply> {
    return this.#limit(async () => {
      const nonce = this.#nonces.pop() ?? (await this.#newNonce());
      return this.send(action, url, await sign(nonce));
    });
  }

  /** Makes one request. Anything but success is thrown, as an `AcmeError` if the server answered. */
  async send(action: AcmeAction, url: string, jws?: object): Promise<AcmeReply> {
    const { statusCode, headers, text } = await this.#exchange(action, url, jws);
    const header = (name: string): string | undefined => [headers[name]].flat()[0];

    const nonce = header("replay-nonce");
    if (nonce && jws) this.#nonces.push(nonce);

    const retryAt = retryTime(header("retry-after"), this.#clock.now());
    if (statusCode >= 300) {
      const { data } = AcmeProblem.safeParse(jsonOf(text));
      const problem = data?.type ? data : { detail: `${url} answered with HTTP ${statusCode}` };
      throw new AcmeError(statusCode, problem, retryAt);
    }

    const location = header("location");
    return {
      url,
      text,
      nonce,
      retryAt,
      location: location && new URL(location, url).href,
      links: (relation) => linkTargets([headers.link ?? []].flat().join(","), relation, url),
    };
  }

  /** Lets requests under way end, for a short while: the answer to a new order is worth having. */
  async close(): Promise<void> {
    await unlessAborted(AbortSignal.timeout(CLOSE_GRACE), this.#agent.close());
    await this.#agent.destroy();
  }

  async #newNonce(): Promise<string> {
    const { newNonce } = await this.directory();
    const { nonce } = await this.send("new_nonce", newNonce);
    if (!nonce) throw new Error(`${newNonce} gave no Replay-Nonce header`);
    return nonce;
  }

  async #exchange(action: AcmeAction, url: string, jws?: object) {
    const ended = this.#observe?.(action);
    try {
      const { statusCode, headers, body } = await request(url, {
        method: actionMethods[action],
        dispatcher: this.#agent,
        headers: { "user-agent": "certloom", ...(jws && { "content-type": "application/jose+json" }) },
        body: jws && JSON.stringify(jws),
        // Otherwise the connection is closed after each HEAD, and every new nonce costs a handshake.
        reset: false,
      });
      const text = await body.text();
      ended?.(statusCode);
      return { statusCode, headers, text };
    } catch (cause) {
      ended?.(undefined);
      const { message, code } = cause as NodeJS.ErrnoException;
      throw new Error(`Cannot reach ${new URL(url).origin}: ${message || code}`, { cause });
    }
  }
}

function linkTargets(header: string, relation: string, base: string): string[] {
  return [...header.matchAll(/<([^>]*)>[^<]*?;\s*rel="?([\w-]+)/g)]
    .filter(([, , rel]) => rel === relation)
    .map(([, target = ""]) => new URL(target, base).href);
}
