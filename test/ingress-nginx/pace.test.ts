import { spawnSync } from "node:child_process";
import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, it } from "vitest";
import { type RequestOptions, type ServedFolder, serveFolder, service } from "../harness/haproxy.js";
import { listen, tempFile } from "../harness/index.js";
import { hostsWith, nginxIngress, startObedient } from "./objects.js";

let proxy: ServedFolder;

const KILOBYTE = 1024;
const slowed = { "limit-rate": "100", "proxy-buffering": "on", "proxy-read-timeout": "1" };

/** It answers `/N` with N kilobytes, in chunks if the query says `chunked`. */
async function startFileServer() {
  const server = createServer(({ url = "" }, response) => {
    const body = "x".repeat(Number.parseInt(url.slice(1), 10) * KILOBYTE);
    if (url.endsWith("close")) response.setHeader("connection", "close");
    if (url.endsWith("chunked")) response.write("");
    response.end(body);
  });
  return { host: "127.0.0.1", port: await listen(server) };
}

async function timed(address: string, options?: RequestOptions) {
  const start = performance.now();
  const answer = await proxy.get(address, options);
  return { ...answer, seconds: (performance.now() - start) / 1000 };
}

beforeAll(async () => {
  const refusing = createServer((_, response) => response.writeHead(429).end());
  const patient = await startObedient("patient");
  const upgrading = createServer().on("upgrade", (_, socket) => {
    socket.on("error", () => {});
    socket.write("HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
    socket.end("x".repeat(250 * KILOBYTE));
  });
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...service("web", await startFileServer()),
        ...service("busy", [{ host: "127.0.0.1", port: await listen(refusing) }, patient]),
        ...service("upgrading", { host: "127.0.0.1", port: await listen(upgrading) }),
        nginxIngress("upgrading", { "upgrading.test": "upgrading" }, { ...slowed, "limit-rate": "1" }),
        nginxIngress("busy", { "busy.test": "busy" }, { "proxy-next-upstream": "error http_429" }),
        ...hostsWith({
          slowed,
          relayed: { ...slowed, "default-backend": "web", "custom-http-errors": "504" },
          later: { ...slowed, "limit-rate-after": "5000" },
          unbuffered: { "limit-rate": "1" },
        }),
      ],
    },
    { flags: ["--ingress-nginx"] },
  );
  await proxy.answers("http://slowed.test/1", 200);
});

describe.concurrent("limit-rate", () => {
  it.each([
    ["http://slowed.test/250", 250],
    ["https://slowed.test/250?chunked", 250],
    ["http://slowed.test/250?close", 250],
    ["http://relayed.test/250", 250],
    ["http://later.test/5250", 5250],
  ])("sends a second's worth of %s at once, and the rest at the rate", async (address, kilobytes) => {
    const { body, seconds } = await timed(address);
    expect(body.length).toBe(kilobytes * KILOBYTE);
    expect(seconds).toBeGreaterThan(1.4);
    expect(seconds).toBeLessThan(10);
  });

  it("does not slow an upgraded connection", async () => {
    const socket = connect(proxy.httpPort, "127.0.0.1");
    socket.write("GET / HTTP/1.1\r\nhost: upgrading.test\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
    const [, data = ""] = (await text(socket)).split("\r\n\r\n");
    expect(data.length).toBe(250 * KILOBYTE);
  });

  it("has no effect without proxy-buffering, and says so", async () => {
    expect((await timed("http://unbuffered.test/250")).seconds).toBeLessThan(10);
    expect(await proxy.warning("unbuffered", "MisplacedKey")).toContain("proxy-buffering");
  });
});

it("tries the next endpoint after a 429, or says that this HAProxy cannot", async () => {
  const canRetry = !spawnSync("haproxy", [
    "-c",
    "-f",
    tempFile("backend a\n retry-on 429\n"),
  ]).stderr.includes("'429'");
  const statuses = new Set<number>();
  for (let turn = 0; turn < 4; turn++) statuses.add((await proxy.get("http://busy.test/")).status);
  expect([...statuses].sort()).toEqual(canRetry ? [200] : [200, 429]);
  if (!canRetry) expect(await proxy.warning("busy", "RefusedByProxy")).toContain("after the status 429");
});
