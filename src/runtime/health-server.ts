import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Registry } from "prom-client";
import { unlessAborted } from "./abort.js";
import { metricsText } from "./metrics.js";

/** Where to listen. With no host, on every address. */
export interface ListenAddress {
  readonly host?: string;
  readonly port: number;
}

/** Reads `HOST:PORT`, `[IPV6]:PORT` or `:PORT`. */
export function parseListenAddress(text: string): ListenAddress {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new Error(`"${text}" is not an address to listen on; write HOST:PORT, such as 127.0.0.1:9402`);
  }
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

/** Has `server` listen until `signal` aborts. It rejects if the address cannot be had. */
export async function serveUntil(server: Server, address: ListenAddress, signal: AbortSignal): Promise<void> {
  await once(server.listen(address), "listening");
  await unlessAborted(signal);
  server.close();
  server.closeAllConnections();
}

/** What the health server reports on. */
export interface ProcessHealth {
  readonly metrics: Registry;
  /** What keeps the program from being ready; empty once it is. */
  notReady(): string[];
  /** Why the program should be restarted, if it should. */
  readonly stalled?: string;
}

/** Serves `/metrics`, `/healthz` (also as `/livez`) and `/readyz` until `signal` aborts. */
export function serveHealth(
  health: ProcessHealth,
  address: ListenAddress,
  signal: AbortSignal,
): Promise<void> {
  function answer(path: string | undefined): [status: number, body: string | AsyncIterable<string>] {
    if (path === "/metrics") return [200, metricsText(health.metrics)];
    if (path === "/healthz" || path === "/livez")
      return health.stalled ? [503, `${health.stalled}\n`] : [200, "ok\n"];
    if (path !== "/readyz") return [404, "not found\n"];
    const causes = health.notReady();
    return causes.length === 0 ? [200, "ok\n"] : [503, `${causes.join("\n")}\n`];
  }

  const server = createServer((request, response) => {
    const [status, body] = answer(request.url?.split("?")[0]);
    response.writeHead(status, { "content-type": health.metrics.contentType });
    if (typeof body === "string") response.end(body);
    // An answer that breaks off fails the scrape, so Prometheus never takes a part for the whole.
    else pipeline(body, response).catch(() => response.destroy());
  });
  return serveUntil(server, address, signal);
}
