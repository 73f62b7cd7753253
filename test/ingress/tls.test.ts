import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls, type TLSSocket } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import {
  configMap,
  echo,
  ingress,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  freePort,
  type KeyPair,
  listen,
  makeCA,
  makeCertificate,
  openssl,
  tempFile,
} from "../harness/index.js";

let proxy: ServedFolder;
let root: KeyPair;
let intermediate: KeyPair;
let otherCa: KeyPair;
let client: KeyPair;
let stranger: KeyPair;
const ports = {
  plain: freePort(),
  proxied: freePort(),
  secured: freePort(),
  byName: freePort(),
  ended: freePort(),
};

const leaf = (host: string, issuer = root) =>
  makeCertificate({ subject: `/CN=${host}`, altNames: [`DNS:${host}`], issuer });
const subjectAt = async (host: string) => (await proxy.get(`https://${host}/`)).certificate?.subject.CN;

async function secured(name: string, pair?: Pick<KeyPair, "cert" | "key">, keys = {}, target = "app") {
  const host = `${name}.test`;
  return [
    ingress(name, { [host]: target }, { tls: name, keys }),
    tlsSecret(name, pair ?? (await leaf(host))),
  ];
}

async function oddSecrets() {
  const [clipped, spaced, mismatched] = await Promise.all([
    leaf("clipped.test"),
    leaf("spaced.test", intermediate),
    leaf("mismatched.test"),
  ]);
  const spacedChain = `\n${spaced.cert}\n\n# intermediate \n${intermediate.cert}\nshow info\n`.replaceAll(
    "\n",
    " \r\n",
  );
  return Promise.all([
    secured("random", { cert: randomBytes(600).toString("latin1"), key: clipped.key }),
    secured("clipped", { cert: clipped.cert.trim(), key: clipped.key.trim() }),
    secured("spaced", { cert: spacedChain, key: spaced.key }),
    secured("mismatched", { cert: mismatched.cert, key: clipped.key }),
    secured("misnamed", await leaf("elsewhere.test")),
    secured("weak", await weakPair("weak.test")),
  ]);
}

/** Well formed, but with a key that OpenSSL will not serve. */
async function weakPair(host: string) {
  const key = await openssl(["genrsa", "512"]);
  const cert = await openssl([
    "req",
    "-x509",
    "-config",
    "/dev/null",
    "-key",
    tempFile(key),
    "-subj",
    `/CN=${host}`,
  ]);
  return { cert, key };
}

async function tlsBackends() {
  const { cert, key } = await leaf("inner.test");
  const open = await listen(createHttpsServer({ cert, key }, echo("inner")));
  const strict = await listen(
    createHttpsServer({ cert, key, ca: root.cert, requestCert: true }, echo("strict")),
  );
  const verifying = {
    "secure-backends": "true",
    "secure-verify-ca-secret": "root",
    "secure-sni": "inner.test",
  };
  return [
    service("inner", { host: "127.0.0.1", port: open }),
    service("strict", { host: "127.0.0.1", port: strict }),
    tlsSecret("client", client),
    ingress("unverified", { "unverified.test": "inner" }, { keys: { "backend-protocol": "h1-ssl" } }),
    ingress(
      "trusting",
      { "trusting.test": "inner" },
      { keys: { "secure-backends": "true", "secure-verify-ca-secret": "false" } },
    ),
    ingress(
      "distrusting",
      { "distrusting.test": "inner" },
      { keys: { ...verifying, "secure-verify-ca-secret": "other" } },
    ),
    ingress("mutual", { "mutual.test": "strict" }, { keys: { ...verifying, "secure-crt-secret": "client" } }),
    ingress(
      "through",
      { "inner.test": "inner", "*.through.test": "inner" },
      { keys: { "ssl-passthrough": "true" } },
    ),
    await secured("ended.through"),
  ];
}

async function tcpServices() {
  const repeating = {
    host: "127.0.0.1",
    port: await listen(createServer((socket) => socket.on("error", () => {}).pipe(socket))),
  };
  const onPort = (port: number) => ({ "tcp-service-port": String(port) });
  return [
    service("repeat", repeating),
    tlsSecret("tcp", await leaf("tcp.test")),
    secret("tcp-ca", { "ca.crt": root.cert }),
    configMap("tcp", {
      [ports.proxied]: "default/repeat:80::PROXY-V1::-",
      [ports.secured]: "default/repeat:http:::default/tcp:1s:default/tcp-ca",
      nonsense: "default/repeat:80",
    }),
    ingress("plain-tcp", { "/": "repeat" }, { keys: onPort(ports.plain) }),
    ingress("tcp-by-name", { "inner.test": "inner" }, { keys: onPort(ports.byName) }),
    ingress("tcp-ended", { "tcp.test": "repeat" }, { tls: "tcp", keys: onPort(ports.ended) }),
  ];
}

async function exchange(socket, message: string) {
  socket.write(message);
  let received = "";
  for await (const chunk of socket) {
    received += chunk;
    if (received.endsWith(message)) break;
  }
  return received;
}

beforeAll(async () => {
  [root, otherCa] = await Promise.all([makeCA(), makeCA({ subject: "/CN=Other CA" })]);
  [intermediate, client, stranger] = await Promise.all([
    makeCA({ subject: "/CN=Intermediate", issuer: root }),
    leaf("client"),
    leaf("stranger", otherCa),
  ]);
  const manifests = await Promise.all([
    startEcho("app").then((address) => service("app", address)),
    oddSecrets(),
    tlsBackends(),
    tcpServices(),
    secured("private", undefined, { "auth-tls-secret": "root" }),
    secured("rival", undefined, { "auth-tls-secret": "other" }),
    secured("public"),
    secured("unopened", undefined, { "auth-tls-secret": "root", "ssl-passthrough": "true" }),
  ]);
  const authorities = [secret("root", { "ca.crt": root.cert }), secret("other", { "ca.crt": otherCa.cert })];
  proxy = await serveFolder(
    { "all.yaml": manifests, "cas.yaml": authorities },
    { flags: ["--tcp-services-configmap", "default/tcp"] },
  );
});

describe("a Secret", () => {
  it.each([
    ["random", "BadCertificate", "tls.crt cannot be used"],
    ["mismatched", "BadCertificate", "does not belong"],
    ["misnamed", "BadCertificate", "is for elsewhere.test"],
    ["weak", "RefusedByProxy", "a certificate"],
  ])("that is %s leaves its host alone with the default certificate", async (name, reason, message) => {
    expect(await subjectAt(`${name}.test`)).toBe("ingress.local");
    expect(await proxy.warning(name, reason)).toContain(message);
  });

  it.each(["clipped", "spaced"])("whose PEM is %s is served with its whole chain", async (name) => {
    expect((await proxy.get(`https://${name}.test/`, { ca: root.cert })).from).toBe("app");
  });
});

describe("a host that wants a client certificate", () => {
  it("takes one of its CA, and no other", async () => {
    expect((await proxy.get("https://private.test/", { clientCertificate: client })).from).toBe("app");
    for (const clientCertificate of [stranger, undefined]) {
      const answer = await proxy.get("https://private.test/", { clientCertificate }).catch(() => undefined);
      expect(answer?.from).toBeUndefined();
    }
  });

  it("is told that the proxy cannot ask for one if TLS is passed through", async () => {
    expect(await proxy.warning("unopened", "MisplacedKey")).toContain("auth-tls-secret cannot guard");
  });

  it("is not reached under another host's server name", async () => {
    expect((await proxy.get("https://private.test/", { servername: "public.test" })).status).toBe(421);
    const asRival = { servername: "rival.test", clientCertificate: stranger };
    expect((await proxy.get("https://private.test/", asRival)).status).toBe(421);
  });

  it.each(["TLSv1.2", "TLSv1.3"] as const)(
    "is not reached by resuming another host's %s session",
    async (maxVersion) => {
      const settings = { host: "127.0.0.1", port: proxy.httpsPort, rejectUnauthorized: false, maxVersion };
      const ask = (socket: TLSSocket, host: string) => {
        socket.write(`GET / HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
        return text(socket).catch(() => "");
      };
      const first = connectTls({
        ...settings,
        servername: "rival.test",
        cert: stranger.cert,
        key: stranger.key,
      });
      const [[session], answer] = await Promise.all([once(first, "session"), ask(first, "rival.test")]);
      expect(answer).toContain("x-echo");
      const resumed = connectTls({ ...settings, servername: "rival.test", session });
      await once(resumed, "secureConnect");
      expect(resumed.isSessionReused()).toBe(true);
      expect(await ask(resumed, "rival.test")).toContain("x-echo");
      expect(
        await ask(connectTls({ ...settings, servername: "private.test", session }), "private.test"),
      ).not.toContain("x-echo");
    },
  );
});

describe("a backend", () => {
  it("is spoken to over TLS, verified and with a client certificate where the keys say so", async () => {
    expect((await proxy.get("http://unverified.test/")).from).toBe("inner");
    expect((await proxy.get("http://trusting.test/")).from).toBe("inner");
    expect((await proxy.get("http://mutual.test/")).from).toBe("strict");
    expect((await proxy.get("http://distrusting.test/")).status).toBe(503);
  });

  it("gets a passthrough host's connections unopened, while other hosts' TLS is still ended", async () => {
    expect((await proxy.get("https://inner.test/", { ca: root.cert })).from).toBe("inner");
    expect(await subjectAt("any.through.test")).toBe("inner.test");
    expect(await subjectAt("ended.through.test")).toBe("ended.through.test");
    expect((await proxy.get("http://inner.test/x")).headers.location).toBe("https://inner.test/x");
  });
});

describe("a TCP service", () => {
  const host = "127.0.0.1";

  it("is served from an Ingress: plain, by server name, or with TLS ended", async () => {
    expect(await exchange(connect(ports.plain, host), "hello")).toBe("hello");
    expect((await proxy.get("https://inner.test/", { port: ports.byName, ca: root.cert })).from).toBe(
      "inner",
    );
    expect(
      await exchange(connectTls({ host, port: ports.ended, servername: "tcp.test", ca: root.cert }), "hello"),
    ).toBe("hello");
  });

  it("is not reached by a server name that only begins with its own", async () => {
    const socket = connectTls({
      host,
      port: ports.ended,
      servername: "tcp.test?",
      rejectUnauthorized: false,
    });
    expect(await exchange(socket, "hello").catch(() => "")).toBe("");
  });

  it("is served from --tcp-services-configmap, whose bad entry harms no other", async () => {
    expect(await exchange(connect(ports.proxied, host), "hello")).toMatch(
      /^PROXY TCP4 127\.0\.0\.1 .*\r\nhello$/,
    );
    const secure = { host, port: ports.secured, servername: "tcp.test", ca: root.cert };
    expect(await exchange(connectTls({ ...secure, cert: client.cert, key: client.key }), "hello")).toBe(
      "hello",
    );
    expect(await exchange(connectTls(secure), "hello").catch(() => "")).toBe("");
    expect(await proxy.warning("tcp", "InvalidTcpService")).toContain("nonsense");
  });
});

it("changes the CAs of clients and backends with no reload", async () => {
  const worker = await proxy.worker();
  proxy.folder.write("cas.yaml", [
    secret("root", { "ca.crt": otherCa.cert }),
    secret("other", { "ca.crt": root.cert + otherCa.cert }),
  ]);

  await proxy.answers("https://private.test/", "app", { clientCertificate: stranger });
  await proxy.answers("https://rival.test/", "app", { clientCertificate: client });
  await proxy.answers("http://distrusting.test/", "inner");
  expect(await proxy.worker()).toBe(worker);
});

it("keeps the last good certificate of a Secret that turns bad, and later takes a good one", async () => {
  proxy.folder.write("turning.yaml", await secured("turning"));
  await proxy.answers("https://turning.test/", "app", { ca: root.cert });

  proxy.folder.write("turning.yaml", await secured("turning", { cert: "rubbish", key: "rubbish" }));
  expect(await proxy.warning("turning", "BadCertificate")).toContain("last good certificate");
  proxy.folder.write("turning.yaml", await secured("turning", await weakPair("turning.test")));
  await proxy.warning("turning", "RefusedByProxy");
  await proxy.answers("https://turning.test/", "app", { ca: root.cert });

  proxy.folder.write("turning.yaml", await secured("turning", await leaf("turning.test", otherCa)));
  await proxy.answers("https://turning.test/", "app", { ca: otherCa.cert });
});
