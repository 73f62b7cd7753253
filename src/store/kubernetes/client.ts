import type { ClientRequest, IncomingMessage } from "node:http";
import { TLSSocket } from "node:tls";
import { type Backoff, backoffDelay, retryTime } from "../../time/backoff.js";
import { type Clock, MINUTE, SECOND, sleep } from "../../time/clock.js";
import { failedWith, StoreError } from "../store-error.js";
import type { ConnectionPool } from "./connection-pool.js";
import { parseJson, readText } from "./json-stream.js";
import type { Credentials, Login } from "./login.js";
import { ApiRefusal, statusIn, withoutSecretData } from "./refusal.js";

/** One call to the API server. */
export interface ApiRequest {
  /** The call in words, to open an error's message: `patch Secret shop/tls`. */
  readonly what: string;
  readonly method: "GET" | "POST" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body?: object;
  readonly contentType?: string;
  readonly accept?: string;
  /** Whether the body or the object behind the path is a Secret. */
  readonly confidential?: boolean;
  /** Asked at the last moment before each attempt is sent. */
  readonly maySend?: () => boolean;
  /** The longest silence to bear, in milliseconds, if not the client's own. */
  readonly patience?: number;
  readonly signal?: AbortSignal;
}

/** What a client stands on. */
export interface ClientParts {
  readonly pool: ConnectionPool;
  readonly login: Login;
  readonly clock: Clock;
  /** The longest silence to bear, in milliseconds. */
  readonly patience: number;
  /** Aborts when the store closes. */
  readonly closed: AbortSignal;
}

const BUSY_BACKOFF: Backoff = { first: SECOND / 4, longest: 5 * SECOND };
const MOST_ATTEMPTS = 10;
const LONGEST_RETRY_AFTER = MINUTE;

/** A kept-alive connection turned out to have been closed by the other end. */
class StaleConnection extends Error {}

/**
 * Sends requests, and retries them where that is safe. No attempt is made after the caller has been told of a
 * failure.
 */
export class ApiClient {
  readonly #parts: ClientParts;

  constructor(parts: ClientParts) {
    this.#parts = parts;
  }

  /** The parsed answer. */
  json<T>(request: ApiRequest): Promise<T> {
    return this.stream(request, async (body) => parseJson<T>(await readText(body)));
  }

  /** Hands a successful answer to `read` while it is still arriving. */
  async stream<T>(request: ApiRequest, read: (body: IncomingMessage) => Promise<T>): Promise<T> {
    let response: IncomingMessage | undefined;
    try {
      response = await this.#succeed(request);
      return await read(response);
    } catch (error) {
      response?.destroy();
      if (error instanceof StoreError) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      throw new StoreError("Unavailable", `${request.what}: ${message || code}`);
    }
  }

  async #succeed(request: ApiRequest): Promise<IncomingMessage> {
    const { login, clock, pool } = this.#parts;
    let loggedInAgain = false;
    let mayHaveLanded = false;

    for (let attempt = 1; ; attempt += 1) {
      const credentials = await login.credentials();
      const response = await this.#send(request, credentials).catch((error: unknown) => {
        if (error instanceof StaleConnection && attempt < MOST_ATTEMPTS) return undefined;
        throw error;
      });
      if (!response) {
        mayHaveLanded = request.method !== "GET";
        pool.dropIdle();
        continue;
      }

      const code = response.statusCode ?? 500;
      if (code < 300) return response;
      const refusal = refusalOf(request, code, await readText(response));

      if (code === 401 && !loggedInAgain) {
        loggedInAgain = true;
        login.forget(credentials);
        continue;
      }

      const wait = retryDelay(response, attempt, clock.now());
      if (wait !== undefined && wait <= LONGEST_RETRY_AFTER && attempt < MOST_ATTEMPTS) {
        await sleep(clock, wait, AbortSignal.any(this.#signalsOf(request)));
        continue;
      }

      // The conflicting object may have been created by our own earlier attempt, whose answer was lost.
      if (mayHaveLanded && failedWith(refusal, "AlreadyExists", "Conflict")) {
        throw new Error("the connection broke, and the write may or may not have landed");
      }
      throw refusal;
    }
  }

  #send(request: ApiRequest, credentials: Credentials): Promise<IncomingMessage> {
    const { pool } = this.#parts;
    const { method, path, maySend, patience = this.#parts.patience } = request;
    const signals = this.#signalsOf(request);
    if (signals.some(({ aborted }) => aborted)) return Promise.reject(new Error("called off"));

    const body = request.body && encodeBody(request.body);
    const headers = {
      ...credentials.headers,
      "user-agent": "certloom",
      accept: request.accept ?? "application/json",
      ...(body && {
        "content-type": request.contentType ?? "application/json",
        "content-length": Buffer.byteLength(body),
      }),
    };

    return new Promise((resolve, reject) => {
      const outgoing = pool.open(method, path, headers, credentials.tls);
      let incoming: IncomingMessage | undefined;

      const fail = (reason: string): void => {
        const error = new Error(reason);
        (incoming ?? outgoing).destroy(error);
        reject(error);
      };
      const callOff = (): void => fail("called off");
      const watchdog = setTimeout(() => {
        fail(`the API server has been silent for ${patience / SECOND}s`);
        pool.dropIdle();
      }, patience);
      const heard = (): void => void watchdog.refresh();

      for (const signal of signals) signal.addEventListener("abort", callOff);
      outgoing.once("close", () => {
        clearTimeout(watchdog);
        incoming?.off("readable", heard);
        for (const signal of signals) signal.removeEventListener("abort", callOff);
      });
      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        const stale = outgoing.reusedSocket && (error.code === "ECONNRESET" || error.code === "EPIPE");
        reject(stale ? new StaleConnection(error.message) : error);
      });
      outgoing.once("response", (response) => {
        incoming = response.on("readable", heard);
        resolve(response);
      });

      whenConnected(outgoing, () => {
        if (maySend?.() === false) fail("not sent, since this process is not the leader");
        else outgoing.end(body);
      });
    });
  }

  #signalsOf({ signal }: ApiRequest): AbortSignal[] {
    return signal ? [this.#parts.closed, signal] : [this.#parts.closed];
  }
}

/** The server reads an apply as YAML, which refuses or folds some characters that JSON leaves bare. */
function encodeBody(body: object): string {
  return JSON.stringify(body).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Runs `action` once what is written to `request` would leave at once. */
function whenConnected(request: ClientRequest, action: () => void): void {
  request.once("socket", (socket) => {
    if (request.reusedSocket) action();
    else if (socket instanceof TLSSocket && !socket.getFinished()) socket.once("secureConnect", action);
    else if (socket.connecting) socket.once("connect", action);
    else action();
  });
}

function refusalOf({ what, confidential, body }: ApiRequest, code: number, answer: string): ApiRefusal {
  const status = statusIn(code, answer);
  if (confidential && status.message) status.message = withoutSecretData(status.message, body);
  return new ApiRefusal(what, status);
}

/** How long to wait, if the server turned the request away unread (RFC 9110, section 10.2.3). */
function retryDelay(
  { statusCode, headers }: IncomingMessage,
  attempt: number,
  now: Date,
): number | undefined {
  const retryAfter = headers["retry-after"];
  if (statusCode !== 429 && !(statusCode === 503 && retryAfter)) return undefined;

  const asked = (retryTime(retryAfter, now) ?? now).getTime() - now.getTime();
  return asked > 0 ? asked : backoffDelay(BUSY_BACKOFF, attempt);
}
