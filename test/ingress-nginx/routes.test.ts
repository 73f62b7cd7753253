import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:http2";
import { beforeAll, describe, expect, it } from "vitest";
import {
  type Address,
  configMap,
  ingress,
  type RequestOptions,
  type ServedFolder,
  serveFolder,
  service,
  tlsSecret,
} from "../harness/haproxy.js";
import { freePort, makeCertificate } from "../harness/index.js";
import { hostsWith, nginxIngress, startObedient } from "./objects.js";

let proxy: ServedFolder;
let pool: Address[];
const get = (address: string, options?: RequestOptions) => proxy.get(address, options);
const withHeaders = (address: string, headers: Record<string, string>) => get(address, { headers });
const answering = (address: string, headers: object, status = 200) =>
  withHeaders(address, { "x-answer": JSON.stringify(headers), "x-status": String(status) });

async function answerers(
  address: string,
  headers: Record<string, string> = {},
  count = 40,
): Promise<string[]> {
  const names = new Set<string>();
  for (let turn = 0; turn < count; turn++) names.add(String((await withHeaders(address, headers)).from));
  return [...names].sort();
}

const cookieOf = (answer: { headers: { "set-cookie"?: string[] } }) =>
  answer.headers["set-cookie"]?.[0] ?? "";
const canary = (name: string, keys: Record<string, string>, namespace?: string) =>
  nginxIngress(`a-canary-${name}`, { [`${name}.test`]: "next" }, { canary: "true", ...keys }, { namespace });
const ofPool = (name: string, keys: Record<string, string>) =>
  nginxIngress(name, { [`${name}.test`]: "pool" }, keys);

const plain = {
  plain: {},
  forced: { "force-ssl-redirect": "true", "preserve-trailing-slash": "true" },
  ported: { "force-ssl-redirect": "true", "use-port-in-redirects": "true" },
  moved: { "permanent-redirect": "https://else.test$request_uri" },
  "moved-308": { "permanent-redirect": "/new", "permanent-redirect-code": "308" },
  away: { "temporal-redirect": "/new", "temporal-redirect-code": "307", "relative-redirects": "true" },
  root: { "app-root": "/app" },
  bare: { "from-to-www-redirect": "true" },
  "www.named": { "from-to-www-redirect": "true" },
  aliased: { "server-alias": "second.test, plain.test", "upstream-vhost": "$service_name.$namespace.svc" },
  big: { "proxy-body-size": "0" },
  cors: { "enable-cors": "true" },
  "cors-own": {
    "enable-cors": "true",
    "cors-allow-origin": "https://*.a.test, https://b.test:8443",
    "cors-allow-methods": "GET",
    "cors-allow-headers": "X-One",
    "cors-expose-headers": "X-Two",
    "cors-allow-credentials": "false",
    "cors-max-age": "60",
  },
  snippet: {
    "configuration-snippet": `# A comment; with a semicolon
      more_set_headers "Request-Id: $req_id" 'X-Text: 100% "it\\'s" %[env(PATH)] #1';
      add_header X-Good yes; add_header X-Always yes always;
      proxy_set_header X-Asked "$arg_q \${cookie_c}";  proxy_set_header X-Absent $http_x_none;
      proxy_set_header Connection "upgrade"; proxy_set_header X-Gone "";
      proxy_hide_header X-Secret;`,
    "server-snippet": "more_set_headers 'X-Host: $host';",
    "custom-headers": "headers",
  },
  edited: {
    "proxy-redirect-from": "http://inner/",
    "proxy-redirect-to": "https://$host/app/",
    "proxy-cookie-domain": "inner edited.test",
    "proxy-cookie-path": "~^/v(\\d) /version$1",
  },
  errors: { "custom-http-errors": "404,503", "default-backend": "pages" },
  untouched: {
    "custom-http-errors": "404",
    "default-backend": "pages",
    "disable-proxy-intercept-errors": "true",
  },
  hasty: { "proxy-read-timeout": "1", "proxy-next-upstream": "off" },
  header: {},
  valued: {},
  weighed: { "upstream-vhost": "inherited" },
  stolen: {},
  stuck: { affinity: "cookie" },
  legacy: { affinity: "cookie" },
};

beforeAll(async () => {
  const [web, next, pages, ...others] = await Promise.all(
    ["web", "next", "pages", "a", "b", "c"].map(startObedient),
  );
  pool = others;
  const [direct] = service("direct", []);
  direct.spec = { clusterIP: next.host, ports: [{ port: next.port, targetPort: 80 }] };
  const pair = await makeCertificate({ altNames: ["DNS:secure.test"] });
  proxy = await serveFolder(
    {
      "services.yaml": [
        ...[...service("web", web), ...service("next", next), ...service("pages", pages)],
        ...[...service("pool", pool), ...service("empty", [])],
        tlsSecret("secure", pair),
        configMap("headers", { "X-Custom": "$5 only" }),
      ],
      "hosts.yaml": [
        ...hostsWith(plain),
        ...hostsWith({ secure: {}, relaxed: { "ssl-redirect": "false" } }, { tls: "secure" }),
        ingress("other-dialect", { "haproxy.test/a": "web" }),
        nginxIngress(
          "rewritten",
          { "ImplementationSpecific rewritten.test/(app)(/|$)(.*)": "web" },
          { "rewrite-target": "/$3", "x-forwarded-prefix": "/$1" },
        ),
        nginxIngress("down", { "down.test": "empty" }, { "default-backend": "pages" }),
        ofPool("spread", {}),
        ofPool("hashed", { "upstream-hash-by": "$http_x_key" }),
        ofPool("subset", {
          "upstream-hash-by": "$http_x_key",
          "upstream-hash-by-subset": "true",
          "upstream-hash-by-subset-size": "2",
        }),
        ofPool("balanced", { affinity: "cookie" }),
        ofPool("persistent", {
          affinity: "cookie",
          "affinity-mode": "persistent",
          "session-cookie-name": "route",
          "session-cookie-path": "/app",
          "session-cookie-domain": "persistent.test",
          "session-cookie-max-age": "60",
          "session-cookie-expires": "60",
          "session-cookie-secure": "true",
          "session-cookie-samesite": "None",
          "session-cookie-conditional-samesite-none": "true",
        }),
      ],
      "growing.yaml": service("growing", pool[0]),
      "more.yaml": [
        direct,
        nginxIngress("direct", { "direct.test": "direct" }, { "service-upstream": "true" }),
        nginxIngress(
          "tuned",
          { "tuned.test": "pool" },
          { "load-balance": "ewma", "proxy-connect-timeout": "7" },
        ),
        nginxIngress("shifting", { "shifting.test": "growing" }, { affinity: "cookie" }),
        nginxIngress(
          "staying",
          { "staying.test": "growing" },
          { affinity: "cookie", "affinity-mode": "persistent" },
        ),
        nginxIngress(
          "moving",
          { "moving.test": "growing" },
          { affinity: "cookie", "session-cookie-change-on-failure": "true" },
        ),
      ],
      "canaries.yaml": [
        canary("header", { "canary-by-header": "X-Canary", "canary-by-cookie": "canary" }),
        canary("valued", { "canary-by-header": "X-Canary", "canary-by-header-pattern": "^b.ta$" }),
        canary("stolen", { "canary-weight": "100" }, "other"),
        canary("stuck", { "canary-by-header": "X-Canary", "canary-by-header-value": "yes" }),
        canary("legacy", { "canary-by-header": "X-Canary", "affinity-canary-behavior": "legacy" }),
      ],
      "weight.yaml": canary("weighed", { "canary-weight": "500", "canary-weight-total": "1000" }),
    },
    { flags: ["--ingress-nginx"] },
  );
  await proxy.answers("http://plain.test/", "web");
});

describe("without annotations", () => {
  it("tells the endpoint of the client, and believes none of the client's own claims", async () => {
    const forged = {
      "x-forwarded-host": "evil",
      "x-forwarded-for": "10.0.0.1",
      proxy: "evil",
      x_user: "admin",
    };
    const { seen, headers } = await withHeaders("https://plain.test/", forged);
    expect(seen?.headers).toEqual({
      host: "plain.test",
      "x-request-id": expect.stringMatching(/^[0-9a-f]{32}$/),
      "x-real-ip": "127.0.0.1",
      "x-forwarded-for": "127.0.0.1",
      "x-original-forwarded-for": "10.0.0.1",
      "x-forwarded-host": "plain.test",
      "x-forwarded-port": "443",
      "x-forwarded-proto": "https",
      "x-forwarded-scheme": "https",
      "x-scheme": "https",
    });
    expect(headers["strict-transport-security"]).toBe("max-age=31536000; includeSubDomains");
    expect(
      (await withHeaders("http://plain.test/", { "x-request-id": "mine" })).seen?.headers["x-request-id"],
    ).toBe("mine");
  });

  it("takes a body of 1 MB and no more", async () => {
    const post = async (host: string, size: number, headers = {}) =>
      (await get(`http://${host}.test/`, { method: "POST", body: Buffer.alloc(size), headers })).status;
    expect(await post("plain", 2 ** 20)).toBe(200);
    expect(await post("plain", 0, { "content-length": String(2 ** 20 + 1) })).toBe(413);
    expect(await post("big", 2 ** 21)).toBe(200);
  });

  // A single chunk that is too long would be refused at its start, and the client could fail while it still writes.
  it("counts a body that comes in chunks", async () => {
    const statusFor = async (last: number) => {
      const upload = request(`http://127.0.0.1:${proxy.httpPort}`, {
        method: "POST",
        headers: { host: "plain.test" },
        agent: false,
      });
      upload.write(Buffer.alloc(2 ** 20 - 1));
      const [answer] = await once(upload.end(Buffer.alloc(last)), "response");
      return answer.resume().statusCode;
    };
    expect([await statusFor(1), await statusFor(2)]).toEqual([200, 413]);
  });

  it.each(["POST", "GET"])("counts the body of a %s of HTTP/2 that announces no length", async (method) => {
    const session = connect(`https://127.0.0.1:${proxy.httpsPort}`, { rejectUnauthorized: false });
    const statusFor = async (size: number) => {
      const stream = session.request({ ":method": method, ":authority": "plain.test" }, { endStream: false });
      const answered = once(stream, "response");
      stream
        .on("error", () => {})
        .resume()
        .end(Buffer.alloc(size));
      return (await answered)[0][":status"];
    };
    expect([await statusFor(0), await statusFor(1000), await statusFor(2 ** 20 + 9)]).toEqual([
      200, 200, 413,
    ]);
    session.destroy();
  });

  it("leaves the other dialect's hosts as they are", async () => {
    expect((await get("http://haproxy.test/a")).seen?.headers["x-request-id"]).toBeUndefined();
    expect((await get("http://haproxy.test//a")).status).toBe(404);
  });

  it("serves a new host and a new weight without a reload", async () => {
    const worker = await proxy.worker();
    expect(await answerers("http://weighed.test/")).toEqual(["next", "web"]);
    proxy.folder.write("weight.yaml", canary("weighed", { "canary-weight": "100" }));
    proxy.folder.write("new.yaml", nginxIngress("new", { "new.test/only/": "next" }, {}, { tls: "secure" }));
    await proxy.answers("https://new.test/only/", "next");
    await proxy.program.until(async () => (await answerers("http://weighed.test/")).join() === "next");
    expect((await get("http://weighed.test/")).seen?.headers.host).toBe("inherited");
    expect(await proxy.worker()).toBe(worker);
  });
});

it.each([
  ["http://secure.test/a/?b=/", 308, "https://secure.test/a/?b="],
  ["http://secure.test:8080/a/", 308, "https://secure.test/a"],
  ["http://relaxed.test/", 200, undefined],
  ["http://forced.test/a/", 308, "https://forced.test/a/"],
  ["http://moved.test/a?b", 301, "https://else.test/a?b"],
  ["http://moved.test/.well-known/acme-challenge/../../a", 404, undefined],
  ["http://moved-308.test/a", 308, "http://moved-308.test/new"],
  ["http://away.test/a", 307, "/new"],
  ["https://root.test/", 302, "https://root.test/app"],
  ["https://root.test/app", 200, undefined],
  ["http://www.bare.test:81/a?b", 308, "http://bare.test:81/a?b"],
  ["https://named.test/a", 308, "https://www.named.test/a"],
])("answers %s with %i and %s", async (address, status, location) => {
  const answer = await get(address);
  expect([answer.status, answer.headers.location]).toEqual([status, location]);
});

it("names its own port in a redirect if asked", async () => {
  expect((await get("http://ported.test/a")).headers.location).toBe(
    `https://ported.test:${proxy.httpsPort}/a`,
  );
});

it("rewrites by groups, and tells the prefix", async () => {
  const { seen } = await get("http://rewritten.test/App/x?y=1");
  expect([seen?.url, seen?.headers["x-forwarded-prefix"]]).toEqual(["/x?y=1", "/App"]);
});

it("serves an alias that no Ingress has, with the upstream's own host", async () => {
  expect((await get("http://second.test/")).seen?.headers.host).toBe("web.default.svc");
  expect((await get("http://plain.test/")).seen?.headers.host).toBe("plain.test");
});

it("answers preflights of allowed origins, and leaves the others to the endpoint", async () => {
  const ask = (host: string, origin: string) =>
    get(`http://${host}.test/`, { method: "OPTIONS", headers: { origin } });
  expect(await ask("cors", "https://any.test")).toMatchObject({
    status: 204,
    headers: { "access-control-allow-origin": "*", "access-control-allow-credentials": "true" },
  });
  const { headers } = await ask("cors-own", "https://X.a.test");
  expect(Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("access-")))).toEqual({
    "access-control-allow-origin": "https://X.a.test",
    "access-control-allow-methods": "GET",
    "access-control-allow-headers": "X-One",
    "access-control-expose-headers": "X-Two",
    "access-control-max-age": "60",
  });
  for (const origin of ["https://x.y.a.test", "https://b.test", "https://x.a.test.evil"]) {
    const answer = await ask("cors-own", origin);
    expect([answer.from, answer.headers["access-control-allow-origin"]]).toEqual(["web", undefined]);
  }
});

it("translates snippets that set headers, and keeps their text as text", async () => {
  const sent = { cookie: "c=two", "x-gone": "1", "x-absent": "forged", "x-answer": '{"x-secret":"1"}' };
  const { seen, headers } = await withHeaders("http://snippet.test/?q=one", sent);
  expect(headers).toMatchObject({
    "request-id": seen?.headers["x-request-id"],
    "x-text": `100% "it's" %[env(PATH)] #1`,
    "x-good": "yes",
    "x-host": "snippet.test",
    "x-custom": "$5 only",
  });
  expect(seen?.headers["x-asked"]).toBe("one two");
  expect([headers["x-secret"], seen?.headers["x-gone"], seen?.headers["x-absent"]]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  const failed = await answering("http://snippet.test/", {}, 500);
  expect([failed.headers["x-good"], failed.headers["x-always"]]).toEqual([undefined, "yes"]);
});

it("edits the endpoint's redirects and cookies", async () => {
  const { headers } = await answering("http://edited.test/", {
    location: "http://inner/a?b=1,2",
    refresh: "5; url=http://inner/c",
    "set-cookie": ["a=1; Domain=.Inner; Path=/v2/x; Secure", "b=2; domain=inner.test; path=/"],
  });
  expect(headers).toMatchObject({
    location: "https://edited.test/app/a?b=1,2",
    refresh: "5; url=https://edited.test/app/c",
    "set-cookie": ["a=1; Domain=edited.test; Path=/version2; Secure", "b=2; domain=inner.test; path=/"],
  });
});

it("has another Service make error pages, and stand in for one without endpoints", async () => {
  const page = await withHeaders("http://errors.test/a?b", { "x-status": "404", accept: "text/x" });
  expect(page).toMatchObject({ from: "pages", seen: { url: "/" } });
  expect(page.seen?.headers).toMatchObject({
    "x-code": "404",
    "x-format": "text/x",
    "x-original-uri": "/a?b",
    "x-ingress-name": "errors",
    "x-service-name": "web",
  });
  const long = await withHeaders("http://errors.test/", { "x-status": "404", accept: "x".repeat(10_000) });
  expect(long.body.length).toBeGreaterThan(10_000);
  expect((await answering("http://errors.test/", {}, 500)).from).toBe("web");
  expect((await answering("http://untouched.test/", {}, 404)).from).toBe("web");
  expect(await get("http://down.test/a")).toMatchObject({
    from: "pages",
    seen: { url: "/a", headers: { "x-code": "503" } },
  });
});

it("gives up on a silent endpoint", async () => {
  expect((await withHeaders("http://hasty.test/", { "x-wait": "3000" })).status).toBe(504);
});

describe("a canary", () => {
  it.each([
    ["header", {}, "web"],
    ["header", { "x-canary": "always" }, "next"],
    ["header", { cookie: "canary=always" }, "next"],
    ["header", { "x-canary": "never", cookie: "canary=always" }, "web"],
    ["header", { "x-canary": "maybe", cookie: "canary=always" }, "next"],
    ["valued", { "x-canary": "beta" }, "next"],
    ["valued", { "x-canary": "always" }, "web"],
  ])("of %s.test sends %j to %s", async (host, headers, wanted) => {
    expect(await answerers(`http://${host}.test/`, headers, 3)).toEqual([wanted]);
  });

  it("takes nothing from another namespace's Ingress", async () => {
    expect(await answerers("http://stolen.test/", {}, 5)).toEqual(["web"]);
    expect(await proxy.warning("a-canary-stolen", "CanaryIgnored")).toContain("namespace");
  });

  it("keeps each session on its side, unless it asks for the old behaviour", async () => {
    const cookieFor = async (host: string, headers: Record<string, string>) =>
      cookieOf(await withHeaders(`http://${host}.test/`, headers)).split(";")[0];
    const [ofCanary, ofMain] = [
      await cookieFor("stuck", { "x-canary": "yes" }),
      await cookieFor("stuck", {}),
    ];
    expect(await answerers("http://stuck.test/", { cookie: ofCanary }, 3)).toEqual(["next"]);
    expect(await answerers("http://stuck.test/", { cookie: ofMain, "x-canary": "yes" }, 3)).toEqual(["web"]);
    expect(await cookieFor("legacy", { "x-canary": "always" })).toBe("");
  });
});

describe("balancing", () => {
  it("takes turns, unless it hashes", async () => {
    expect(await answerers("http://spread.test/", {}, 6)).toEqual(["a", "b", "c"]);
    const sizes = async (host: string) => {
      const found: string[][] = [];
      for (const key of "abcdefghijkl")
        found.push(await answerers(`http://${host}.test/`, { "x-key": key }, 8));
      return [Math.max(...found.map(({ length }) => length)), new Set(found.flat()).size > 1];
    };
    expect(await sizes("hashed")).toEqual([1, true]);
    expect(await sizes("subset")).toEqual([2, true]);
  });

  it.each(["balanced", "persistent"])(
    "keeps a %s session with its endpoint, and sets its cookie once",
    async (host) => {
      const first = await get(`http://${host}.test/`);
      const cookie = cookieOf(first).split(";")[0];
      expect(await answerers(`http://${host}.test/`, { cookie }, 10)).toEqual([first.from]);
      expect(cookieOf(await withHeaders(`http://${host}.test/`, { cookie }))).toBe("");
      expect((await answerers(`http://${host}.test/`)).length).toBeGreaterThan(1);
    },
  );

  it("moves sessions to a new endpoint only if they are balanced, and replaces a cookie after a failure if asked", async () => {
    const sessions = async (host: string) => {
      const cookies: string[] = [];
      for (let turn = 0; turn < 30; turn++)
        cookies.push(cookieOf(await get(`http://${host}.test/`)).split(";")[0]);
      return async () => {
        const answers = await Promise.all(
          cookies.map((cookie) => withHeaders(`http://${host}.test/`, { cookie })),
        );
        return [[...new Set(answers.map(({ from }) => from))].sort().join(), answers.some(cookieOf)];
      };
    };
    const [shifting, staying, moving] = [
      await sessions("shifting"),
      await sessions("staying"),
      await sessions("moving"),
    ];
    proxy.folder.write("growing.yaml", service("growing", pool.slice(0, 2)));
    await proxy.answers("http://staying.test/", "b");
    await proxy.answers("http://shifting.test/", "b");
    expect([await shifting(), await staying()]).toEqual([
      ["a,b", false],
      ["a", false],
    ]);

    proxy.folder.write(
      "growing.yaml",
      service("growing", [{ host: "127.0.0.1", port: freePort() }, pool[2]]),
    );
    await proxy.program.until(async () => expect(await moving()).toEqual(["c", true]));
    await proxy.program.until(async () => expect(await shifting()).toEqual(["c", false]));
  });

  it("goes to the cluster IP if asked", async () => {
    expect((await get("http://direct.test/")).from).toBe("next");
  });

  it("gives HAProxy the algorithm and the time to connect", () => {
    expect(readFileSync(proxy.configFile, "utf8")).toMatch(
      /timeout connect 7000\n( .*\n)*? +balance leastconn/,
    );
  });

  it("gives the cookie its attributes", async () => {
    expect(cookieOf(await get("https://balanced.test/"))).toMatch(
      /^INGRESSCOOKIE=[^;]+; Path=\/; HttpOnly; Secure$/,
    );
    expect(cookieOf(await get("http://balanced.test/"))).not.toContain("Secure");
    expect(cookieOf(await get("http://persistent.test/"))).toMatch(
      /^route=[^;]+; Expires=\w+, .* GMT; Max-Age=60; Domain=persistent.test; Path=\/app; HttpOnly; Secure; SameSite=None$/,
    );
    expect(
      cookieOf(await withHeaders("http://persistent.test/", { "user-agent": "Chrome/55.0" })),
    ).not.toContain("SameSite");
  });
});
