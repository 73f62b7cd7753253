import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer as createTcpServer, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import { type Bind, startBind } from "../harness/bind.js";
import { onCleanup } from "../harness/cleanup.js";
import {
  type Address,
  annotations,
  echo,
  endpointSlice,
  ingress,
  type RequestOptions,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import { freePort, listen, makeCertificate, run } from "../harness/index.js";

let proxy: ServedFolder;
let bind: Bind;
let blue: Address;
let green: Address;
let greener: Address;
let authService: Address;
const heardByAgent: string[] = [];
const held: (() => void)[] = [];
const questions: Buffer[] = [];
const [guardedPort, lingeringPort, finishedPort] = [freePort(), freePort(), freePort()];

const local = (port: number): Address => ({ host: "127.0.0.1", port });
const get = (name: string, options?: RequestOptions, path = "/") =>
  proxy.get(`http://${name}.test${path}`, options);
const answerers = async (name: string, options?: RequestOptions) =>
  new Set((await Promise.all(Array.from({ length: 12 }, () => get(name, options)))).map(({ from }) => from));
const cookieOf = async (name: string) => (await get(name)).headers["set-cookie"]?.[0] ?? "";

/** How many answers HAProxy has had from BIND. */
const validAnswers = async () => Number(/ valid: +(\d+)/.exec(await proxy.admin("show resolvers bind"))?.[1]);

/** HAProxy's report on the servers of a Service. */
async function serversOf(name: string): Promise<Record<string, string>[]> {
  const [heading, ...rows] = (await proxy.admin("show stat")).split("\n").map((row) => row.split(","));
  const own = rows.filter(
    ([backend, server]) => backend.startsWith(`default_${name}_`) && server !== "BACKEND",
  );
  return own.map((row) => Object.fromEntries(heading.map((column, index) => [column, row[index]])));
}

/** The host `NAME.test`, with a Service of its own whose endpoints are the Pods `pod0`, `pod1` and so on. */
function site(name: string, addresses: Address[], keys: Record<string, string>, states: object[] = []) {
  const slices = addresses.map((address, index) =>
    endpointSlice(name, address, index, {
      targetRef: { name: `pod${index}`, uid: `uid-${index}` },
      ...states[index],
    }),
  );
  return [
    ingress(name, { [`${name}.test`]: name }, { keys: { "balance-algorithm": "roundrobin", ...keys } }),
    ...service(name, []),
    ...slices,
  ];
}

/** Lets in who sends the token, and tells what it was asked. */
const authenticator = createServer(({ method, url, headers }, response) => {
  response.setHeader(
    "x-asked",
    JSON.stringify({ method, url, host: headers.host, extra: headers["x-extra"] }),
  );
  if (headers["x-token"] === "good") response.setHeader("x-auth-request-email", "ann@a.test").end();
  else response.writeHead(401, { "www-authenticate": "Bearer" }).end("Who are you?");
});

async function checkedSites() {
  const sick = await listen(
    createServer((request, response) =>
      request.url === "/health" ? response.writeHead(500).end() : echo("sick")(request, response),
    ),
  );
  const agent = await listen(
    createTcpServer((socket) =>
      socket
        .on("error", () => undefined)
        .once("data", (greeting) => {
          heardByAgent.push(String(greeting));
          socket.end("50%\n");
        }),
    ),
  );
  const often = { "health-check-interval": "200ms" };
  return [
    site("checked", [blue, local(sick)], {
      ...often,
      "health-check-uri": "/health",
      "health-check-rise-count": "4",
      "health-check-fall-count": "5",
    }),
    site("side-port", [blue], { "backend-check-interval": "200ms", "health-check-port": String(freePort()) }),
    site("side-address", [blue], { ...often, "health-check-addr": "127.0.0.2" }),
    site("agent", [{ ...blue, host: "127.0.0.2" }], {
      "initial-weight": "100",
      "agent-check-port": String(agent),
      "agent-check-addr": "127.0.0.1",
      "agent-check-interval": "200ms",
      "agent-check-send": "how are you\\n",
    }),
  ];
}

async function connectionSites() {
  const slow = local(await listen(createServer((_, response) => held.push(() => response.end()))));
  const prefaced = await listen(
    createTcpServer((socket) =>
      socket
        .on("error", () => undefined)
        .once("data", (data) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${data}`)),
    ),
  );
  const secure = local(
    await listen(
      createHttpsServer(await makeCertificate(), ({ socket }, response) =>
        response.end(`${(socket as TLSSocket).getProtocol()} ${(socket as TLSSocket).getCipher().name}`),
      ),
    ),
  );
  const tunnel = await listen(
    createServer().on("upgrade", (_, socket) =>
      socket
        .on("error", () => undefined)
        .write("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"),
    ),
  );
  // Other test files add addresses to `lo`. A label of its own makes this one an interface apart.
  await run("ip", ["address", "replace", "127.0.9.9/32", "dev", "lo", "label", "lo-source"]);
  const source = await listen(
    createServer(({ socket }, response) => response.end(socket.remoteAddress)),
    "127.0.0.2",
  );
  const halfOpen = (greet: (socket: Socket) => void) =>
    listen(
      createTcpServer({ allowHalfOpen: true }, (socket) => greet(socket.on("error", () => undefined))),
    ).then(local);
  const mute = await halfOpen(() => undefined);
  const tcp = (name: string, port: number, keys = {}) =>
    ingress(name, { "": name }, { keys: { "tcp-service-port": String(port), ...keys } });
  return [
    [
      tcp("lingering", lingeringPort, { "timeout-server-fin": "200ms" }),
      ...service("lingering", await halfOpen((socket) => socket.write("hello"))),
    ],
    [tcp("finished", finishedPort), ...service("finished", await halfOpen((socket) => socket.end("bye")))],
    site("queued", [slow], { "maxconn-server": "1", "maxqueue-server": "7", "timeout-queue": "100ms" }),
    site("impatient", [local(await listen(createServer()))], {
      "timeout-server": "100ms",
      "http-response-504": "503 Later\nretry-after: 5",
    }),
    site("mute", [mute], { "secure-backends": "true" }),
    site("hasty", [mute], { "secure-backends": "true", "timeout-connect": "50ms" }),
    site("tunnel", [local(tunnel)], { "timeout-tunnel": "200ms" }),
    site("prefaced", [local(prefaced)], { "proxy-protocol": "v1" }),
    site("tls12", [secure], {
      "secure-backends": "true",
      "ssl-options-backend": "ssl-max-ver TLSv1.2",
      "ssl-ciphers-backend": "ECDHE-ECDSA-CHACHA20-POLY1305",
    }),
    site("tls13", [secure], {
      "backend-protocol": "h1-ssl",
      "ssl-cipher-suites-backend": "TLS_CHACHA20_POLY1305_SHA256",
    }),
    site("sourced", [{ host: "127.0.0.2", port: source }], { "source-address-intf": "nowhere,lo-source" }),
  ];
}

function authSites() {
  const at = `127.0.0.1:${authService.port}`;
  return [
    site("authed", [blue], { "auth-url": "svc://auth:80/check?a=%20" }),
    site("picky", [blue], {
      "auth-url": `http://localhost:${authService.port}`,
      "auth-method": "*",
      "auth-headers-request": "X-Tok*",
      "auth-headers-succeed": "X-Asked,X-User-*",
      "auth-headers-fail": "-",
    }),
    site("signin", [blue], { "auth-url": `http://${at}`, "auth-signin": "https://login.test/?rd=%[path]" }),
    site("unasked", [blue], { "auth-url": `http://127.0.0.1:${freePort()}` }),
    site("foreign", [blue], { "auth-url": "svc://other/auth:80" }),
    site("early", [blue], { "auth-url": `http://${at}`, "auth-external-placement": "frontend" }),
    site("no-proxy", [blue], { oauth: "oauth2_proxy" }),
    ingress(
      "oauth",
      { "oauth.test": "authed", "oauth.test/sso": "auth" },
      {
        keys: {
          oauth: "oauth2_proxy",
          "oauth-uri-prefix": "/sso",
          "oauth-headers": "X-Asked,X-Mail:req.auth_response_header.x_auth_request_email",
        },
      },
    ),
  ];
}

beforeAll(async () => {
  [blue, green, greener] = await Promise.all(["blue", "green", "greener"].map((name) => startEcho(name)));
  authService = local(await listen(authenticator));
  const records = `resolved.default.svc A 127.0.0.1
    shrinking.default.svc A 127.0.0.6
    shrinking.default.svc A 127.0.0.7`;
  bind = await startBind({ zones: { "cluster.test": records } });
  const deaf = createSocket("udp4").on("message", (question) => questions.push(question));
  await once(deaf.bind(0, "127.0.0.1"), "listening");
  onCleanup(() => void deaf.close());
  const all = [blue, green, greener];
  const sticky = { affinity: "cookie" };
  const bareService = (name: string, spec: object, keys: Record<string, string>) => [
    ingress(name, { [`${name}.test`]: name }),
    { apiVersion: "v1", kind: "Service", metadata: { name, annotations: annotations(keys) }, spec },
  ];
  const setsCookie = local(
    await listen(createServer((_, response) => response.setHeader("set-cookie", "own=value").end())),
  );
  const upstream = ingress(
    "upstream",
    { "upstream.test": "upstream" },
    { keys: { "service-upstream": "true" } },
  );
  upstream.spec.rules[0].http.paths[0].backend.service.port.number = green.port;

  const sites = [
    ...["blue", "green", "green"].map((group, index) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: `pod${index}`, labels: { group } },
    })),
    site("sticky", all, sticky),
    site("stuck", [local(freePort()), blue], {
      ...sticky,
      "session-cookie-dynamic": "false",
      "backend-server-naming": "pod",
    }),
    site("named", [blue], {
      ...sticky,
      "session-cookie-name": "S",
      "session-cookie-dynamic": "false",
      "backend-server-naming": "pod",
      "session-cookie-keywords": "nocache",
      "session-cookie-domain": "a.test",
      "session-cookie-same-site": "true",
    }),
    site("by-uid", [blue], {
      ...sticky,
      "session-cookie-dynamic": "false",
      "session-cookie-value-strategy": "pod-uid",
      "session-cookie-shared": "true",
      "assign-backend-server-id": "true",
    }),
    site("prefixed", [setsCookie], {
      ...sticky,
      "session-cookie-name": "own",
      "session-cookie-strategy": "prefix",
    }),
    site("preserved", [setsCookie], {
      ...sticky,
      "session-cookie-name": "own",
      "session-cookie-preserve": "true",
    }),
    site("by-group", all, { "blue-green-balance": "group=blue=1,group=green=4" }),
    site("by-pod", all, { "blue-green-deploy": "group=blue=1,group=green=4", "blue-green-mode": "pod" }),
    site("chosen", all, {
      "blue-green-balance": "group=blue=1",
      "blue-green-header": "X-Group:group",
      "blue-green-cookie": "g:group",
    }),
    bareService("resolved", { ports: [{ port: 80, targetPort: green.port }] }, { "use-resolver": "bind" }),
    bareService("shrinking", { ports: [{ port: 80 }] }, { "use-resolver": "bind" }),
    bareService("unresolved", { ports: [{ port: 80 }] }, { "use-resolver": "deaf" }),
    upstream,
    bareService("upstream", { clusterIP: "127.0.0.1", ports: [{ port: green.port }] }, {})[1],
    ingress(
      "guarded",
      { "": "sticky" },
      { keys: { "tcp-service-port": String(guardedPort), "allowlist-source-range": "127.0.1.1" } },
    ),
    ...(await checkedSites()),
    ...(await connectionSites()),
    ...authSites(),
  ];
  proxy = await serveFolder(
    {
      "all.yaml": sites.flat(),
      "auth.yaml": service("auth", authService),
      "draining.yaml": site("draining", [blue], sticky),
    },
    {
      keys: {
        "drain-support": "true",
        "drain-support-redispatch": "false",
        "dns-resolvers": `bind=${bind.nameserver}\ndeaf=127.0.0.1:${deaf.address().port}`,
        "dns-accepted-payload-size": "1234",
        "dns-timeout-retry": "30ms",
        "dns-hold-valid": "30ms",
        "dns-hold-obsolete": "1h",
        "timeout-client-fin": "200ms",
        "dns-cluster-domain": "cluster.test",
      },
    },
  );
  await proxy.answers("http://draining.test/", "blue");
});

describe("a cookie", () => {
  it("keeps a client with one endpoint", async () => {
    const { from, headers } = await get("sticky");
    const [cookie] = headers["set-cookie"] ?? [];
    expect(cookie).toMatch(/^INGRESSCOOKIE=\w+; path=\/; HttpOnly$/);
    expect(await answerers("sticky", { headers: { cookie: cookie.split(";")[0] } })).toEqual(new Set([from]));
    expect((await answerers("sticky")).size).toBe(3);
  });

  it.each([
    ["named", /^S=pod0; path=\/; domain=a.test; Secure; SameSite=None$/],
    ["by-uid", /^INGRESSCOOKIE=uid-0; path=\/; domain=by-uid.test; HttpOnly$/],
    ["prefixed", /^own=\w+~value$/],
    ["preserved", /^own=value$/],
  ])("of %s is written as the keys say", async (name, pattern) => {
    expect(await cookieOf(name)).toMatch(pattern);
  });

  it("still reaches an endpoint that drains, with no reload", async () => {
    const worker = await proxy.worker();
    const headers = { cookie: (await cookieOf("draining")).split(";")[0] };
    proxy.folder.write(
      "draining.yaml",
      site("draining", [blue, green], { affinity: "cookie" }, [{ conditions: { ready: false } }]),
    );
    await proxy.program.until(async () => [...(await answerers("draining"))].join() === "green");
    expect(await answerers("draining", { headers })).toEqual(new Set(["blue"]));
    expect(await proxy.worker()).toBe(worker);
  });

  it("for a dead endpoint is not sent to another, if the keys forbid it", async () => {
    expect((await get("stuck", { headers: { cookie: "INGRESSCOOKIE=pod0" } })).status).toBe(503);
  });
});

describe("blue-green", () => {
  it.each([
    ["by-group", ["128", "256", "256"]],
    ["by-pod", ["1", "4", "4"]],
  ])("weighs the Pods of %s", async (name, weights) => {
    expect((await serversOf(name)).map(({ weight }) => weight)).toEqual(weights);
  });

  it("lets a header, and then a cookie, choose a group", async () => {
    expect(await answerers("chosen")).toEqual(new Set(["blue"]));
    expect(await answerers("chosen", { headers: { "x-group": "green", cookie: "g=blue" } })).toEqual(
      new Set(["green", "greener"]),
    );
    expect(await answerers("chosen", { headers: { "x-group": "red", cookie: "a=b; g=green" } })).toEqual(
      new Set(["green", "greener"]),
    );
  });
});

describe("a check", () => {
  it("takes out an endpoint that fails at its path", async () => {
    await proxy.program.until(async () => [...(await answerers("checked"))].join() === "blue");
    expect((await serversOf("checked"))[0]).toMatchObject({ check_rise: "4", check_fall: "5" });
  });

  it.each(["side-port", "side-address"])("of %s goes where the keys say", async (name) => {
    await proxy.program.until(async () => (await serversOf(name))[0].status === "DOWN");
    expect((await serversOf(name))[0].check_status).toContain("L4CON");
  });

  it("by an agent sets the weight", async () => {
    await proxy.program.until(async () => (await serversOf("agent"))[0].weight === "50");
    expect(heardByAgent[0]).toBe("how are you\n");
  });
});

describe("an endpoint", () => {
  it("is given no more requests than it may have, and others wait only so long", async () => {
    const first = get("queued");
    await proxy.program.until(() => held.length > 0);
    expect((await get("queued")).status).toBe(503);
    held[0]();
    expect((await first).status).toBe(200);
    expect((await serversOf("queued"))[0].qlimit).toBe("7");
  });

  it("that stays silent is given up on, with the Ingress's own answer", async () => {
    expect(await get("impatient")).toMatchObject({ status: 503, headers: { "retry-after": "5" } });
  });

  it("loses a tunnel that is idle", async () => {
    const socket = connect(proxy.httpPort, "127.0.0.1");
    socket.write("GET / HTTP/1.1\r\nHost: tunnel.test\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n");
    expect(await text(socket)).toContain("HTTP/1.1 101");
  });

  it.each([
    ["prefaced", "PROXY TCP4 127.0.0.1"],
    ["tls12", "TLSv1.2 ECDHE-ECDSA-CHACHA20-POLY1305"],
    ["tls13", "TLSv1.3 TLS_CHACHA20_POLY1305_SHA256"],
    ["sourced", "127.0.9.9"],
  ])("of %s is connected to with %s", async (name, seen) => {
    expect((await get(name)).body).toContain(seen);
  });

  it("that lingers after its client has finished is dropped, as is a client that lingers", async () => {
    expect(await text(connect(lingeringPort, "127.0.0.1").end("hello"))).toBe("hello");
    const client = connect({ port: finishedPort, host: "127.0.0.1", allowHalfOpen: true });
    await once(client.resume(), "end");
    await proxy.program.until(async () => !(await proxy.admin("show sess")).includes("be=default_finished"));
    client.destroy();
  });

  it("is looked up with the size of answer that the keys offer", async () => {
    await proxy.program.until(() => questions.length > 0);
    // A question ends with its OPT record, whose class is that size (RFC 6891, 6.1.2).
    expect(questions[0].readUInt16BE(questions[0].length - 8)).toBe(1234);
  });

  // At the default of a question a second, neither count would be reached in time.
  it("is looked up as often as the keys say, whether or not the name server answers", async () => {
    await proxy.program.until(async () => (await validAnswers()) > 150 && questions.length > 150);
  });

  it("that has left the name server's answers is kept for a while", async () => {
    await proxy.program.until(async () => (await proxy.admin("show servers state")).includes(" 127.0.0.7 "));
    await bind.update("delete shrinking.default.svc.cluster.test A 127.0.0.7");
    const before = await validAnswers();
    await proxy.program.until(async () => (await validAnswers()) > before + 20);
    expect(await proxy.admin("show servers state")).toContain(" 127.0.0.7 ");
  });

  it("that never finishes its handshake is given up on sooner, if the key says so", async () => {
    const usual = get("mute").then(() => "usual");
    expect(await Promise.race([usual, get("hasty").then(({ status }) => status)])).toBe(503);
    usual.catch(() => undefined);
  });

  it("is numbered by its Pod", async () => {
    expect(Number((await serversOf("by-uid"))[0].sid)).toBeGreaterThan(1000);
  });

  it.each(["resolved", "upstream"])("of %s is found without a slice", async (name) => {
    expect((await proxy.answers(`http://${name}.test/`, "green")).status).toBe(200);
  });

  it("of a TCP service is reached only from an allowed address", async () => {
    const from = (localAddress: string) => get("any", { port: guardedPort, localAddress });
    expect((await from("127.0.1.1")).status).toBe(200);
    await expect(from("127.0.1.2")).rejects.toThrow();
  });
});

describe("an authentication service", () => {
  const good = { "x-token": "good", "x-extra": "shown", "x-user-role": "admin" };

  it("lets a request through, body and all, and adds its headers", async () => {
    const { seen } = await get("authed", { method: "POST", body: "data", headers: good });
    expect(seen?.headers).toMatchObject({ "x-auth-request-email": "ann@a.test", "content-length": "4" });
    expect(JSON.parse(String(seen?.headers["x-asked"]))).toEqual({
      method: "GET",
      url: "/check?a=%20",
      host: "authed.test",
      extra: "shown",
    });
  });

  it("answers a client that it refuses", async () => {
    expect(await get("authed")).toMatchObject({
      status: 401,
      body: "Who are you?",
      headers: { "www-authenticate": "Bearer" },
    });
    expect(await get("signin", {}, "/a")).toMatchObject({
      status: 302,
      headers: { location: "https://login.test/?rd=/a" },
    });
    expect((await get("signin", { headers: good })).from).toBe("blue");
  });

  it("exchanges only the headers that are listed", async () => {
    const { seen } = await proxy.answers("http://picky.test/", "blue", { method: "PUT", headers: good });
    expect(JSON.parse(String(seen?.headers["x-asked"]))).toEqual({
      method: "PUT",
      url: "/",
      host: `localhost:${authService.port}`,
    });
    expect(seen?.headers).not.toHaveProperty("x-auth-request-email");
    expect(seen?.headers).not.toHaveProperty("x-user-role");
    expect((await get("picky")).headers).not.toHaveProperty("www-authenticate");
  });

  it.each(["unasked", "foreign", "early", "no-proxy"])("that cannot be asked closes %s", async (name) => {
    expect((await get(name, { headers: good })).status).toBe(503);
  });

  it("may be an oauth2-proxy on the same host", async () => {
    expect((await get("oauth", {}, "/a")).headers.location).toBe("/sso/start?rd=/a");
    expect((await get("oauth", {}, "/sso/start")).body).toBe("Who are you?");
    const { seen } = await get("oauth", { headers: good });
    expect(seen?.headers).toMatchObject({
      "x-mail": "ann@a.test",
      "x-asked": expect.stringContaining("/sso/auth"),
    });
  });

  it("is followed to new endpoints with no reload", async () => {
    const worker = await proxy.worker();
    proxy.folder.write("auth.yaml", service("auth", green));
    await proxy.answers("http://authed.test/", "blue");
    expect(await proxy.worker()).toBe(worker);
  });
});
