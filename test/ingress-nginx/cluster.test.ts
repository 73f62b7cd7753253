/** On a cluster, with the flags that ingress-nginx's chart passes: protocols, the ConfigMap, and the report. */
import { constants } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttp2Server, createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer, type Server, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls, type TLSSocket } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import {
  type Address,
  configMap,
  echo,
  type ServedCluster,
  secret,
  serveCluster,
  service,
  startEcho,
} from "../harness/haproxy.js";
import {
  type Cluster,
  certloom,
  freeAddress,
  freePort,
  type KeyPair,
  listen,
  type Manifest,
  makeCA,
  makeCertificate,
  startCluster,
} from "../harness/index.js";
import { nginxIngress } from "./objects.js";

let cluster: Cluster;
let proxy: ServedCluster;
let server: KeyPair;
const host = freeAddress();
const tcpPort = freePort();

const at = async (listener: Server): Promise<Address> => ({ host, port: await listen(listener, host) });
const to = (name: string, target: string, keys: Record<string, string> = {}): Manifest =>
  nginxIngress(name, { [`${name}.test`]: target }, keys);
const verified = {
  "backend-protocol": "HTTPS",
  "proxy-ssl-secret": "default/inner",
  "proxy-ssl-verify": "on",
};

/** Answers a FastCGI request with its parameters as JSON. */
function answerFastCgi(socket: Socket): void {
  const record = (type: number, id: number, content: Buffer) =>
    Buffer.concat([Buffer.from([1, type, id >> 8, id, content.length >> 8, content.length, 0, 0]), content]);
  let pending = Buffer.alloc(0);
  const parameters: Record<string, string> = {};
  socket.on("error", () => {});
  socket.on("data", (chunk: Buffer) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 8 && pending.length >= 8 + pending.readUInt16BE(4) + pending[6]) {
      const [type, id] = [pending[1], pending.readUInt16BE(2)];
      const content = pending.subarray(8, 8 + pending.readUInt16BE(4));
      pending = pending.subarray(8 + content.length + pending[6]);
      // Each name and value here is under 128 bytes, so each length is one byte.
      for (
        let start = 0;
        type === 4 && start < content.length;
        start += 2 + content[start] + content[start + 1]
      ) {
        const middle = start + 2 + content[start];
        parameters[content.toString("utf8", start + 2, middle)] = content.toString(
          "utf8",
          middle,
          middle + content[start + 1],
        );
      }
      if (type !== 5 || content.length > 0) continue;
      const page = Buffer.from(`Content-Type: application/json\r\n\r\n${JSON.stringify(parameters)}`);
      socket.write(
        Buffer.concat([record(6, id, page), record(6, id, Buffer.alloc(0)), record(3, id, Buffer.alloc(8))]),
      );
    }
  });
}

async function startServices(ca: KeyPair): Promise<Manifest[]> {
  // Node tells no server name for a session that is resumed.
  const secureOptions = constants.SSL_OP_NO_TICKET;
  const tls = createHttpsServer(
    { ...server, ca: ca.cert, requestCert: true, rejectUnauthorized: false, secureOptions },
    (request, response) => {
      const socket = request.socket as TLSSocket & { servername: string };
      const told = [
        socket.servername,
        socket.getPeerCertificate().subject?.CN,
        socket.getProtocol(),
        socket.getCipher().name,
      ];
      echo("tls")(request, response.setHeader("x-tls", told.join(" ")));
    },
  );
  const grpc = createHttp2Server((request, response) => response.end(request.httpVersion));
  const grpcs = createSecureServer(server, (request, response) => response.end(request.httpVersion));
  const failing = await at(createHttpServer((_, response) => response.writeHead(502).end()));
  const web = await startEcho("web", host);
  return [
    ...service("web", web),
    ...service("tls", await at(tls)),
    ...service("grpc", await at(grpc)),
    ...service("grpcs", await at(grpcs)),
    ...service("php", await at(createServer(answerFastCgi))),
    ...service("flaky", [failing, web]),
    ...service("half-dead", [{ host, port: freePort() }, web]),
    ...service(
      "auth",
      await at(
        createHttpServer(({ headers }, response) => response.writeHead(headers["x-deny"] ? 403 : 200).end()),
      ),
    ),
    ...service(
      "line",
      await at(
        createServer((socket) => socket.on("error", () => {}).once("data", (line) => socket.end(line))),
      ),
    ),
  ];
}

beforeAll(async () => {
  const ca = await makeCA();
  server = await makeCertificate({ altNames: ["DNS:inner.test"], issuer: ca });
  const client = await makeCertificate({ subject: "/CN=proxy", issuer: ca });
  cluster = await startCluster({ crds: false });
  await cluster.apply([
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name: "nginx" },
      spec: { controller: "k8s.io/ingress-nginx" },
    },
    ...(await startServices(ca)),
    secret("inner", { "ca.crt": ca.cert, "tls.crt": client.cert, "tls.key": client.key }),
    configMap("php", { SCRIPT_FILENAME: "/app/index.php" }),
    configMap("tcp", { [tcpPort]: "default/line:80::PROXY" }),
    configMap("added", { "X-Frame-Options": "DENY" }),
    to("web", "web"),
    to("public", "web", { "enable-global-auth": "false", "enable-access-log": "false" }),
    to("listed", "web", { "allowlist-source-range": "203.0.113.0/24", "force-ssl-redirect": "true" }),
    to("https", "tls", { "backend-protocol": "HTTPS" }),
    to("auto", "tls", { "backend-protocol": "AUTO_HTTP" }),
    to("verified", "tls", {
      ...verified,
      "proxy-ssl-name": "inner.test",
      "proxy-ssl-server-name": "on",
      "proxy-ssl-protocols": "TLSv1.2",
      "proxy-ssl-ciphers": "ECDHE-ECDSA-AES256-GCM-SHA384",
    }),
    to("misnamed", "tls", { ...verified, "proxy-ssl-name": "other.test", "proxy-next-upstream": "off" }),
    to("grpc", "grpc", { "backend-protocol": "GRPC" }),
    to("grpcs", "grpcs", { "backend-protocol": "GRPCS" }),
    to("php", "php", {
      "backend-protocol": "FCGI",
      "fastcgi-index": "index.php",
      "limit-rate": "100",
      "fastcgi-params-configmap": "php",
    }),
    to("through", "tls", { "ssl-passthrough": "true", "enable-global-auth": "false" }),
    to("through-guarded", "tls", { "ssl-passthrough": "true" }),
    to("retried", "flaky", { "proxy-next-upstream": "error http_502", "proxy-next-upstream-tries": "2" }),
    to("unretried", "flaky"),
    to("half-dead", "half-dead"),
    to("ciphers", "web", { "ssl-ciphers": "ECDHE-ECDSA-CHACHA20-POLY1305" }),
    to("scripted", "web", { "configuration-snippet": "deny all;" }),
    to("mirrored", "web", { "mirror-target": "https://copy.test" }),
  ]);
  proxy = await serveCluster(cluster, {
    flags: [
      "--ingress-nginx",
      "--controller-class=k8s.io/ingress-nginx",
      "--ingress-class=nginx",
      "--enable-ssl-passthrough",
      "--tcp-services-configmap=default/tcp",
      "--publish-status-address=192.0.2.200",
      "--validating-webhook=:8443",
      "--enable-metrics=false",
    ],
    keys: {
      "use-forwarded-headers": "true",
      "proxy-real-ip-cidr": "127.0.1.0/24",
      "global-auth-url": "http://auth.default.svc/",
      "hsts-max-age": "60",
      "hide-headers": "date",
      "add-headers": "default/added",
      "block-user-agents": "~*scanner",
      "use-gzip": "true",
      "proxy-body-size": "1k",
      "syslog-endpoint": "stdout",
      "enable-brotli": "true",
      "allow-snippet-annotations": "true",
    },
  });
  await proxy.answers("http://web.test/", "web");
});

describe("protocols", () => {
  it("speaks TLS to an endpoint, and verifies it only if asked", async () => {
    expect((await proxy.get("http://https.test/")).from).toBe("tls");
    expect((await proxy.get("https://auto.test/")).from).toBe("tls");
    expect((await proxy.get("http://auto.test/")).status).toBe(502);
    expect((await proxy.get("http://verified.test/")).headers["x-tls"]).toBe(
      "inner.test proxy TLSv1.2 ECDHE-ECDSA-AES256-GCM-SHA384",
    );
    expect((await proxy.get("http://misnamed.test/")).status).toBe(503);
  });

  it("speaks HTTP/2 for gRPC with and without TLS, and FastCGI", async () => {
    expect((await proxy.get("http://grpc.test/")).body).toBe("2.0");
    expect((await proxy.get("http://grpcs.test/")).body).toBe("2.0");
    expect(JSON.parse((await proxy.get("http://php.test/shop/?a=b")).body)).toMatchObject({
      SCRIPT_FILENAME: "/app/index.php",
      SCRIPT_NAME: "/shop/index.php",
      QUERY_STRING: "a=b",
    });
  });

  it("passes TLS through, unless that would drop a guard", async () => {
    expect((await proxy.get("https://through.test/")).certificate?.subjectaltname).toBe("DNS:inner.test");
    await expect(proxy.get("https://through-guarded.test/")).rejects.toThrow();
    expect(await proxy.warning("through-guarded", "RouteClosed")).toContain("ssl-passthrough");
  });

  it("tries the next endpoint after a failed connection, and after a status only if asked", async () => {
    const statuses = async (name: string) => {
      const found = new Set<number>();
      for (let turn = 0; turn < 4; turn++) found.add((await proxy.get(`http://${name}.test/`)).status);
      return [...found].sort();
    };
    expect([await statuses("half-dead"), await statuses("retried"), await statuses("unretried")]).toEqual([
      [200],
      [200],
      [200, 502],
    ]);
  });

  it("keeps a host to its own ciphers", async () => {
    const options = { servername: "ciphers.test", maxVersion: "TLSv1.2", rejectUnauthorized: false } as const;
    const socket = connectTls(proxy.httpsPort, "127.0.0.1", options);
    await once(socket, "secureConnect");
    expect(socket.getCipher().name).toBe("ECDHE-ECDSA-CHACHA20-POLY1305");
    socket.destroy();
  });

  it("serves TCP services, with the first version of the PROXY protocol", async () => {
    expect(await text(connect(tcpPort, "127.0.0.1"))).toMatch(/^PROXY TCP4 127/);
  });
});

describe("the ConfigMap", () => {
  it("believes a listed proxy about the client and the scheme, and nobody else", async () => {
    const headers = {
      "x-forwarded-for": "203.0.113.7",
      "x-forwarded-proto": "https",
      "x-forwarded-host": "outer.test",
    };
    expect(
      (await proxy.get("http://listed.test/", { headers, localAddress: "127.0.1.1" })).seen?.headers,
    ).toMatchObject({
      ...headers,
      "x-real-ip": "203.0.113.7",
      "x-scheme": "https",
    });
    expect((await proxy.get("http://listed.test/", { headers })).status).toBe(308);
    expect((await proxy.get("https://listed.test/", { headers })).status).toBe(403);
  });

  it("sets headers, limits and guards for every Ingress", async () => {
    const { headers } = await proxy.get("https://web.test/");
    expect([headers["strict-transport-security"], headers["x-frame-options"], headers.date]).toEqual([
      "max-age=60; includeSubDomains",
      "DENY",
      undefined,
    ]);
    const answers = [
      await proxy.get("http://web.test/", { method: "POST", body: "x".repeat(1025) }),
      await proxy.get("http://web.test/", { headers: { "user-agent": "A Scanner/1" } }),
      await proxy.get("http://web.test/", { headers: { "x-deny": "1" } }),
      await proxy.get("http://public.test/", { headers: { "x-deny": "1" } }),
    ];
    expect(answers.map(({ status }) => status)).toEqual([413, 403, 403, 200]);
  });

  it("names the keys that have no effect, and no others", () => {
    const warnings = proxy.program
      .logs()
      .filter(({ object }) => String(object).endsWith(proxy.configMapName));
    expect([...new Set(warnings.map(({ msg }) => String(msg).split(" ")[0]))]).toEqual(["enable-brotli"]);
  });

  it("logs a request unless its Ingress says not to", async () => {
    await proxy.get("http://public.test/unlogged");
    await proxy.get("http://web.test/logged");
    await proxy.program.waitForOutput("GET /logged");
    expect(proxy.program.stdout + proxy.program.stderr).not.toContain("GET /unlogged");
  });
});

it("writes its address into the status", async () => {
  const address = () =>
    cluster.kubectl(["get", "ingress", "web", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}"]);
  await proxy.program.until(async () => expect(await address()).toBe("192.0.2.200"));
});

it("reports on the Ingresses of a cluster that has no cert-manager", async () => {
  const flags = [
    "--kubeconfig",
    cluster.kubeconfig,
    "--configmap",
    `default/${proxy.configMapName}`,
    "-o",
    "json",
  ];
  const { status, stdout } = await certloom(["migrate", ...flags]);
  const news = JSON.parse(stdout).ingresses.filter(({ verdict }: Manifest) => verdict !== "same");
  expect(news.map(({ object, verdict }: Manifest) => `${object} ${verdict}`)).toEqual([
    `default/${proxy.configMapName} different`,
    "default/mirrored different",
    "default/php different",
    "default/scripted closed",
    "default/through-guarded closed",
  ]);
  expect(status).toBe(1);
  expect(await certloom(["migrate", "--ingresses", ...flags])).toMatchObject({ status, stdout });
});
