import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { type ListenAddress, serveUntil } from "../../runtime/health-server.js";
import { messageOf } from "../../runtime/log.js";
import { NoSubjectError } from "../explain/explain.js";
import { assets } from "./assets.js";
import { type FollowOptions, followStore } from "./follow.js";
import { RowLog, type Update } from "./row-log.js";
import type { StoreWatch } from "./store-watch.js";
import { certificateViews, views } from "./views.js";

/** What the page is served from. */
interface Dashboard {
  readonly rowLog: RowLog;
  /** The latest watch that has loaded. */
  watch(): StoreWatch;
}

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

const CERTIFICATE_PATH = /^\/([a-z]+)\/([a-z0-9][-a-z0-9]*)\/([a-z0-9][-.a-z0-9]*)$/;

/** Whether the host of a URL can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[::1\]|127(\.\d{1,3}){3})$/i.test(host);
}

/** What to show, and where. */
export interface DashboardOptions extends Omit<FollowOptions, "onWatch"> {
  readonly address: ListenAddress;
  onListening(url: string): void;
}

/** Loads what the user may see, and then serves the page until `signal` aborts. */
export async function serveDashboard(
  { address, onListening, ...options }: DashboardOptions,
  signal: AbortSignal,
): Promise<void> {
  const rowLog = new RowLog();
  const failing = new AbortController();
  const stop = AbortSignal.any([signal, failing.signal]);
  let latest: StoreWatch;
  let serving: Promise<void> | undefined;
  const onWatch = (watch: StoreWatch): void => {
    latest = watch;
    serving ??= listen({ rowLog, watch: () => latest }, { address, onListening }, stop).catch(
      (error: unknown) => failing.abort(error),
    );
  };

  await followStore(rowLog, { ...options, onWatch }, stop);
  await serving;
  failing.signal.throwIfAborted();
}

async function listen(
  dashboard: Dashboard,
  { address, onListening }: Pick<DashboardOptions, "address" | "onListening">,
  signal: AbortSignal,
): Promise<void> {
  const server = createServer((request, response) => {
    answer(dashboard, request, response).catch((error: unknown) =>
      send(response, error instanceof NoSubjectError ? 404 : 502, messageOf(error)),
    );
  });
  server.once("listening", () => {
    const { address: host, family, port } = server.address() as AddressInfo;
    onListening(`http://${family === "IPv6" ? `[${host}]` : host}:${port}/`);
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

  const [path = "", query] = (request.url ?? "").split("?");
  const asset = assets.get(path);
  if (asset) return send(response, 200, asset.text, asset.type);
  if (path === "/updates") {
    const cursor = new URLSearchParams(query).get("after") ?? request.headers["last-event-id"];
    return sendUpdate(response, dashboard.rowLog.since(cursor?.toString()));
  }

  const [, part = "", namespace = "", name = ""] = CERTIFICATE_PATH.exec(path) ?? [];
  const watch = dashboard.watch();
  const shown = await (views.get(path.slice(1))?.(watch) ??
    certificateViews.get(part)?.(watch, { namespace, name }));
  if (shown) send(response, 200, JSON.stringify(shown), "application/json");
  else send(response, 404, "There is no such page.");
}

function send(response: ServerResponse, status: number, body: string, type = "text/plain"): void {
  response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
}

/** One server-sent event, and then the end, so that no page holds a connection. An EventSource asks again by itself. */
function sendUpdate(response: ServerResponse, update: Update): void {
  send(
    response,
    200,
    `retry: 1000\nid: ${update.cursor}\ndata: ${JSON.stringify(update)}\n\n`,
    "text/event-stream",
  );
}
