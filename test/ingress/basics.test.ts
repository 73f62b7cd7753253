/** What users expect of any proxy: honest headers, sizes, passwords, compression, IPv6 and HTTP/3. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import {
  echo,
  ingress,
  type RequestOptions,
  type ServedFolder,
  secret,
  serveFolder,
  service,
} from "../harness/haproxy.js";
import { listen, openssl, run, tryRun } from "../harness/index.js";

let proxy: ServedFolder;
let completeBodies = 0;
let generation = 0;

const PASSWORDS = { empty: "", short: "a", usual: "open sesame", "long name": "pässword:".repeat(5) };
const FORGED = {
  "x-forwarded-host": "evil.test",
  "x-forwarded-port": "1",
  forwarded: "host=evil.test",
  "x-forwarded-proto": "https",
  "x-forwarded-for": "203.0.113.9, 198.51.100.7, 192.0.2.99",
};

const seen = async (address: string, options?: RequestOptions) =>
  (await proxy.get(address, options)).seen?.headers ?? {};

async function configure(keys: Record<string, string>): Promise<void> {
  const mark = String(++generation);
  proxy.configure({ ...keys, "response-set-headers": `X-Generation: ${mark}`, "syslog-tag": `t${mark}` });
  await proxy.program.until(async () => (await proxy.get("http://a.test/")).headers["x-generation"] === mark);
}

beforeAll(async () => {
  const server = createServer({ maxHeaderSize: 200_000 }, (asked, answer) => {
    asked.on("end", () => completeBodies++);
    answer.setHeader("content-type", asked.headers["x-type"] ?? "application/json");
    if (asked.url === "/named") answer.setHeader("server", "own");
    echo("web")(asked, answer);
  }).on("upgrade", (_, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n");
    socket.pipe(socket);
  });
  const users = await Promise.all(
    Object.entries(PASSWORDS).map(
      async ([user, password]) => `${user}:${(await openssl(["passwd", "-apr1", password])).trim()}`,
    ),
  );
  users.push(`sha:{SHA}${createHash("sha1").update("old").digest("base64")}`, "clear::text");

  const keys = {
    small: { "proxy-body-size": "100k", compression: "true" },
    uncounted: { "proxy-body-size": "100k", "proxy-body-size-chunked": "false" },
    locked: { "auth-secret": "users" },
    nameless: { "response-del-headers": "Server" },
  };
  proxy = await serveFolder({
    "all.yaml": [
      service("web", { host: "127.0.0.1", port: await listen(server) }),
      secret("users", { auth: users.join("\r\n") }),
      ingress("a", { "a.test": "web" }),
      ingress("secure", { "secure.test": "web" }, { tls: true }),
      ingress("www", { "www.b.test": "web" }, { keys: { "redirect-from": "b.test" } }),
      Object.entries(keys).map(([name, own]) => ingress(name, { [`${name}.test`]: "web" }, { keys: own })),
    ],
  });
  await proxy.answers("http://a.test/", "web");
});

it("routes a host with a final dot, and keeps the port in redirect-from", async () => {
  expect((await proxy.get("http://a.test./")).from).toBe("web");
  expect((await proxy.get("http://b.test:8080/x?y")).headers.location).toBe("//www.b.test:8080/x?y");
});

it("names a server in answers that have none, unless that header is to be removed", async () => {
  const addresses = ["http://a.test/", "http://a.test/named", "http://nameless.test/"];
  const answers = await Promise.all(addresses.map((address) => proxy.get(address)));
  expect(answers.map(({ headers }) => headers.server)).toEqual(["certloom", "own", undefined]);
});

it.each([...Object.entries(PASSWORDS), ["sha", "old"], ["clear", "text"]])(
  "lets the user %j of an htpasswd file in with the right password alone",
  async (user, password) => {
    const statuses: number[] = [];
    const logins = [
      `${user}:${password}`,
      `${user}:${password}x`,
      `nobody:${password}`,
      `${user}:${password}`,
    ];
    for (const login of logins) {
      const headers = { authorization: `Basic ${Buffer.from(login).toString("base64")}` };
      statuses.push((await proxy.get("http://locked.test/", { headers })).status);
    }
    expect(statuses).toEqual([200, 401, 401, 200]);
    expect((await proxy.get("http://locked.test/")).status).toBe(401);
  },
);

describe("a body of no announced length", () => {
  const upload = (host: string, bytes: number, ...flags: string[]) =>
    tryRun(
      "curl",
      [
        ...["-s", "-o", "/dev/null", "-w", "%{http_code}", "-H", `Host: ${host}`, "-T", "-", ...flags],
        `http://127.0.0.1:${proxy.httpPort}/`,
      ],
      { input: Buffer.alloc(bytes) },
    ).then(({ stdout }) => stdout);

  it.each(["--http1.1", "--http2-prior-knowledge"])("is held to proxy-body-size with %s", async (flag) => {
    expect(await upload("small.test", 102_400, flag)).toBe("200");
    const before = completeBodies;
    // In HTTP/2 the stream's reset may overtake the answer.
    expect(flag === "--http1.1" ? ["413"] : ["413", "000"]).toContain(
      await upload("small.test", 102_410, flag),
    );
    expect(completeBodies).toBe(before);
    expect(await upload("uncounted.test", 200_000, flag)).toBe("200");
  });

  it("is not what follows an upgrade", async () => {
    const headers = { host: "small.test", connection: "Upgrade", upgrade: "echo" };
    const [, socket] = await once(
      request({ port: proxy.httpPort, host: "127.0.0.1", headers }).end(),
      "upgrade",
    );
    socket.write(Buffer.alloc(300_000));
    let echoed = 0;
    for await (const chunk of socket) {
      echoed += chunk.length;
      if (echoed === 300_000) break;
    }
    expect(echoed).toBe(300_000);
  });
});

it("compresses the listed types where a key says so", async () => {
  const fetched = (host: string, type: string) =>
    run("curl", [
      ...["-si", "--compressed", "-H", `Host: ${host}`, "-H", `X-Type: ${type}`],
      `http://127.0.0.1:${proxy.httpPort}/`,
    ]);
  expect(await fetched("small.test", "text/html")).toMatch(/content-encoding: gzip.*"method":"GET"/s);
  expect(await fetched("small.test", "image/png")).not.toContain("content-encoding");
  expect(await fetched("a.test", "text/html")).not.toContain("content-encoding");
});

it("takes three headers of 7 kB, and more with max-header-size", async () => {
  const headers = (length: number) =>
    Object.fromEntries([..."abc"].map((name) => [name, "x".repeat(length)]));
  expect(await seen("http://a.test/", { headers: headers(7168) })).toMatchObject(headers(7168));
  const refused = await proxy.get("http://a.test/", { headers: headers(12_000) }).catch(() => undefined);
  expect(refused?.from).toBeUndefined();
  await configure({ "max-header-size": "64k" });
  expect(await seen("http://a.test/", { headers: headers(12_000) })).toMatchObject(headers(12_000));
});

describe("a client's own forwarding headers", () => {
  it("do not reach the endpoint", async () => {
    expect(JSON.stringify(await seen("http://a.test/", { headers: FORGED }))).not.toMatch(/evil|-port|https/);
  });

  it("are left where forwardfor believes the client", async () => {
    await configure({ forwardfor: "ifmissing" });
    expect(await seen("http://a.test/", { headers: FORGED })).toMatchObject({
      "x-forwarded-host": "evil.test",
    });
  });

  it("count from a trusted proxy, and are set for anybody else", async () => {
    await configure({ "trusted-proxies": "192.0.2.96/28", "forwarded-host-headers": "set" });
    expect(await seen("http://secure.test/", { headers: FORGED, localAddress: "192.0.2.100" })).toMatchObject(
      {
        ...FORGED,
        "x-forwarded-for": "198.51.100.7",
        "x-real-ip": "198.51.100.7",
      },
    );

    const stranger = { headers: FORGED, localAddress: "192.0.2.5" };
    expect((await proxy.get("http://secure.test/", stranger)).status).toBe(302);
    const headers = await seen("http://a.test:8080/", stranger);
    expect(headers).toMatchObject({
      "x-forwarded-host": "a.test:8080",
      "x-forwarded-port": "8080",
      "x-forwarded-proto": "http",
      "x-real-ip": "192.0.2.5",
    });
    expect(headers.forwarded).toBeUndefined();
    expect(await seen("https://secure.test/")).toMatchObject({ "x-forwarded-port": "443" });
  });
});

it("listens on IPv6 too with ip-mode, and serves HTTP/3 or says that it cannot", async () => {
  const keys = { "ip-mode": "v4v6", "bind-ip-addr-http": "", http3: "true", "http3-advertised-port": "4443" };
  await configure(keys);
  const overIPv6 = await run("curl", ["-s", "-H", "Host: a.test", `http://[::1]:${proxy.httpPort}/`]);
  expect(JSON.parse(overIPv6).headers["x-real-ip"]).toBe("::1");
  expect(await seen("http://a.test/")).toMatchObject({ "x-real-ip": "127.0.0.1" });

  const { headers } = await proxy.get("https://secure.test/");
  const hasQuic = (await run("haproxy", ["-vv"])).includes("+QUIC");
  const port = proxy.httpsPort.toString(16).toUpperCase().padStart(4, "0");
  expect(readFileSync("/proc/net/udp", "utf8").includes(`:${port} `)).toBe(hasQuic);
  expect(headers["alt-svc"]).toBe(hasQuic ? 'h3=":4443"; ma=3600' : undefined);
  if (!hasQuic) expect(await proxy.warning("haproxy", "RefusedByProxy")).toContain("without QUIC");
});
