import { createServer, type Server } from "node:http";
import manifest from "../../../package.json" with { type: "json" };
import type { ProcessHealth } from "../../runtime/health-server.js";

/** The paths of `--healthz-addr`, and what is behind them. */
export interface IngressHealth extends ProcessHealth {
  readonly healthPath: string;
  readonly readyPath: string;
  /** What a POST to `/stop` does, if that is allowed. */
  readonly stop?: () => void;
}

/** A server for the paths that haproxy-ingress has on its health port. */
export function ingressHealthServer(health: IngressHealth): Server {
  const routes = new Map<string, () => Promise<[status: number, body: string]>>([
    ["GET /metrics", async () => [200, await health.metrics.metrics()]],
    [
      "GET /build",
      async () => [200, `${JSON.stringify({ name: manifest.name, release: manifest.version })}\n`],
    ],
    [`GET ${health.healthPath}`, async () => [200, "ok\n"]],
    [
      `GET ${health.readyPath}`,
      async () => {
        const causes = health.notReady();
        return causes.length > 0 ? [503, `${causes.join("\n")}\n`] : [200, "ok\n"];
      },
    ],
  ]);
  if (health.stop) {
    routes.set("POST /stop", async () => {
      setImmediate(() => health.stop?.());
      return [200, "stopping\n"];
    });
  }

  return createServer(async ({ method, url = "" }, response) => {
    const route = routes.get(`${method === "HEAD" ? "GET" : method} ${url.split("?")[0]}`);
    const [status, body] = route ? await route() : [404, "not found\n"];
    response.writeHead(status, { "content-type": health.metrics.contentType }).end(body);
  });
}
