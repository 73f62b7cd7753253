import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import { type ServedFolder, serveFolder, service } from "../harness/haproxy.js";
import { listen, tempFile } from "../harness/index.js";
import { hostsWith } from "./objects.js";

let proxy: ServedFolder;
let files: Record<"small" | "large", string>;

/** More than the sockets' buffers hold. */
const LARGE = 16 * 2 ** 20;
const DELAY = 3000;

/**
 * It answers with the body's length. At `/deaf` it reads late, at `/mute` it answers late, and at `/broken` it
 * hangs up. At `/curt` it answers 404 and hangs up at once.
 */
async function startEndpoint() {
  const server = createServer(async (request, response) => {
    const { url, headers, socket } = request;
    // A connection that has carried a large body has larger buffers.
    response.setHeader("connection", "close");
    if (headers["x-code"]) return response.writeHead(Number(headers["x-code"])).end("page");
    if (url === "/deaf") await pause(DELAY);
    let length = 0;
    request.on("data", (chunk: Buffer) => {
      length += chunk.length;
    });
    request.on("end", () => {
      if (url === "/broken") socket.destroy();
      else if (url === "/curt") socket.end(`HTTP/1.1 404 No\r\n\r\n${"x".repeat(1200)}end`);
      else setTimeout(() => response.end(String(length)), url === "/mute" ? DELAY : 0);
    });
  });
  server.on("upgrade", (_, socket) => {
    socket.on("error", () => {}).resume();
    socket.write("HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
  });
  return { host: "127.0.0.1", port: await listen(server) };
}

async function curl(address: string, flags: readonly string[]): Promise<string> {
  const target = ["--connect-to", `::127.0.0.1:${proxy.httpsPort}`, `https://${address}`];
  const options = ["-sk", "--noproxy", "*", "-w", " %{http_code}", ...flags];
  // curl fails if the answer cuts its upload short, and still prints the status.
  const run = promisify(execFile)("curl", [...options, ...target]);
  return (await run.catch((error: { stdout: string }) => error)).stdout;
}

beforeAll(async () => {
  files = { small: tempFile("text"), large: tempFile("x".repeat(LARGE)) };
  const common = { "proxy-body-size": "100m", "proxy-next-upstream": "off" };
  const longSend = { ...common, "proxy-read-timeout": "1", "proxy-send-timeout": "60" };
  const longRead = { ...common, "proxy-read-timeout": "60", "proxy-send-timeout": "1" };
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...service("web", await startEndpoint()),
        ...hostsWith({
          "long-send": longSend,
          "long-read": longRead,
          retrying: { ...longRead, "proxy-next-upstream": "error" },
          "paged-404": { ...longRead, "default-backend": "web", "custom-http-errors": "404" },
          slowed: { ...longRead, "limit-rate": "1", "proxy-buffering": "on" },
        }),
      ],
    },
    { flags: ["--ingress-nginx"] },
  );
  await proxy.answers("http://long-send.test/", 200);
});

describe.concurrent("proxy-send-timeout that differs from proxy-read-timeout", () => {
  const chunked = ["--http1.1", "-H", "transfer-encoding: chunked"];

  it.each<[string, "small" | "large", string[], string]>([
    ["long-send.test/deaf", "large", ["--http1.1"], `${LARGE} 200`],
    ["long-read.test/mute", "large", ["--http2"], `${LARGE} 200`],
    ["long-read.test/deaf", "small", [], "4 200"],
    ["long-read.test/mute", "small", chunked, "4 200"],
    ["long-send.test/mute", "small", [], " 504"],
    ["long-read.test/deaf", "large", ["--http1.1"], " 504"],
    ["long-read.test/broken", "small", chunked, " 502"],
    ["retrying.test/broken", "small", [...chunked, "-X", "PUT"], " 502"],
    ["long-send.test/", "small", chunked, "4 200"],
  ])("ends the answer of %s to a %s body with %j in %j", async (address, size, flags, ending) => {
    const output = await curl(address, ["--data-binary", `@${files[size]}`, ...flags]);
    expect(output.slice(-ending.length)).toBe(ending);
  });

  it.each([
    ["long-read", "end"],
    ["paged-404", "page"],
    ["slowed", "end"],
  ])("loses nothing of the answers of %s.test if the endpoint hangs up at once", async (host, ending) => {
    const options = { method: "POST", body: "text", headers: { "transfer-encoding": "chunked" } };
    const asked = Array.from({ length: 20 }, () => proxy.get(`http://${host}.test/curt`, options));
    for (const { body } of await Promise.all(asked)) expect(body.slice(-ending.length)).toBe(ending);
  });

  it("ends a stalled upload of HTTP/2 too", async () => {
    const options = { rejectUnauthorized: false, maxSessionMemory: 100 };
    const session = connectHttp2(`https://127.0.0.1:${proxy.httpsPort}`, options);
    const target = { ":method": "POST", ":authority": "long-read.test", ":path": "/deaf" };
    const stream = session.request({ ...target, "content-length": LARGE }).end(Buffer.alloc(LARGE));
    const outcome = await new Promise((resolve) => {
      stream.on("response", (headers) => resolve(headers[":status"]));
      for (const event of ["error", "close"]) stream.on(event, () => resolve("reset"));
    });
    session.destroy();
    // The stream's reset may overtake the answer.
    expect([504, "reset"]).toContain(outcome);
  }, 15_000);

  it("gives a request without a body the read timeout", async () => {
    expect(await curl("long-send.test/mute", ["--http1.1", "-X", "DELETE"])).toMatch(/ 504$/);
  });

  it("does not count the time for which the client sends nothing", async () => {
    const socket = connect(proxy.httpPort, "127.0.0.1");
    socket.write("POST / HTTP/1.1\r\nhost: long-read.test\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n");
    await pause(2000);
    socket.write("0\r\n\r\n");
    expect(String(await once(socket, "data"))).toContain(" 200 ");
    socket.destroy();
  });

  it("closes an idle WebSocket after the read timeout", async () => {
    const socket = connect(proxy.httpPort, "127.0.0.1");
    socket.write("GET / HTTP/1.1\r\nhost: long-send.test\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
    expect(String(await once(socket, "data"))).toContain(" 101 ");
    await once(socket, "close", { signal: AbortSignal.timeout(20_000) });
  });
});
