import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ObjectRef } from "../../api/object.js";
import { type ListenAddress, serveUntil } from "../../runtime/health-server.js";
import { messageOf } from "../../runtime/log.js";
import { type Explanation, NoSubjectError } from "../explain/explain.js";
import { assets } from "./assets.js";
import type { Board } from "./board.js";

/** What the page is served from. */
export interface Dashboard {
  readonly board: Board;
  explain(certificate: Required<ObjectRef>): Promise<Explanation>;
  onListening(url: string): void;
}

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

const CHAIN_PATH = /^\/chain\/([a-z0-9][-a-z0-9]*)\/([a-z0-9][-.a-z0-9]*)$/;

/** A page that has stopped reading is cut off at this backlog. It starts afresh when it reconnects. */
const LARGEST_BACKLOG = 64 * 1024 * 1024;

/** Whether the host of a URL can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[::1\]|127(\.\d{1,3}){3})$/i.test(host);
}

/** Serves the page until `signal` aborts. */
export async function serveDashboard(
  address: ListenAddress,
  signal: AbortSignal,
  dashboard: Dashboard,
): Promise<void> {
  const server = createServer((request, response) => {
    answer(dashboard, request, response).catch((error: unknown) =>
      send(response, error instanceof NoSubjectError ? 404 : 502, messageOf(error)),
    );
  });
  server.once("listening", () => {
    const { address: host, family, port } = server.address() as AddressInfo;
    dashboard.onListening(`http://${family === "IPv6" ? `[${host}]` : host}:${port}/`);
  });
  await serveUntil(server, address, signal).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}; choose another address with --listen`);
  });
}

async function answer(
  dashboard: Dashboard,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  // Another site can point its own name at 127.0.0.1, and would then read this page as its own.
  // Any port will do, since a tunnel may change it.
  if (!isLoopback((request.headers.host ?? "").replace(/:\d+$/, ""))) {
    return send(response, 403, "This page answers only to localhost.");
  }
  if (request.method !== "GET" && request.method !== "HEAD") {
    return send(response.setHeader("allow", "GET, HEAD"), 405, "This page is read-only.");
  }

  const [path = ""] = (request.url ?? "").split("?");
  const asset = assets.get(path);
  if (asset) return send(response, 200, asset.text, asset.type);
  if (path === "/updates") return stream(dashboard.board, response);

  const [, namespace, name] = CHAIN_PATH.exec(path) ?? [];
  if (!namespace || !name) return send(response, 404, "There is no such page.");
  send(response, 200, JSON.stringify(await dashboard.explain({ namespace, name })), "application/json");
}

function send(response: ServerResponse, status: number, body: string, type = "text/plain"): void {
  response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
}

function stream(board: Board, response: ServerResponse): void {
  response.writeHead(200, { ...HEADERS, "content-type": "text/event-stream" }).write("retry: 1000\n\n");
  const stop = board.follow((update) => {
    if (response.writableLength > LARGEST_BACKLOG) response.destroy();
    else response.write(`data: ${JSON.stringify(update)}\n\n`);
  });
  response.once("close", stop);
}
