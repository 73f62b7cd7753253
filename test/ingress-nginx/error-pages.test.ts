import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createHttp2Server } from "node:http2";
import { createServer as createSecureServer } from "node:https";
import { connect as connectTcp, createServer as createTcpServer, type Server } from "node:net";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import {
  type Address,
  echo,
  type RequestOptions,
  type ServedFolder,
  secret,
  serveFolder,
  service,
} from "../harness/haproxy.js";
import { freePort, listen, makeCA, makeCertificate } from "../harness/index.js";
import { nginxIngress, startObedient } from "./objects.js";

let proxy: ServedFolder;
const get = (address: string, options?: RequestOptions) => proxy.get(address, options);

const PAGES = { "default-backend": "pages", "custom-http-errors": "401,403,413,496,500,502,503,504" };
const paged = (name: string, target: string, keys: Record<string, string> = {}, hosts = [name]) =>
  nginxIngress(name, Object.fromEntries(hosts.map((host) => [`${host}.test`, target])), {
    ...PAGES,
    ...keys,
  });
const canary = (weight: number) =>
  nginxIngress("canary", { "split.test": "pool" }, { canary: "true", "canary-weight": String(weight) });

/** The status that the client sees, and the one that the error service was told. */
async function outcome(address: string, options?: RequestOptions): Promise<[number, unknown]> {
  const { status, from, seen } = await get(address, options);
  return [status, from === "pages" ? seen?.headers["x-code"] : from];
}

/** The name by which the inner listener knows the Service `pages`. */
function innerNameOfPages(): string {
  const names = /set-var-fmt\(txn\.error_service\) (\w+)/.exec(readFileSync(proxy.configFile, "utf8"));
  return names?.[1] ?? expect.unreachable("no backend names the error service");
}

async function startServices() {
  const at = async (server: Server): Promise<Address> => ({ host: "127.0.0.1", port: await listen(server) });
  const pages = createServer((request, response) => {
    response.statusCode = Number(request.headers["x-code"]);
    echo("pages")(request, response);
  });
  const auth = createServer(({ headers }, response) => {
    const told = { "www-authenticate": "Bearer", "x-certloom-consulted": headers["x-inner"] ?? "" };
    response.writeHead(Number(headers["x-verdict"]), told).end();
  });
  const upgrading = createServer().on("upgrade", (_, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
    socket.on("error", () => {}).pipe(socket);
  });
  const grpc = createHttp2Server((_, response) => {
    response.addTrailers({ "grpc-status": "0" });
    response.end("reply");
  });
  const tls = createSecureServer(await makeCertificate(), ({ socket }, response) =>
    response.end(String((socket as TLSSocket).servername)),
  );
  const pool = await Promise.all(["a", "b", "c"].map(startObedient));
  return [
    ...service("pages", await at(pages)),
    ...service("auth", await at(auth)),
    ...service("upgrading", await at(upgrading)),
    ...service("grpc", await at(grpc)),
    ...service("tls", await at(tls)),
    ...service("web", await startObedient("web")),
    ...service("pool", pool),
    ...service("dead", { host: "127.0.0.1", port: freePort() }),
    ...service(
      "garbled",
      await at(createTcpServer((socket) => socket.on("error", () => {}).end("?\r\n\r\n"))),
    ),
    ...service("empty", []),
  ];
}

beforeAll(async () => {
  const oneTry = { "proxy-next-upstream": "off" };
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...(await startServices()),
        secret("users", { auth: "bob:{PLAIN}secret" }),
        secret("ca", { "ca.crt": (await makeCA()).cert }),
        paged("dead", "dead", oneTry),
        paged("dead-503", "dead", { ...oneTry, "custom-http-errors": "503" }),
        paged("dead-504", "dead", { ...oneTry, "custom-http-errors": "504" }),
        paged("garbled", "garbled", oneTry),
        paged("slow", "web", {
          ...oneTry,
          "proxy-read-timeout": "1",
          "disable-proxy-intercept-errors": "true",
        }),
        paged("listed", "web", { "allowlist-source-range": "10.0.0.0/8" }),
        paged("listed-down", "empty", { "allowlist-source-range": "10.0.0.0/8" }),
        paged("password", "web", { "auth-type": "basic", "auth-secret": "users", "auth-realm": "100%" }),
        paged("asked", "web", { "auth-url": "http://auth.default.svc/" }),
        paged("limited", "web", { "limit-rpm": "1", "limit-burst-multiplier": "1" }),
        paged("certified", "web", { "auth-tls-secret": "ca" }),
        paged("hashed", "pool", { "upstream-hash-by": "$request_uri", "rewrite-target": "/same" }),
        paged("sticky", "pool", { affinity: "cookie", "affinity-mode": "persistent" }),
        paged("upgrading", "upgrading"),
        paged("grpc", "grpc", { "backend-protocol": "GRPC" }),
        paged("tls", "tls", {
          "backend-protocol": "HTTPS",
          "proxy-ssl-server-name": "on",
          "upstream-vhost": "other",
        }),
        paged("split", "web"),
        paged("rewritten", "dead", { ...oneTry, "rewrite-target": "/inner" }),
        paged("split-dead", "web", oneTry),
        nginxIngress("dying", { "split-dead.test": "dead" }, { canary: "true", "canary-by-header": "x-new" }),
        paged("steering", "web", {
          "auth-url": "http://auth.default.svc/",
          "auth-snippet": "proxy_set_header X-Certloom-Consulted $http_x_inner;",
        }),
        paged("steered", "web", {
          "auth-url": "http://auth.default.svc/",
          "auth-response-headers": "X-Certloom-Consulted",
          "configuration-snippet": "proxy_set_header X-Certloom-Consulted $http_x_inner;",
        }),
      ],
      "web.yaml": paged("web", "web"),
      "canary.yaml": canary(0),
    },
    { flags: ["--ingress-nginx"] },
  );
  await proxy.answers("http://web.test/", "web");
});

describe("an endpoint that fails", () => {
  it.each([
    ["dead", 502, "502"],
    ["dead-503", 503, "503"],
    ["dead-504", 503, undefined],
    ["garbled", 502, "502"],
  ])("gives %s.test the status %i and the page for %s", async (host, status, code) => {
    expect(await outcome(`http://${host}.test/`)).toEqual([status, code]);
  });

  it("gets the page behind a rewrite, and as a canary", async () => {
    const { seen } = await get("http://rewritten.test/a?b");
    expect(seen).toMatchObject({ url: "/", headers: { "x-code": "502", "x-original-uri": "/a?b" } });
    expect(await outcome("http://split-dead.test/", { headers: { "x-new": "always" } })).toEqual([
      502,
      "502",
    ]);
    expect(await outcome("http://split-dead.test/")).toEqual([200, "web"]);
  });

  it("gets the page for a timeout, even where the endpoint's own answers are left alone", async () => {
    const late = await get("https://slow.test/a?b", { headers: { "x-wait": "2000", accept: "text/x" } });
    expect(late).toMatchObject({
      status: 504,
      from: "pages",
      seen: { headers: { "x-code": "504", "x-original-uri": "/a?b", "x-format": "text/x" } },
    });
    const headers = { "x-status": "504", "x-answer": '{"x-certloom-hop-failed":"1"}' };
    expect(await outcome("http://slow.test/", { headers })).toEqual([504, "web"]);
  });
});

describe("a guard's refusal", () => {
  it.each<[string, RequestOptions, number]>([
    ["http://listed.test/", {}, 403],
    ["http://listed-down.test/", {}, 403],
    ["http://asked.test/", { headers: { "x-verdict": "403" } }, 403],
    ["http://asked.test/", { headers: { "x-verdict": "404" } }, 500],
    ["http://web.test/", { method: "POST", headers: { "content-length": String(2 ** 21) } }, 413],
    ["https://certified.test/", {}, 496],
  ])("of %s with %j gets the page for %i", async (address, options, status) => {
    expect(await outcome(address, options)).toEqual([status, String(status)]);
  });

  it.each([2 ** 21, 2 ** 32 + 1])(
    "of %i bytes that HTTP/2 only announces gets the page for 413",
    async (size) => {
      const session = connect(`https://127.0.0.1:${proxy.httpsPort}`, { rejectUnauthorized: false });
      const stream = session.request({ ":method": "POST", ":authority": "web.test", "content-length": size });
      const [headers] = await once(stream, "response");
      session.destroy();
      expect(headers).toMatchObject({ ":status": 413, "x-echo": "pages" });
    },
  );

  it("gets the page for a rate that is too high", async () => {
    const ask = () => outcome("http://limited.test/");
    expect([await ask(), await ask(), await ask()].at(-1)).toEqual([503, "503"]);
  });

  it.each([
    ["password", {}, 'Basic realm="100%"'],
    ["asked", { "x-verdict": "401" }, "Bearer"],
    ["web", { "x-status": "401", "x-answer": '{"www-authenticate":"Own"}' }, "Own"],
  ])("keeps the challenge of %s.test on the page for 401", async (host, headers, challenge) => {
    expect(await get(`http://${host}.test/`, { headers })).toMatchObject({
      status: 401,
      from: "pages",
      headers: { "www-authenticate": challenge },
    });
  });
});

describe("the backend that the inner listener calls", () => {
  it("is not chosen by a header that an Ingress sets for its auth service", async () => {
    const headers = { "x-verdict": "403", "x-inner": innerNameOfPages(), "x-code": "200" };
    expect(await outcome("http://steering.test/", { headers })).toEqual([403, "403"]);
  });

  it("is not chosen by the auth service's answer, or by a header for the endpoint", async () => {
    const headers = { "x-verdict": "200", "x-inner": innerNameOfPages(), "x-code": "200" };
    expect(await outcome("http://steered.test/", { headers })).toEqual([200, "web"]);
  });
});

describe("a route with pages for failures", () => {
  it("shows the endpoint the client's request, and none of the proxy's inner headers", async () => {
    const headers = { "x-certloom-consulted": "forged", "transfer-encoding": "chunked" };
    const { from, seen } = await get("https://web.test/a?b", { method: "POST", body: "text", headers });
    expect([from, seen?.url]).toEqual(["web", "/a?b"]);
    expect(seen?.headers).toMatchObject({ "x-real-ip": "127.0.0.1", "x-forwarded-proto": "https" });
    expect(Object.keys(seen?.headers ?? {}).join()).not.toContain("certloom");
    expect((await get("http://tls.test/")).body).toBe("tls.test");
  });

  it("hashes the request as it came, and keeps sessions", async () => {
    const answerers = async (address: (turn: number) => string, headers = {}) => {
      const answers = await Promise.all(
        Array.from({ length: 30 }, (_, turn) => get(address(turn), { headers })),
      );
      return new Set(answers.map(({ from }) => from)).size;
    };
    expect(await answerers(() => "http://hashed.test/a")).toBe(1);
    expect(await answerers((turn) => `http://hashed.test/${turn}`)).toBeGreaterThan(1);

    const [cookie = ""] = (await get("https://sticky.test/")).headers["set-cookie"] ?? [];
    expect(cookie).toContain("Secure");
    expect(await answerers(() => "http://sticky.test/", { cookie: cookie.split(";")[0] })).toBe(1);
  });

  it("carries an upgraded connection, and gRPC's trailers", async () => {
    const socket = connectTcp(proxy.httpPort, "127.0.0.1");
    socket.write("GET / HTTP/1.1\r\nhost: upgrading.test\r\nconnection: upgrade\r\nupgrade: echo\r\n\r\n");
    expect(String(await once(socket, "data"))).toContain(" 101 ");
    socket.write("ping");
    expect(String(await once(socket, "data"))).toBe("ping");
    socket.destroy();

    const session = connect(`https://127.0.0.1:${proxy.httpsPort}`, { rejectUnauthorized: false });
    const stream = session.request({ ":method": "POST", ":authority": "grpc.test", te: "trailers" });
    const [trailers] = await once(stream.end("call").resume(), "trailers");
    expect(trailers["grpc-status"]).toBe("0");
    session.destroy();
  });

  it("is counted once in the metrics, with its own endpoints", async () => {
    await get("http://split.test/");
    const lines = (await (await fetch(`${proxy.url}/metrics`)).text()).split("\n");
    const figure = (pattern: RegExp) => lines.find((line) => pattern.test(line))?.split(" ")[1];
    expect(figure(/_requests_total.*route="split".*2xx/)).toBe("1");
    expect(figure(/_healthy_endpoints.*route="sticky"/)).toBe("3");
    expect(figure(/^certloom_proxy_.*namespace=""/)).toBeUndefined();
  });

  it("takes a new host and a new weight without a reload", async () => {
    const worker = await proxy.worker();
    proxy.folder.write("web.yaml", paged("web", "web", {}, ["web", "new"]));
    proxy.folder.write("canary.yaml", canary(100));
    await proxy.answers("http://new.test/", "web");
    await proxy.answers("http://split.test/", "a");
    expect(await proxy.worker()).toBe(worker);
  });
});

it("answers relayed requests that hold all of the proxy's connections", async () => {
  const hasty = { "proxy-connect-timeout": "1", "proxy-read-timeout": "1", "proxy-next-upstream-tries": "1" };
  const small = await serveFolder(
    { "all.yaml": [...service("pages", await startObedient("pages")), paged("full", "pages", hasty)] },
    { flags: ["--ingress-nginx"], keys: { "max-worker-connections": "4" } },
  );
  await small.answers("http://full.test/", "pages");
  const sockets = Array.from({ length: 4 }, () => connectTcp(small.httpPort, "127.0.0.1"));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  for (const socket of sockets)
    socket.write("GET / HTTP/1.1\r\nhost: full.test\r\nconnection: close\r\n\r\n");
  for (const answer of await Promise.all(sockets.map(text))) expect(answer).toMatch(/^HTTP.1.1 (200|504) /);
}, 30_000);
