import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect as connectH2, createServer as createH2Server } from "node:http2";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, it } from "vitest";
import {
  annotations,
  configMap,
  endpointSlice,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import { freeAddress, freePort, listen, run } from "../harness/index.js";

let proxy: ServedFolder;

const SPECIFIC = "ImplementationSpecific";
const CHALLENGE = "/.well-known/acme-challenge";

function withSpec(manifest, spec) {
  return { ...manifest, spec: { ...manifest.spec, ...spec } };
}

async function protocolBackends() {
  const grpc = createH2Server().on("stream", (stream) => {
    stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).pipe(stream);
  });
  const sockets = createServer().on("upgrade", ({ headers }, socket) => {
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${headers.upgrade}\r\nSec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n`,
    );
    socket.pipe(socket);
  });
  return [
    service("grpc", { host: "127.0.0.1", port: await listen(grpc) }, { "backend-protocol": "grpc" }),
    service("sockets", { host: "127.0.0.1", port: await listen(sockets) }),
    ingress(
      "protocols",
      { "grpc.test": "grpc", "sockets.test": "sockets", "h2.test": "a" },
      { tls: true, keys: { "ssl-redirect": "false" } },
    ),
  ];
}

async function endpointBackends() {
  const [ready, unready, leaving, v6, external] = await Promise.all([
    startEcho("ready"),
    startEcho("unready"),
    startEcho("leaving"),
    startEcho("v6", "::1"),
    startEcho("external"),
  ]);
  const terminating = { conditions: { ready: false, serving: true, terminating: true } };
  const externalName = {
    type: "ExternalName",
    externalName: "localhost",
    ports: [{ port: 80, targetPort: external.port }],
  };
  const byName = {
    http: {
      paths: [{ path: "/", pathType: "Prefix", backend: { service: { name: "a", port: { name: "http" } } } }],
    },
  };
  const names = ["mixed", "leaving", "v6", "external", "dead"];
  return [
    service("mixed", ready),
    endpointSlice("mixed", unready, 1, { conditions: { ready: false } }),
    endpointSlice("mixed", leaving, 2, terminating),
    service("leaving", []),
    endpointSlice("leaving", leaving, 0, terminating),
    service("v6", v6),
    service("dead", [{ host: freeAddress(), port: freePort() }, ready]),
    { apiVersion: "v1", kind: "Service", metadata: { name: "external" }, spec: externalName },
    ingress("endpoints", Object.fromEntries(names.map((name) => [`${name}.test`, name]))),
    withSpec(ingress("named", {}), { rules: [{ host: "named.test", ...byName }] }),
  ];
}

function classParameters() {
  const parameters = { kind: "ConfigMap", name: "plain" };
  const classed = (name: string, keys = {}) => ({
    ...withSpec(ingress(name, { [`${name}.test`]: "a" }, { tls: true }), { ingressClassName: "plain" }),
    metadata: { name, annotations: annotations(keys) },
  });
  return [
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name: "plain" },
      spec: { controller: "haproxy-ingress.github.io/controller", parameters },
    },
    configMap("plain", { "ssl-redirect": "false" }),
    classed("classed"),
    classed("overriding", { "ssl-redirect": "true" }),
  ];
}

beforeAll(async () => {
  const names = ["a", "b", "c", "d", "fallback"];
  const services = await Promise.all(names.map(async (name) => service(name, await startEcho(name))));
  const older = ingress("z-older", { "both.test/x": "a" });
  older.metadata.creationTimestamp = "2020-01-01T00:00:00Z";
  const defaultBackend = { service: { name: "d", port: { number: 80 } } };

  proxy = await serveFolder(
    {
      "all.yaml": [
        services,
        ingress("paths", {
          "Exact paths.test/": "a",
          "paths.test/": "b",
          "paths.test/foo/": "c",
          "Exact paths.test/foo/bar": "a",
          "paths.test/foo/bar": "d",
          [`${SPECIFIC} paths.test/Beg`]: "c",
          "paths.test/begin/deep": "d",
          "paths.test/with space;é": "d",
        }),
        ingress(
          "regex",
          { [`${SPECIFIC} regex.test/v[0-9]+/`]: "a", "regex.test/": "b", "regex.test/v1/old": "c" },
          { keys: { "path-type": "regex" } },
        ),
        ingress("hosts", {
          "*.a.test": "a",
          "x.a.test": "b",
          "y.a.test/only": "c",
          "a.test": "d",
          "/foo": "c",
        }),
        older,
        ingress("a-newer", { "both.test/x/": "b", "both.test/y": "b" }),
        withSpec(ingress("own-default", { "own.test/x": "a" }), { defaultBackend }),
        ingress("secure", { "secure.test": "a" }, { tls: true }),
        ingress(
          "guarded",
          { "guarded.test": "a", [`guarded.test${CHALLENGE}`]: "b" },
          { tls: true, keys: { "auth-tls-secret": "missing" } },
        ),
        classParameters(),
        await endpointBackends(),
        await protocolBackends(),
      ],
    },
    { flags: ["--default-backend-service", "default/fallback"] },
  );
});

describe("a request", () => {
  it.each([
    ["paths.test/", "a"],
    ["paths.test/?query", "a"],
    ["paths.test/other", "b"],
    ["paths.test/foo", "c"],
    ["paths.test/foo/", "c"],
    ["paths.test/foobar", "b"],
    ["paths.test/FOO", "b"],
    ["paths.test/foo/bar", "a"],
    ["paths.test/foo/bar/", "d"],
    ["paths.test/foo/barn", "c"],
    ["paths.test/beggar", "c"],
    ["paths.test/BEG", "c"],
    ["paths.test/begin/deep/x", "d"],
    ["paths.test/begin/DEEP/x", "c"],
    ["paths.test/with%20space;%C3%A9", "d"],
    ["PATHS.test:8080/foo", "c"],
    ["regex.test/v22/x", "a"],
    ["regex.test/x/v22/", "b"],
    ["regex.test/v1/old", "c"],
    ["w.a.test/", "a"],
    ["x.a.test/", "b"],
    ["y.a.test/only", "c"],
    ["y.a.test/other", "a"],
    ["a.test/foo", "d"],
    ["two.labels.a.test/foo", "c"],
    ["unknown.test/foo", "c"],
    ["unknown.test/foo/", "c"],
    ["[::1]:80/foo", "c"],
    ["unknown.test/foobar", "d"],
    ["both.test/x", "a"],
    ["both.test/y", "b"],
    ["own.test/foo", "d"],
    ["named.test/", "a"],
    ["v6.test/", "v6"],
    ["leaving.test/", "leaving"],
    ["external.test/", "external"],
    ["classed.test/", "a"],
    [`secure.test${CHALLENGE}/token`, "a"],
    [`guarded.test${CHALLENGE}/token`, "b"],
  ])("for %s goes to %s", async (address, backend) => {
    expect((await proxy.get(`http://${address}`, { servername: "" })).from).toBe(backend);
  });

  it("cannot choose its route by a path in the Host header", async () => {
    const answer = await proxy.get("http://paths.test/other", { headers: { host: "paths.test/foo" } });
    expect(answer.from).not.toBe("c");
  });

  it("cannot climb out of a challenge's route", async () => {
    expect((await proxy.get(`http://guarded.test${CHALLENGE}/../../admin`)).status).toBe(403);
  });

  it("is redirected to HTTPS where an annotation overrides the class's parameters", async () => {
    expect((await proxy.get("http://overriding.test/x?y")).headers.location).toBe(
      "https://overriding.test/x?y",
    );
  });

  it.each(["mixed.test", "dead.test"])(
    "for %s reaches only the endpoint that is ready and alive",
    async (host) => {
      for (let round = 0; round < 15; round++)
        expect((await proxy.get(`http://${host}/`)).from).toBe("ready");
    },
  );
});

it("tells the newer Ingress which one has taken its path", async () => {
  expect(await proxy.warning("a-newer", "RouteConflict")).toContain("default/z-older");
});

it("speaks HTTP/2 to clients", async () => {
  const target = ["--resolve", `h2.test:${proxy.httpsPort}:127.0.0.1`, `https://h2.test:${proxy.httpsPort}/`];
  const printed = await run("curl", [
    "-sk",
    "--noproxy",
    "*",
    "-o",
    "/dev/null",
    "-w",
    "%{http_version} %{http_code}",
    ...target,
  ]);
  expect(printed).toBe("2 200");
});

it("carries gRPC with its trailers", async () => {
  const session = connectH2(`https://127.0.0.1:${proxy.httpsPort}`, {
    servername: "grpc.test",
    rejectUnauthorized: false,
  });
  const call = session.request({
    ":method": "POST",
    ":authority": "grpc.test",
    ":path": "/a.B/C",
    te: "trailers",
  });
  const trailers = once(call, "trailers");
  expect(await text(call.end("message"))).toBe("message");
  expect((await trailers)[0]["grpc-status"]).toBe("0");
  session.close();
});

it("carries an upgraded connection both ways", async () => {
  const headers = {
    host: "sockets.test",
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
  };
  const [, socket] = await once(
    request({ host: "127.0.0.1", port: proxy.httpPort, headers }).end(),
    "upgrade",
  );
  socket.write("ping");
  expect(String((await once(socket, "data"))[0])).toBe("ping");
  socket.destroy();
});

it("uses --default-backend-service once no Ingress has a default backend", async () => {
  proxy.folder.write("all.yaml", service("fallback", await startEcho("fallback")));
  expect((await proxy.answers("http://paths.test/", "fallback")).status).toBe(200);
});
