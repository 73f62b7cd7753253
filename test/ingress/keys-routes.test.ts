import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import {
  ingress,
  type RequestOptions,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import { type KeyPair, listen, makeCA, makeCertificate, openssl } from "../harness/index.js";

let proxy: ServedFolder;
let client: KeyPair;
let stranger: KeyPair;
const held: (() => void)[] = [];

/** The keys of the host `NAME.test`. Those in `secured` are listed under `tls`. */
const plain = {
  allow: { "allowlist-source-range": "127.0.1.0/24, !127.0.1.9,::1", "whitelist-source-range": "0.0.0.0/0" },
  white: { "whitelist-source-range": Array.from({ length: 99 }, (_, index) => `127.0.1.${index}`).join() },
  deny: { "denylist-source-range": "127.0.1.0/24,!127.0.1.9" },
  "by-header": { "allowlist-source-range": "10.0.0.0/8", "allowlist-source-header": "X-Client" },
  mistyped: { "allowlist-source-range": "10.0.0.0/33" },
  walled: { waf: "modsecurity" },
  rate: { "limit-rps": "2", "limit-whitelist": "127.0.1.1" },
  small: { "proxy-body-size": "1k", "http-response-413": "content-type: text/x-own\n\nToo much" },
  basic: { "auth-type": "basic", "auth-secret": "users", "auth-realm": "Bob's #1 $HOME" },
  "no-users": { "auth-secret": "missing" },
  "far-users": { "auth-secret": "other/users" },
  "file-users": { "auth-secret": "file:///users.list" },
  needless: {
    "dynamic-scaling": "true",
    "slots-min-free": "6",
    "backend-server-slots-increment": "4",
    "fcgi-app": "php",
  },
  misplaced: { "timeout-client": "600s" },
  cors: { "cors-enable": "true" },
  "cors-own": {
    "cors-enable": "true",
    "cors-allow-origin": "https://a.test, https://b.test",
    "cors-allow-origin-regex": "^https://app\\d+\\.test$",
    "cors-allow-methods": "GET, POST",
    "cors-allow-headers": "X-One",
    "cors-allow-credentials": "false",
    "cors-expose-headers": "X-Two",
    "cors-max-age": "600",
  },
  headers: {
    headers: 'host: %[service].%[namespace].svc\nx-odd it\'s 100% "$PATH" %[env(PATH)] # all',
    "request-set-headers": "x-set: %[src]",
    "request-add-headers": "x-add: two",
    "request-del-headers": "x-del",
    "response-set-headers": "x-set: own",
    "response-add-headers": "x-add: one\nx-add: two",
    "response-del-headers": "date",
  },
  root: { "app-root": "/app%20x" },
  moved: { "redirect-to": "https://else.test/login", "redirect-to-code": "308" },
  www: {
    "redirect-from": "bare.test",
    "redirect-from-regex": "^old\\d\\.test$",
    "redirect-from-code": "301",
  },
  always: { "ssl-always-add-https": "true" },
  unfollowed: { "ssl-always-add-https": "true", "ssl-always-follow-redirect": "false" },
};
const secured = {
  usual: {},
  named: {
    "server-alias": "nick.test,usual.test",
    "server-alias-regex": "^n\\d+\\.test$",
    "ssl-redirect": "false",
  },
  hsts: { "hsts-max-age": "60", "hsts-include-subdomains": "true", "hsts-preload": "true" },
  "no-hsts": { hsts: "false" },
  tuned: {
    "tls-alpn": "http/1.1",
    "ssl-ciphers": "ECDHE-ECDSA-CHACHA20-POLY1305",
    "ssl-cipher-suites": "TLS_CHACHA20_POLY1305_SHA256",
  },
  older: { "ssl-options-host": "ssl-max-ver TLSv1.2" },
  mutual: {
    "auth-tls-secret": "ca",
    "auth-tls-cert-header": "true",
    "ssl-fingerprint-lower": "true",
    "ssl-fingerprint-sha2-bits": "256",
    "http-response-496": "x-why: none\n\nShow one",
    "http-response-421": "x-why: name",
  },
  optional: { "auth-tls-secret": "ca", "auth-tls-verify-client": "optional" },
  anyone: { "auth-tls-secret": "ca", "auth-tls-verify-client": "optional_no_ca" },
  paged: { "auth-tls-secret": "ca", "auth-tls-error-page": "https://help.test/" },
  strict: { "auth-tls-secret": "missing" },
  lax: { "auth-tls-secret": "missing", "auth-tls-strict": "false" },
};

const rewrites = [
  ["/abc", "/", "/abc", "/"],
  ["/abc", "/", "/abc/x?q=1", "/x?q=1"],
  ["/abc", "/y", "/abc", "/y"],
  ["/abc/", "/y", "/abc/x", "/y/x"],
  ["/", "/y", "/x", "/y/x"],
  ["ImplementationSpecific /abc", "/y%20", "/ABC/x", "/y%20/x"],
  ["ImplementationSpecific /v(\\d+|[a-c]{1,2})", "/", "/v12/x", "/x"],
];

beforeAll(async () => {
  const ca = await makeCA();
  client = await makeCertificate({ subject: "/O=Shop/CN=till", issuer: ca });
  stranger = await makeCertificate({ subject: "/CN=stranger" });
  const hash = (await openssl(["passwd", "-6", "hashed"])).trim();
  const slow = await listen(createServer((_, response) => held.push(() => response.end())));

  proxy = await serveFolder({
    "all.yaml": [
      ...service("app", await startEcho("app")),
      ...service("other", await startEcho("other")),
      ...service("slow", { host: "127.0.0.1", port: slow }),
      secret("ca", { "ca.crt": ca.cert }),
      secret("users", { auth: `\uFEFFann::it's #plain\r\n\r\nbob:${hash} \r\n` }),
      ...Object.entries(plain).map(([name, keys]) => ingress(name, { [`${name}.test`]: "app" }, { keys })),
      ...Object.entries(secured).map(([name, keys]) =>
        ingress(name, { [`${name}.test`]: name === "named" ? "other" : "app" }, { keys, tls: true }),
      ),
      ...rewrites.map(([path, target], index) =>
        ingress(
          `rewrite${index}`,
          { [path.replace("/", `rewrite${index}.test/`)]: "app" },
          { keys: { "rewrite-target": target, "path-type": path.includes("(") ? "regex" : "begin" } },
        ),
      ),
      ingress("wild", { "*.wild.test": "app" }),
      ingress("wild-api", { "*.wild.test/api": "app" }, { keys: { "rewrite-target": "/v2" } }),
      ingress("tame", { "tame.wild.test": "app" }),
      ingress("few", { "few.test": "slow" }, { keys: { "limit-connections": "1" } }),
      ingress("everyone", { "match.test": "app" }),
      ingress(
        "staging",
        { "match.test": "other" },
        { keys: { "http-header-match": "X-Env: staging", "http-header-match-regex": "X-User ^adm" } },
      ),
    ],
  });
  await proxy.answers("https://usual.test/", "app");
});

const get = (name: string, options?: RequestOptions, path = "/") =>
  proxy.get(`${name in secured ? "https" : "http"}://${name}.test${path}`, options);
const statusOf = async (name: string, options?: RequestOptions) => (await get(name, options)).status;
const redirectOf = async (address: string) => {
  const { status, headers } = await proxy.get(address);
  return `${status} ${headers.location}`;
};

describe("access", () => {
  it.each([
    ["allow", "127.0.1.1", 200],
    ["allow", "127.0.1.9", 403],
    ["allow", "127.0.2.1", 403],
    ["white", "127.0.1.98", 200],
    ["white", "127.0.1.99", 403],
    ["deny", "127.0.1.1", 403],
    ["deny", "127.0.1.9", 200],
    ["deny", "127.0.2.1", 200],
  ])("to %s from %s is answered with %i", async (name, localAddress, status) => {
    expect(await statusOf(name, { localAddress })).toBe(status);
  });

  it("goes by the last address of a header, if one is named", async () => {
    expect(await statusOf("by-header", { headers: { "x-client": "192.0.2.1, 10.0.0.1" } })).toBe(200);
    expect(await statusOf("by-header", { headers: { "x-client": "10.0.0.1, 192.0.2.1" } })).toBe(403);
    expect(await statusOf("by-header")).toBe(403);
  });

  it.each([
    ["mistyped", "allowlist-source-range must be"],
    ["walled", "waf guards access"],
    ["no-users", "default/missing, which does not exist"],
    ["far-users", "cross-namespace-secrets-passwd"],
    ["file-users", "only in a ConfigMap"],
    ["strict", "auth-tls-secret"],
  ])("to %s is closed, since its guard cannot work", async (name, cause) => {
    expect(await statusOf(name)).toBe(503);
    expect(await proxy.warning(name, "RouteClosed")).toContain(cause);
  });

  it("is limited by rate, but not for an address that is spared", async () => {
    const burst = (localAddress: string) =>
      Promise.all(Array.from({ length: 20 }, () => statusOf("rate", { localAddress })));
    expect(new Set(await burst("127.0.1.2"))).toEqual(new Set([200, 429]));
    expect(new Set(await burst("127.0.1.1"))).toEqual(new Set([200]));
  });

  it("is limited by requests in hand", async () => {
    const first = statusOf("few");
    await proxy.program.until(() => held.length > 0);
    expect(await statusOf("few")).toBe(429);
    held[0]();
    expect(await first).toBe(200);
  });

  it("is limited by the size of the body, with an answer of the Ingress's own", async () => {
    expect(await statusOf("small", { method: "POST", body: "x".repeat(1024) })).toBe(200);
    expect(await get("small", { method: "POST", body: "x".repeat(1025) })).toMatchObject({
      status: 413,
      body: "Too much\n",
      headers: { "content-type": "text/x-own" },
    });
  });

  it("takes a password, plain or hashed", async () => {
    const as = (login: string) => statusOf("basic", { headers: { authorization: `Basic ${btoa(login)}` } });
    expect(await Promise.all(["ann:it's #plain", "bob:hashed", "bob:wrong"].map(as))).toEqual([
      200, 200, 401,
    ]);
    expect((await get("basic")).headers["www-authenticate"]).toBe(`Basic realm="Bob's #1 $HOME"`);
  });
});

it("names a key that is refused, and takes one that is needless in silence", async () => {
  expect(await proxy.warning("needless", "UnsupportedKey")).toContain("fcgi-app is refused");
  expect(proxy.program.logs().filter(({ object }) => object === "default/needless")).toHaveLength(1);
});

it("says where a global key belongs, and serves the Ingress that has it", async () => {
  expect(await proxy.warning("misplaced", "MisplacedKey")).toContain("set it in the global ConfigMap");
  expect(await statusOf("misplaced")).toBe(200);
});

describe("CORS", () => {
  it("answers a preflight itself, and marks other answers", async () => {
    const preflight = await get("cors", { method: "OPTIONS" });
    expect(preflight).toMatchObject({
      status: 204,
      from: undefined,
      headers: { "access-control-allow-origin": "*", "access-control-max-age": "86400" },
    });
    expect((await get("cors")).headers["access-control-allow-credentials"]).toBe("true");
  });

  it("allows what the keys say, to the origins that they name", async () => {
    const from = async (origin: string) =>
      (await get("cors-own", { method: "OPTIONS", headers: { origin } })).headers;
    expect(await from("https://b.test")).toMatchObject({
      "access-control-allow-origin": "https://b.test",
      "access-control-allow-methods": "GET, POST",
      "access-control-allow-headers": "X-One",
      "access-control-expose-headers": "X-Two",
      "access-control-max-age": "600",
      vary: "Origin",
    });
    expect(await from("https://b.test")).not.toHaveProperty("access-control-allow-credentials");
    expect(await from("https://app7.test")).toHaveProperty(
      "access-control-allow-origin",
      "https://app7.test",
    );
    expect(await from("https://b.test.example")).not.toHaveProperty("access-control-allow-origin");
  });
});

describe("headers", () => {
  it("are set, added and removed, and a value stays text", async () => {
    const { seen, headers } = await get("headers", {
      headers: { "x-set": "a", "x-add": "one", "x-del": "a" },
    });
    expect(seen?.headers).toMatchObject({
      host: "app.default.svc",
      "x-odd": `it's 100% "$PATH" %[env(PATH)] # all`,
      "x-set": "127.0.0.1",
      "x-add": "one, two",
    });
    expect(seen?.headers).not.toHaveProperty("x-del");
    expect(headers).toMatchObject({ "x-set": "own", "x-add": "one, two" });
    expect(headers).not.toHaveProperty("date");
  });

  it("tell of the client, whatever it claims", async () => {
    const claims = { "X-Forwarded-For": "10.0.0.1", "X-Forwarded-Proto": "ftp", "X-SSL-Client-CN": "admin" };
    const { seen } = await get("usual", { headers: claims });
    expect(seen?.headers).toMatchObject({
      "x-forwarded-for": "127.0.0.1",
      "x-original-forwarded-for": "10.0.0.1",
      "x-real-ip": "127.0.0.1",
      "x-forwarded-proto": "https",
    });
    expect(seen?.headers).not.toHaveProperty("x-ssl-client-cn");
  });

  it("choose a route only if all of them match", async () => {
    expect((await get("match", { headers: { "x-env": "staging", "x-user": "admin" } })).from).toBe("other");
    expect((await get("match", { headers: { "x-env": "staging", "x-user": "ann" } })).from).toBe("app");
  });

  it.each([
    ["usual", "max-age=15768000"],
    ["hsts", "max-age=60; includeSubDomains; preload"],
    ["no-hsts", undefined],
    ["cors", undefined],
  ])("of %s ask for HTTPS with %s", async (name, policy) => {
    expect((await get(name)).headers["strict-transport-security"]).toBe(policy);
  });
});

describe("an address", () => {
  it.each(rewrites.map((row, index) => [...row, index] as const))(
    "under %s with the target %s is rewritten from %s to %s",
    async (_path, _target, asked, seen, index) => {
      expect((await get(`rewrite${index}`, {}, String(asked))).seen?.url).toBe(seen);
    },
  );

  it.each([
    ["any.wild.test/api/x", "/v2/x"],
    ["any.wild.test/other", "/other"],
    ["tame.wild.test/api/x", "/api/x"],
  ])("such as %s arrives as %s where one path of a wildcard is rewritten", async (address, seen) => {
    expect((await proxy.get(`http://${address}`)).seen?.url).toBe(seen);
  });

  it.each([
    ["http://root.test/", "302 /app%20x"],
    ["http://root.test/x", "200 undefined"],
    ["http://moved.test/x", "308 https://else.test/login"],
    ["http://bare.test/x?y", "301 //www.test/x?y"],
    ["http://old1.test/", "301 //www.test/"],
    ["http://bare.test/.well-known/acme-challenge/token", "404 undefined"],
    ["http://always.test/x", "302 https://always.test/x"],
    ["https://always.test/x", "200 undefined"],
    ["http://unfollowed.test/", "200 undefined"],
    ["https://unfollowed.test/", "200 undefined"],
  ])("such as %s gets %s", async (address, expected) => {
    expect(await redirectOf(address)).toBe(expected);
  });

  it("with the proxy's HTTP port is redirected to its HTTPS port, and any other port is kept", async () => {
    const secure = `302 https://usual.test:${proxy.httpsPort}/x?y`;
    expect(await redirectOf(`http://usual.test:${proxy.httpPort}/x?y`)).toBe(secure);
    expect(await redirectOf("http://usual.test:81/")).toBe("302 https://usual.test:81/");
  });

  it.each([
    ["https://nick.test/", "other"],
    ["http://N42.test/", "other"],
    ["https://usual.test/", "app"],
  ])("such as %s leads to %s: an alias takes no other Ingress's name", async (address, from) => {
    expect((await proxy.get(address)).from).toBe(from);
  });
});

describe("a handshake", () => {
  async function shake(name: string, maxVersion: "TLSv1.2" | "TLSv1.3" = "TLSv1.3") {
    const socket = connect({
      host: "127.0.0.1",
      port: proxy.httpsPort,
      servername: `${name}.test`,
      rejectUnauthorized: false,
      ALPNProtocols: ["h2", "http/1.1"],
      maxVersion,
    });
    await once(socket, "secureConnect");
    const agreed = [socket.getProtocol(), socket.getCipher().name, socket.alpnProtocol];
    socket.destroy();
    return agreed;
  }

  it("agrees on what the host's keys allow", async () => {
    expect(await shake("usual")).toEqual(["TLSv1.3", "TLS_AES_128_GCM_SHA256", "h2"]);
    expect(await shake("tuned")).toEqual(["TLSv1.3", "TLS_CHACHA20_POLY1305_SHA256", "http/1.1"]);
    expect(await shake("tuned", "TLSv1.2")).toContain("ECDHE-ECDSA-CHACHA20-POLY1305");
    expect(await shake("older")).toContain("TLSv1.2");
  });
});

describe("a client's certificate", () => {
  it.each([
    ["mutual", [200, 495, 496]],
    ["optional", [200, 495, 200]],
    ["anyone", [200, 200, 200]],
    ["paged", [200, 303, 303]],
    ["lax", [200, 200, 200]],
  ])("that is good, bad or missing gets from %s %j", async (name, statuses) => {
    expect(
      await Promise.all(
        [client, stranger, undefined].map((clientCertificate) => statusOf(name, { clientCertificate })),
      ),
    ).toEqual(statuses);
  });

  it("stays bad in a session that is resumed", async () => {
    const settings = {
      host: "127.0.0.1",
      port: proxy.httpsPort,
      servername: "optional.test",
      rejectUnauthorized: false,
    };
    const request = "GET / HTTP/1.1\r\nHost: optional.test\r\n\r\n";
    const first = connect({ ...settings, cert: stranger.cert, key: stranger.key });
    first.write(request);
    const [[session]] = await Promise.all([once(first, "session"), once(first, "data")]);
    const resumed = connect({ ...settings, session });
    resumed.write(request);
    expect(String(await once(resumed, "data"))).toContain("HTTP/1.1 495");
    expect(resumed.isSessionReused()).toBe(true);
    for (const socket of [first, resumed]) socket.destroy();
  });

  it("is described to the endpoint", async () => {
    const { raw, fingerprint, fingerprint256 } = new X509Certificate(client.cert);
    const hex = (digits: string) => digits.replaceAll(":", "").toLowerCase();
    expect((await get("mutual", { clientCertificate: client })).seen?.headers).toMatchObject({
      "x-ssl-client-cn": "till",
      "x-ssl-client-dn": "/O=Shop/CN=till",
      "x-ssl-client-sha1": hex(fingerprint),
      "x-ssl-client-sha2": hex(fingerprint256),
      "x-ssl-client-cert": raw.toString("base64"),
    });
  });

  it("is asked for in the host's own words", async () => {
    expect(await get("mutual")).toMatchObject({ body: "Show one\n", headers: { "x-why": "none" } });
    expect(await get("mutual", { servername: "usual.test" })).toMatchObject({
      status: 421,
      headers: { "x-why": "name" },
    });
  });
});
