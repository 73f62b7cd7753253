import type { IncomingMessage } from "node:http";
import { Agent, createServer, request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { onCleanup } from "./cleanup.js";
import type { Manifest } from "./manifests.js";
import { listen } from "./network.js";
import type { Pebble } from "./pebble.js";

/** A request to the ACME server, with the payload of its JWS opened. */
export interface AcmeRequest {
  path: string;
  payload?: Manifest;
  time: number;
  /** What it was answered with, once it has been. */
  status?: number;
}

export interface AcmeAnswer {
  status: number;
  headers?: Record<string, string | string[] | undefined>;
  body: string;
}

/** Answers a request, with or without Pebble's help. `"drop"` ends the connection with no answer. */
export type Interceptor = (
  request: AcmeRequest,
  forward: () => Promise<AcmeAnswer>,
) => AcmeAnswer | "drop" | Promise<AcmeAnswer | "drop">;

/** A problem document (RFC 8555 §6.7). */
export function problem(status: number, type: string, detail: string, headers = {}): AcmeAnswer {
  const body = JSON.stringify({ type: `urn:ietf:params:acme:error:${type}`, detail, status });
  return { status, headers: { "content-type": "application/problem+json", ...headers }, body };
}

/** Stands in front of Pebble. It adds renewal information (RFC 9773) and profiles, and faults on request. */
export class AcmeProxy {
  /** The directory's URL. Any path that ends in `/dir` is one too. */
  server = "";
  readonly requests: AcmeRequest[] = [];
  /** The suggested window of each certificate by its identifier. Any other is asked to renew in a year. */
  readonly windows = new Map<string, { start: Date; end: Date }>();
  /** The seconds of `Retry-After` on renewal information. */
  renewalRetryAfter = 21_600;
  intercept: Interceptor = (_, forward) => forward();

  readonly #pebble: Pebble;
  readonly #agent: Agent;
  readonly #replaced = new Set<string>();

  constructor(pebble: Pebble) {
    this.#pebble = pebble;
    this.#agent = new Agent({ ca: pebble.tls.cert, keepAlive: true });
    onCleanup(() => this.#agent.destroy());
  }

  /** The payloads of the orders that were taken. */
  orders(): Manifest[] {
    return this.requests.flatMap(({ path, status, payload }) =>
      path === "/order-plz" && status === 201 && payload ? [payload] : [],
    );
  }

  async start(): Promise<this> {
    const { cert, key } = this.#pebble.tls;
    const server = createServer({ cert, key }, async (incoming, response) => {
      try {
        const body = await text(incoming);
        const payload = body && Buffer.from(JSON.parse(body).payload, "base64url").toString();
        const request: AcmeRequest = { path: incoming.url ?? "", time: Date.now() };
        if (payload) request.payload = JSON.parse(payload);
        this.requests.push(request);

        const answer = await this.intercept(request, async () => {
          const forwarded = await this.#answer(request, incoming, body);
          request.status = forwarded.status;
          return forwarded;
        });
        if (answer === "drop") return void response.destroy();
        const {
          "content-length": _length,
          "transfer-encoding": _encoding,
          ...headers
        } = answer.headers ?? {};
        request.status ??= answer.status;
        response.writeHead(answer.status, headers).end(answer.body);
      } catch {
        response.destroy();
      }
    });
    this.server = `https://127.0.0.1:${await listen(server)}/dir`;
    return this;
  }

  async #answer(
    { path, payload }: AcmeRequest,
    incoming: IncomingMessage,
    body: string,
  ): Promise<AcmeAnswer> {
    if (path.startsWith("/renewal-info/")) return this.#renewalInfo(path.slice("/renewal-info/".length));
    if (path.endsWith("/dir")) {
      const answer = await this.#forward("/dir", incoming, body);
      const directory = JSON.parse(answer.body);
      directory.renewalInfo = new URL("/renewal-info", this.server).href;
      directory.meta.profiles = { classic: "The usual", shortlived: "Six days" };
      return { ...answer, body: JSON.stringify(directory) };
    }

    if (this.#replaced.has(payload?.replaces)) return problem(409, "alreadyReplaced", "already replaced");
    const answer = await this.#forward(path, incoming, body);
    if (payload?.replaces && answer.status === 201) this.#replaced.add(payload.replaces);
    return answer;
  }

  #renewalInfo(id: string): AcmeAnswer {
    if (!/^[\w-]+\.[\w-]+$/.test(id)) return problem(400, "malformed", "not a certificate identifier");
    const inDays = (days: number) => new Date(Date.now() + days * 86_400_000);
    const suggestedWindow = this.windows.get(id) ?? { start: inDays(365), end: inDays(367) };
    return {
      status: 200,
      headers: { "content-type": "application/json", "retry-after": String(this.renewalRetryAfter) },
      body: JSON.stringify({ suggestedWindow, explanationURL: "https://ca.example.test/why" }),
    };
  }

  /** Pebble builds its URLs from the Host header, so they lead back here. */
  async #forward(path: string, { method, headers }: IncomingMessage, body: string): Promise<AcmeAnswer> {
    const target = { host: "127.0.0.1", port: this.#pebble.port, path, method, headers, agent: this.#agent };
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      httpsRequest(target, resolve).on("error", reject).end(body);
    });
    return { status: answer.statusCode ?? 502, headers: answer.headers, body: await text(answer) };
  }
}

/** Starts a proxy that is trusted with Pebble's own `caBundle`. */
export function startAcmeProxy(pebble: Pebble): Promise<AcmeProxy> {
  return new AcmeProxy(pebble).start();
}
