import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, request } from "node:https";
import type { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Cluster } from "./cluster.js";
import { listen } from "./network.js";

/** A request that reached the proxy. */
export interface Seen {
  method: string;
  /** With its query. */
  path: string;
  isWatch: boolean;
  headers: IncomingMessage["headers"];
  time: number;
}

/**
 * What happens to a request: `reset` breaks the connection before the API server sees it,
 * `lose-answer` after it has acted, and `hang` never answers. An object is the answer to give.
 * A function runs first, and the request then goes on as usual.
 */
export type Fault =
  | "reset"
  | "lose-answer"
  | "hang"
  | { status: number; headers?: Record<string, string>; body?: string }
  | (() => unknown);

interface Rule {
  matches: (request: Seen) => boolean;
  fault: Fault;
  times: number;
}

/** Stands between a client and the API server, and makes trouble on demand. It passes tokens on, not client certificates. */
export class FaultProxy {
  readonly requests: Seen[] = [];
  /** How many connections clients have made. */
  connections = 0;
  /** While set, every new request has its connection broken. */
  down = false;
  /** Changes the bodies of requests, as a mutating webhook would. */
  rewrite?: (request: Seen, body: string) => string;
  server!: string;
  /** The administrator's kubeconfig, by way of the proxy. */
  kubeconfig!: string;

  readonly #cluster: Cluster;
  readonly #sockets = new Set<Socket>();
  readonly #frozen = new WeakSet<Socket>();
  #rules: Rule[] = [];

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async start(): Promise<this> {
    const { cert, key } = this.#cluster.serving;
    const server = createServer({ cert, key, keepAliveTimeout: 0 }, (incoming, response) => {
      this.#handle(incoming, response).catch(() => incoming.socket.destroy());
    });
    server.on("secureConnection", (socket) => {
      this.connections += 1;
      this.#sockets.add(socket);
      socket.once("close", () => this.#sockets.delete(socket));
    });
    this.server = `https://127.0.0.1:${await listen(server)}`;
    this.kubeconfig = this.#cluster.writeKubeconfig({ cluster: { server: this.server } });
    return this;
  }

  /** Has `fault` befall the next `times` requests that match. */
  inject(matches: (request: Seen) => boolean, fault: Fault, times = 1): void {
    this.#rules.push({ matches, fault, times });
  }

  /** Ends all trouble to come. */
  heal(): void {
    this.#rules = [];
    this.down = false;
  }

  /** Breaks every open connection. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Every open connection stays open and carries nothing more, as when a NAT forgets it. New ones work. */
  freeze(): void {
    for (const socket of this.#sockets) this.#frozen.add(socket);
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "GET", url: path = "/", headers, socket } = incoming;
    const seen = { method, path, headers, isWatch: path.includes("watch=true"), time: Date.now() };
    this.requests.push(seen);
    const sent = await buffer(incoming);
    const body = this.rewrite ? Buffer.from(this.rewrite(seen, sent.toString())) : sent;

    const fault = this.down ? "reset" : this.#faultFor(seen);
    if (fault === "hang" || this.#frozen.has(socket)) return;
    if (fault === "reset") return void socket.destroy();
    if (typeof fault === "object")
      return void response.writeHead(fault.status, fault.headers).end(fault.body);
    if (typeof fault === "function") await fault();

    const { server, ca } = this.#cluster;
    const upstream = request(server + path, {
      method,
      headers: { ...headers, "content-length": body.length },
      ca: ca.cert,
    });
    response.once("close", () => upstream.destroy());
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      upstream.on("response", resolve).on("error", reject).end(body);
    });
    if (fault === "lose-answer") return void socket.destroy();

    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    for await (const chunk of answer) {
      if (!this.#frozen.has(socket)) response.write(chunk);
    }
    if (!this.#frozen.has(socket)) response.end();
  }

  #faultFor(seen: Seen): Fault | undefined {
    const rule = this.#rules.find(({ matches, times }) => times > 0 && matches(seen));
    if (rule) rule.times -= 1;
    return rule?.fault;
  }
}

/** Starts a fault proxy in front of a cluster's API server. */
export function startFaultProxy(cluster: Cluster): Promise<FaultProxy> {
  return new FaultProxy(cluster).start();
}
