import { once } from "node:events";
import { connect, createServer } from "node:http2";
import { expect, it } from "vitest";
import { service } from "../../harness/haproxy.js";
import { listen } from "../../harness/index.js";
import { backend, gateway, http, https, route, to } from "../objects.js";
import { ACCEPTED, newTenant, type Tenant, world } from "../world.js";

/** An empty message, as gRPC frames it. */
const MESSAGE = Buffer.alloc(5);

/** Services that speak gRPC's HTTP/2 and nothing else, and give their name in the trailers. */
async function grpcServices(tenant: Tenant, ...names: string[]) {
  for (const name of names) {
    const server = createServer().on("stream", (stream, headers) => {
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      const trailers = { "grpc-status": "0", from: `${name}${headers["x-mark"] ?? ""}` };
      stream.on("wantTrailers", () => stream.sendTrailers(trailers)).on("error", () => undefined);
      stream.resume().on("end", () => stream.end(MESSAGE));
    });
    await tenant.apply(service(name, { host: world.address, port: await listen(server, world.address) }));
  }
}

/** The name of the server that took a call, or the HTTP status. */
async function call(host: string, path: string, headers = {}, secure = false): Promise<string | number> {
  const { httpPort, httpsPort } = world.proxy;
  const session = secure
    ? connect(`https://127.0.0.1:${httpsPort}`, { servername: host, ca: world.ca.cert })
    : connect(`http://127.0.0.1:${httpPort}`);
  const grpc = { ":method": "POST", "content-type": "application/grpc", te: "trailers" };
  const stream = session.request({ ...grpc, ":authority": host, ":path": path, ...headers });
  const trailers = new Promise<string>((resolve) =>
    stream.on("trailers", ({ from }) => resolve(String(from))),
  );
  const [response] = await once(stream.end(MESSAGE).resume(), "response");
  const answer = response[":status"] === 200 ? await trailers : response[":status"];
  session.destroy();
  return answer;
}

export function grpcCases() {
  it("routes calls by service, method and header, in plain HTTP/2 and over TLS", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    await grpcServices(tenant, "a", "b");
    const mark = {
      type: "RequestHeaderModifier",
      requestHeaderModifier: { set: [{ name: "x-mark", value: "!" }] },
    };
    const rules = [
      to("a", { method: { service: "shop.Cart" } }, { headers: [{ name: "version", value: "one" }] }),
      to("b", { method: { service: "shop.Cart", method: "Add" } }, { method: { method: "Ping" } }),
      { ...to("b", { method: { type: "RegularExpression", service: "bank\\..+" } }), filters: [mark] },
      to("missing", { method: { service: "gone.Away" } }),
    ];
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway([http(), https(host, [{ name: "tls" }])]),
      route("GRPCRoute", "rpc", { hostnames: [host], rules }),
    );
    await tenant.shows("GRPCRoute", "rpc", { ...ACCEPTED, ResolvedRefs: "False BackendNotFound" });
    await tenant.gatewayShows({ https: { Programmed: "True Programmed", routes: 1 } });

    for (const secure of [false, true]) {
      const paths = {
        "/shop.Cart/Add": "b",
        "/shop.Cart/Ping": "a",
        "/x.Y/Ping": "b",
        "/bank.Z/Pay": "b!",
        "/x.Y/Z": 404,
        "/gone.Away/A": 503,
      };
      for (const [path, expected] of Object.entries(paths))
        expect(await call(host, path, {}, secure), path).toBe(expected);
      expect(await call(host, "/x.Y/Z", { version: "one" }, secure)).toBe("a");
    }
  });

  it("routes calls by the listener's host name, and by weight", async () => {
    const tenant = await newTenant();
    await grpcServices(tenant, "a", "b", "c");
    const on = (sectionName: string, backendRefs: object[]) =>
      route("GRPCRoute", sectionName, {
        parentRefs: [{ name: "edge", sectionName }],
        rules: [{ backendRefs }],
      });
    await tenant.apply(
      gateway([
        http({ name: "exact", hostname: tenant.host }),
        http({ name: "wild", hostname: `*.${tenant.host}` }),
      ]),
      on("exact", [backend("c")]),
      on("wild", [backend("a"), backend("b"), backend("c", { weight: 0 })]),
    );
    for (const name of ["exact", "wild"]) await tenant.shows("GRPCRoute", name, ACCEPTED);
    expect(await call(tenant.host, "/x.Y/Z")).toBe("c");
    const seen = new Set();
    for (let sent = 0; sent < 30; sent++) seen.add(await call(`x.y.${tenant.host}`, "/x.Y/Z"));
    expect(seen).toEqual(new Set(["a", "b"]));
  });

  it("speaks HTTP/2 for an HTTPRoute to a port whose appProtocol asks for it", async () => {
    const tenant = await newTenant();
    await grpcServices(tenant, "a");
    const speaking = (appProtocol: string) => ({
      ...service("a", [])[0],
      spec: { clusterIP: "None", ports: [{ name: "http", port: 80, appProtocol }] },
    });
    await tenant.apply(speaking("kubernetes.io/h2c"));
    await tenant.serve(to("a"));
    await tenant.answers("/", 200);
    await tenant.apply(speaking("kubernetes.io/wss"));
    await tenant.shows("HTTPRoute", "web", { ResolvedRefs: "False UnsupportedProtocol" });
  });
}
