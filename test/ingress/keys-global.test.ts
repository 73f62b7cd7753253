import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import { onCleanup } from "../harness/cleanup.js";
import {
  configMap,
  echo,
  ingress,
  type RequestOptions,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  freePort,
  isListening,
  type KeyPair,
  listen,
  type Manifest,
  makeCA,
  makeCertificate,
  openssl,
} from "../harness/index.js";

const port = Object.fromEntries(
  [
    "stats",
    "healthz",
    "metrics",
    "offloaded",
    "second",
    "inner",
    "innerTls",
    "bound",
    "boundTls",
    "moved",
    "movedTls",
    "tcp",
    "listed",
    "refused",
  ].map((name) => [name, freePort()]),
);
const logged: string[] = [];
let proxy: ServedFolder;
let client: KeyPair;
let dhParameters: string;
let syslogPort: number;
let generation = 0;

const get = (address: string, options?: RequestOptions) => proxy.get(address, options);
const logLine = (part: string) =>
  proxy.program.until(() => logged.find((line) => line.includes(part)) ?? false);
const reported = async (field: string) =>
  new RegExp(`^${field}: (.*)`, "m").exec(await proxy.admin("show info"))?.[1];
const statusFile = async () => readFileSync(`/proc/${await proxy.worker()}/status`, "utf8");

/** Sends text on a new connection, and gives all that comes back until the proxy closes it. */
function exchange(to: number, sent: string, host = "127.0.0.1"): Promise<string> {
  const socket = connect(to, host);
  socket.write(sent);
  return text(socket);
}

/** Replaces the global keys, and waits for the HAProxy that has them. */
async function configure(keys: Record<string, string>) {
  const description = `generation-${++generation}`;
  proxy.configure({ ...keys, "config-global": `description ${description}` });
  await proxy.program.until(async () => (await reported("description")) === description);
}

beforeAll(async () => {
  const syslog = createSocket("udp4").on("message", (line) => logged.push(String(line)));
  await once(syslog.bind(0, "127.0.0.1"), "listening");
  onCleanup(() => void syslog.close());
  syslogPort = syslog.address().port;

  const ca = await makeCA();
  client = await makeCertificate({ issuer: ca });
  dhParameters = await openssl(["genpkey", "-genparam", "-algorithm", "DH", "-pkeyopt", "group:ffdhe3072"]);
  const abroad = (manifest: Manifest) => ({
    ...manifest,
    metadata: { ...manifest.metadata, namespace: "other" },
  });
  const pair = await makeCertificate({ altNames: ["DNS:inside.test"], issuer: ca });
  const secure = await listen(
    createHttpsServer({ cert: pair.cert, key: pair.key, ca: ca.cert, requestCert: true }, echo("secure")),
  );
  const toSecure = {
    "secure-backends": "true",
    "secure-crt-secret": "other/client",
    "secure-verify-ca-secret": "other/ca",
  };
  const app = await startEcho("app");
  const named = (name: string, keys = {}, tls?: string | true) =>
    ingress(name, { [`${name}.test`]: "app" }, { keys, tls });
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...service("app", app),
        ...service("other", await startEcho("other")),
        ...service("silent", { host: "127.0.0.1", port: await listen(createServer()) }),
        secret("ca", { "ca.crt": ca.cert }),
        ...[
          secret("users", { auth: "ann::pass" }),
          secret("ca", { "ca.crt": ca.cert }),
          tlsSecret("client", client),
          ...service("guard", await startEcho("guard")),
        ].map(abroad),
        ...service("secure", { host: "127.0.0.1", port: secure }),
        named("abroad", { "auth-tls-secret": "other/ca", "auth-url": "svc://other/guard:80" }, true),
        ingress(
          "shown",
          { "shown.test": "secure" },
          { keys: { ...toSecure, "secure-verify-hostname": "inside.test" } },
        ),
        ingress(
          "misnamed",
          { "misnamed.test": "secure" },
          { keys: { ...toSecure, "secure-verify-hostname": "outside.test" } },
        ),
        secret("dh", { "dhparam.pem": dhParameters }),
        tlsSecret("rsa", await makeCertificate({ subject: "/CN=rsa.test", key: "rsa" })),
        named("plain", { "var-namespace": "true" }),
        named("secure", {}, true),
        named("rsa", {}, "rsa"),
        named("mutual", { "auth-tls-secret": "ca" }, true),
        named("sticky", { affinity: "cookie" }),
        named("moved", { "redirect-to": "/elsewhere" }),
        named("authed", { "auth-url": "svc://app:80/check" }),
        named("far", { "auth-secret": "other/users" }),
        named("sealed", { "ssl-passthrough": "true" }),
        named("through", { "ssl-passthrough": "true", "ssl-passthrough-http-port": "80" }),
        named(
          "inner",
          { "http-frontend": "inner", "http-passthrough": "true", "use-forwarded-proto": "false" },
          true,
        ),
        named(
          "bound",
          {
            "http-frontend": "bound",
            "bind-http": `127.0.0.2:${port.moved}`,
            "bind-https": `127.0.0.2:${port.movedTls}`,
          },
          true,
        ),
        ingress("silent", { "silent.test": "silent" }),
        ingress("part", { "a.wild.test/a": "app" }),
        ingress("wild", { "*.wild.test": "other" }),
        ingress(
          "ordered",
          { "ordered.test/app": "app", "ImplementationSpecific ordered.test/a.+": "other" },
          { keys: { "path-type": "regex" } },
        ),
        ingress(
          "tcp",
          { "": "app" },
          { keys: { "tcp-service-port": String(port.tcp), "tcp-service-log-format": "own-tcp %ci" } },
        ),
        ingress(
          "refused",
          { "": "app" },
          { keys: { "tcp-service-port": String(port.refused), "config-tcp-service": "timeout client 1m" } },
        ),
        configMap("tcp", { [port.listed]: "default/app:80" }),
      ],
    },
    { flags: ["--tcp-services-configmap", "default/tcp", "--track-old-instances"] },
  );
  await proxy.answers("http://plain.test/", "app");
});

describe("with no global key", () => {
  it("a path falls through to a wildcard, and a prefix wins over a regular expression", async () => {
    expect((await get("http://a.wild.test/b")).from).toBe("other");
    expect((await get("http://ordered.test/app")).from).toBe("app");
  });

  it("an Ingress of an unknown frontend is served nowhere, and a TCP port with a snippet is closed", async () => {
    expect((await get("http://inner.test/")).status).toBe(404);
    expect(await proxy.warning("inner", "RouteClosed")).toContain("http-frontends lacks");
    await expect(get("http://any.test/", { port: port.refused })).rejects.toThrow();
  });
});

describe("with many global keys", () => {
  let usualCookie: string | undefined;
  const cookie = async () => (await get("http://sticky.test/")).headers["set-cookie"]?.[0];

  beforeAll(async () => {
    usualCookie = await cookie();
    await configure({
      ...{
        "stats-port": String(port.stats),
        "bind-ip-addr-stats": "127.0.0.1",
        "stats-auth": "ann:it's #1",
        "stats-ssl-cert": "default/rsa",
      },
      ...{ "healthz-port": String(port.healthz), "bind-ip-addr-healthz": "127.0.0.2" },
      ...{
        "prometheus-port": String(port.metrics),
        "bind-ip-addr-prometheus": "127.0.0.1",
        "http-response-prometheus-root": "x-own: yes\n\nHello",
      },
      ...{
        "syslog-endpoint": `127.0.0.1:${syslogPort}`,
        "syslog-format": "rfc3164",
        "syslog-tag": "edge",
        "syslog-length": "200",
      },
      ...{
        "http-log-format": String.raw`own-http\ %[var(txn.namespace)]\ %HP`,
        "https-log-format": "own-tls %ci",
        "tcp-log-format": "'own-listed %ci'",
        "auth-log-format": "own-auth %HP",
      },
      ...{
        forwardfor: "update",
        "real-ip-hdr": "X-Peer",
        "ssl-headers-prefix": "Tls",
        "auth-tls-default-secret": "default/ca",
      },
      ...{
        "ssl-redirect-code": "308",
        "no-tls-redirect-locations": "/open",
        "no-redirect-locations": "/stay",
      },
      ...{
        "default-backend-redirect": "https://home.test/",
        "default-backend-redirect-code": "301",
        "strict-host": "true",
        "path-type-order": "exact,regex,prefix,begin",
      },
      ...{
        "max-connections": "321",
        nbthread: "1",
        "cpu-map": "1/1 0",
        "cookie-key": "another",
        "cross-namespace-secrets-passwd": "allow",
      },
      ...{ "ssl-options": "no-tlsv13", "ssl-dh-param": "default/dh", "ssl-dh-default-max-size": "4096" },
      ...{
        "cross-namespace-secrets-ca": "allow",
        "cross-namespace-secrets-crt": "allow",
        "cross-namespace-services": "allow",
      },
      ...{
        "http-passthrough-port": String(port.offloaded),
        "bind-http": `127.0.0.1:${proxy.httpPort},127.0.0.1:${port.second}`,
        "allow-local-bind": "true",
      },
      "http-frontends": `inner=${port.inner}/${port.innerTls}\nbound=${port.bound}/${port.boundTls}`,
      "config-defaults": "option forwardfor header x-defaults",
      "config-sections": "backend own\n  http-request return status 418",
      "config-frontend-early": "http-request add-header x-order early%[var(txn.path)]",
      "config-frontend": "use_backend own if { path /tea }",
      "config-frontend-late": "http-request add-header x-order late%[var(txn.path)]",
      "config-proxy":
        "_front_http\n  http-request add-header x-order front\ndefault_app_80\n  http-request add-header x-order back",
      "config-tcp": "tcp-request content reject if { src 127.0.1.1 }",
      "config-tcp-service": "tcp-request content reject if { src 127.0.1.2 }",
    });
    await proxy.answers("http://far.test/", 401);
    await proxy.answers("http://inner.test/", "app", { port: port.inner });
  });

  it("HAProxy shows its statistics, health and metrics", async () => {
    const stats = (login: string) =>
      get("https://any.test/;csv", { port: port.stats, headers: { authorization: `Basic ${btoa(login)}` } });
    expect(await stats("ann:it's #1")).toMatchObject({
      body: expect.stringContaining("default_app_80"),
      certificate: { subject: { CN: "rsa.test" } },
    });
    expect((await stats("ann:guess")).status).toBe(401);
    expect(await exchange(port.healthz, "GET /healthz HTTP/1.0\r\n\r\n", "127.0.0.2")).toContain(" 200 ");
    expect((await get("http://any.test/metrics", { port: port.metrics })).body).toContain("haproxy_process_");
    expect(await get("http://any.test/", { port: port.metrics })).toMatchObject({
      body: "Hello\n",
      headers: { "x-own": "yes" },
    });
    const elsewhere = [
      isListening(port.healthz),
      isListening(port.stats, "127.0.0.2"),
      isListening(port.metrics, "127.0.0.2"),
    ];
    expect(await Promise.all(elsewhere)).toEqual([false, false, false]);
  });

  it("each kind of traffic is logged in its own format", async () => {
    await get(`http://plain.test/${"x".repeat(300)}`);
    await get("https://authed.test/");
    await get("http://authed.test/");
    for (const to of [port.tcp, port.listed]) await get("http://any.test/", { port: to });
    const line = await logLine("own-http default /xxx");
    expect(line).toMatch(/^<\d+>\w{3} .* edge\[\d+\]: own-http/);
    expect(line.length).toBeLessThanOrEqual(201);
    for (const part of ["own-tls 127.0.0.1", "own-tcp 127.0.0.1", "own-listed 127.0.0.1", "own-auth /check"])
      expect(await logLine(part)).toContain("edge");
  });

  it("snippets stand where they should", async () => {
    expect((await get("http://plain.test/p")).seen?.headers).toMatchObject({
      "x-order": "early, late/p, front, back",
      "x-defaults": "127.0.0.1",
    });
    expect((await get("http://plain.test/tea")).status).toBe(418);
    const reaches = (to: number, localAddress: string) =>
      get("http://any.test/", { port: to, localAddress }).then(Boolean, () => false);
    expect([await reaches(port.listed, "127.0.1.1"), await reaches(port.listed, "127.0.1.2")]).toEqual([
      false,
      true,
    ]);
    expect([await reaches(port.tcp, "127.0.1.1"), await reaches(port.tcp, "127.0.1.2")]).toEqual([
      true,
      false,
    ]);
  });

  it.each([
    ["http://secure.test/a", "308 https://secure.test/a"],
    ["http://secure.test/open/a", "200 app"],
    ["http://moved.test/a", "302 /elsewhere"],
    ["http://moved.test/stay", "200 app"],
    ["http://unknown.test/", "301 https://home.test/"],
    ["http://a.wild.test/b", "301 https://home.test/"],
    ["http://ordered.test/app", "200 other"],
  ])("%s gets %s", async (address, expected) => {
    const { status, headers, from } = await get(address);
    expect(`${status} ${headers.location ?? from}`).toBe(expected);
  });

  it("endpoints hear of the client under other names, even of one that sends no server name", async () => {
    const { seen } = await get("https://mutual.test/", {
      servername: "",
      clientCertificate: client,
      headers: { "x-forwarded-for": "10.0.0.1" },
    });
    expect(seen?.headers).toMatchObject({
      "x-forwarded-for": "10.0.0.1, 127.0.0.1",
      "x-peer": "127.0.0.1",
      "tls-client-cn": "test",
    });
  });

  it("a port behind a load balancer counts as HTTPS if that says so", async () => {
    const headers = { "x-forwarded-proto": "https", "tls-client-cn": "ann" };
    const answer = await get("http://secure.test/", { port: port.offloaded, headers });
    expect(answer).toMatchObject({
      seen: { headers },
      headers: { "strict-transport-security": expect.any(String) },
    });
    expect((await get("http://plain.test/", { port: port.offloaded })).headers.location).toBe(
      "https://plain.test/",
    );
  });

  it("each frontend serves its own Ingresses, on its own addresses", async () => {
    expect((await get("https://inner.test/", { port: port.innerTls })).from).toBe("app");
    expect((await get("http://inner.test/")).status).toBe(301);
    expect((await get("http://plain.test/", { port: port.inner })).status).toBe(301);
    expect((await get("http://plain.test/", { port: port.second })).from).toBe("app");
    expect(
      await exchange(port.moved, "GET /open HTTP/1.0\r\nHost: bound.test\r\n\r\n", "127.0.0.2"),
    ).toContain("x-echo");
    expect([await isListening(port.movedTls, "127.0.0.2"), await isListening(port.boundTls)]).toEqual([
      true,
      false,
    ]);
  });

  it("the process, the handshake and cookies are tuned", async () => {
    expect([await reported("Maxconn"), await reported("Nbthread")]).toEqual(["321", "1"]);
    expect(await statusFile()).toMatch(/Cpus_allowed_list:\s+0\n/);
    expect(await tlsVersion()).toBe("TLSv1.2");
    expect(await cookie()).not.toBe(usualCookie);
  });

  // Not every build of OpenSSL has a DHE cipher with which to see the group in a handshake.
  it("HAProxy has loaded the group for DHE ciphers", () => {
    const configuration = readFileSync(proxy.configFile, "utf8");
    const [, file = ""] = /ssl-dh-param-file (.*)/.exec(configuration) ?? [];
    expect(readFileSync(file, "utf8")).toBe(dhParameters);
    expect(configuration).toContain("tune.ssl.default-dh-param 4096\n");
  });

  it("keys may name Secrets and Services of other namespaces", async () => {
    expect(
      (await proxy.answers("https://abroad.test/", "app", { clientCertificate: client })).seen?.headers[
        "x-echo"
      ],
    ).toBe("guard");
    expect((await proxy.answers("http://shown.test/", "secure")).status).toBe(200);
    expect((await get("http://misnamed.test/")).status).toBe(503);
  });

  it("a host that passes TLS through redirects plain HTTP as other hosts do, but for ACME's challenges", async () => {
    expect(await get(`http://sealed.test:${proxy.httpPort}/a?b`)).toMatchObject({
      status: 308,
      headers: { location: `https://sealed.test:${proxy.httpsPort}/a?b` },
    });
    expect((await get("http://sealed.test/.well-known/acme-challenge/token")).status).toBe(404);
  });

  it("a host that passes TLS through has another port for plain HTTP", async () => {
    expect((await get("http://through.test/")).from).toBe("app");
  });
});

/** The version of TLS that a handshake agrees on. */
async function tlsVersion() {
  const socket = connectTls({ host: "127.0.0.1", port: proxy.httpsPort, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const version = socket.getProtocol();
  socket.destroy();
  return version;
}

describe("with other global keys", () => {
  const PREFACE = "PROXY TCP4 198.51.100.7 127.0.0.1 1234 80\r\n";
  const ask = (host: string, more = "") =>
    exchange(proxy.httpPort, `${PREFACE}GET / HTTP/1.1\r\nHost: ${host}\r\n${more}\r\n`);

  beforeAll(() =>
    configure({
      ...{
        "use-proxy-protocol": "true",
        "stats-port": String(port.stats),
        "stats-proxy-protocol": "true",
        "bind-ip-addr-stats": "127.0.0.1",
      },
      ...{ "tcp-service-proxy-protocol": "true", "bind-ip-addr-tcp": "127.0.0.2" },
      ...{ forwardfor: "ifmissing", "real-ip-hdr": "", "http-response-404": "410 Gone\n\nNothing here" },
      ...{
        "timeout-keep-alive": "100ms",
        "timeout-http-request": "1s",
        nbthread: "2",
        "use-cpu-map": "false",
      },
      ...{
        "http-passthrough-port": String(port.offloaded),
        "bind-http-passthrough": `127.0.0.2:${port.offloaded}`,
      },
    }),
  );

  it("the client's address comes from the PROXY protocol, and an idle connection is closed", async () => {
    const answer = await ask("plain.test");
    expect(answer).toContain('"x-forwarded-for":"198.51.100.7"');
    expect(answer).not.toContain("x-real-ip");
    expect(await ask("plain.test", "X-Forwarded-For: 10.0.0.1\r\n")).toContain(
      '"x-forwarded-for":"10.0.0.1"',
    );
    expect(await exchange(port.stats, `${PREFACE}GET /;csv HTTP/1.0\r\n\r\n`)).toContain("pxname");
    expect([await isListening(port.offloaded), await isListening(port.offloaded, "127.0.0.2")]).toEqual([
      false,
      true,
    ]);
  });

  it("a TCP service listens on its own address, behind the PROXY protocol", async () => {
    expect(await exchange(port.tcp, `${PREFACE}GET / HTTP/1.0\r\n\r\n`, "127.0.0.2")).toContain("x-echo");
    expect(await isListening(port.tcp)).toBe(false);
  });

  it("an unknown host and an unfinished request get their answers", async () => {
    expect(await ask("unknown.test")).toMatch(/^HTTP\/1.1 410 Gone.*Nothing here\n$/s);
    expect(await exchange(proxy.httpPort, `${PREFACE}GET / HTTP/1.1\r\n`)).toContain(" 408 ");
  });

  it("threads are free to run on any CPU", async () => {
    const allowed = (status: string) => /Cpus_allowed_list:.*/.exec(status)?.[0];
    expect(allowed(await statusFile())).toBe(allowed(readFileSync("/proc/self/status", "utf8")));
  });
});

it("HTTP and HTTPS listen on their own address and ports, which no TCP service can share", async () => {
  const keys = { "bind-ip-addr-http": "127.0.0.3", "https-port": String(port.movedTls) };
  await configure({ ...keys, "bind-ip-addr-tcp": "*", "bind-http": `127.0.0.2:${port.listed}` });
  expect([await isListening(port.movedTls, "127.0.0.3"), await isListening(port.movedTls)]).toEqual([
    true,
    false,
  ]);
  expect(await proxy.warning("tcp", "RefusedByProxy")).toContain(
    `the global settings use the port ${port.listed}`,
  );
  expect(await isListening(port.listed)).toBe(false);
});

it("takes the global keys that it has no need of in silence", async () => {
  const needless = {
    "auth-proxy": "_front__auth:14415-14499",
    "create-default-frontends": "true",
    "external-has-lua": "true",
  };
  await configure({ ...needless, "load-server-state": "true" });
  expect(await proxy.warning("haproxy", "UnsupportedKey")).toContain("load-server-state is refused");
  for (const name of Object.keys(needless)) expect(JSON.stringify(proxy.program.logs())).not.toContain(name);
});

describe("a HAProxy process", () => {
  /** Begins a request that is never answered. It gives a promise of the connection's end. */
  async function hang() {
    const ended = exchange(proxy.httpPort, "GET / HTTP/1.1\r\nHost: silent.test\r\n\r\n").catch(() => "");
    await proxy.program.until(async () => (await proxy.admin("show sess")).includes("be=default_silent"));
    return { ended };
  }
  const patient = { "timeout-server": "1h" };

  it.each([
    ["timeout-stop", { "timeout-stop": "200ms" }, 1],
    ["worker-max-reloads", { "worker-max-reloads": "1" }, 2],
    [
      "close-sessions-duration, with --track-old-instances",
      { "timeout-stop": "1h", "close-sessions-duration": "100%" },
      1,
    ],
  ])("that has been replaced lets go of its connections by %s", async (_key, keys, reloads) => {
    await configure({ ...patient, ...keys });
    const { ended } = await hang();
    for (let count = 0; count < reloads; count++) await configure({ ...patient, ...keys });
    expect(await ended).not.toContain(" 200 ");
  });

  it("drops a silent client, and keeps the header that it replaces", async () => {
    await configure({
      "timeout-client": "2s",
      "timeout-keep-alive": "0",
      "timeout-http-request": "0",
      "original-forwarded-for-hdr": "X-Was",
    });
    expect(
      await exchange(
        proxy.httpPort,
        "GET / HTTP/1.1\r\nHost: plain.test\r\nX-Forwarded-For: 10.0.0.1\r\n\r\n",
      ),
    ).toContain('"x-was":"10.0.0.1"');
  });

  it("gives up root if it has it, and otherwise goes on as it is", async () => {
    await configure({ "use-haproxy-user": "true", groupname: "daemon", "use-chroot": "true" });
    expect((await get("http://plain.test/")).from).toBe("app");
    if (process.getuid?.() !== 0)
      return expect(await proxy.warning("haproxy", "InvalidKey")).toContain("start as root");

    const uidOf = (name: string) =>
      new RegExp(`^${name}:x:(\\d+)`, "m").exec(readFileSync("/etc/passwd", "utf8"))?.[1];
    expect(await statusFile()).toMatch(new RegExp(`Uid:\\s+${uidOf("haproxy")}\\s.*Gid:\\s+1\\s`, "s"));
    expect(readlinkSync(`/proc/${await proxy.worker()}/root`)).toMatch(/\/empty$/);
    await configure({ username: "daemon" });
    expect(await statusFile()).toContain(`Uid:\t${uidOf("daemon")}\t`);
  });
});

it("a snippet's set-src decides the client's address anew for each request of a connection", async () => {
  await configure({ "config-frontend-early": "http-request set-src hdr(x-client)" });
  const request = (client: string, connection: string) =>
    `GET / HTTP/1.1\r\nHost: plain.test\r\nX-Client: ${client}\r\nConnection: ${connection}\r\n\r\n`;
  const answers = await exchange(
    proxy.httpPort,
    request("10.0.0.1", "keep-alive") + request("10.0.0.2", "close"),
  );
  const told = (header: string) =>
    [...answers.matchAll(new RegExp(`"${header}":"(.*?)"`, "g"))].map(([, address]) => address);
  expect(told("x-forwarded-for")).toEqual(["10.0.0.1", "10.0.0.2"]);
  expect(told("x-real-ip")).toEqual(["10.0.0.1", "10.0.0.2"]);
});
