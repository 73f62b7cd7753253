import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import { type RequestOptions, type ServedFolder, serveFolder, service } from "../harness/haproxy.js";
import { listen } from "../harness/index.js";
import { hostsWith } from "./objects.js";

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
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...service("web", await startFileServer()),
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

  it("has no effect without proxy-buffering, and says so", async () => {
    expect((await timed("http://unbuffered.test/250")).seconds).toBeLessThan(10);
    expect(await proxy.warning("unbuffered", "MisplacedKey")).toContain("proxy-buffering");
  });
});
