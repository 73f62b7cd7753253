import { once } from "node:events";
import { createServer, get } from "node:http";
import { expect, it } from "vitest";
import { echo, service } from "../../harness/haproxy.js";
import { freePort, listen, type Manifest } from "../../harness/index.js";
import { backend, gateway, http, https, prefix, route, to } from "../objects.js";
import { ACCEPTED, newTenant, world } from "../world.js";

const changes = {
  set: [{ name: "X-Set", value: "100% 'new' %[src] $HOME" }],
  add: [{ name: "X-Add", value: "more" }],
  remove: ["X-Remove"],
};
const redirect = (path: string, requestRedirect: Manifest) => ({
  matches: [prefix(path)],
  filters: [{ type: "RequestRedirect", requestRedirect }],
});
const rewrite = (path: string, urlRewrite: Manifest) => ({
  ...to("one", prefix(path)),
  filters: [{ type: "URLRewrite", urlRewrite }],
});
const whole = (replaceFullPath: string) => ({ path: { type: "ReplaceFullPath", replaceFullPath } });
const start = (replacePrefixMatch: string) => ({ path: { type: "ReplacePrefixMatch", replacePrefixMatch } });

export function filterCases() {
  it("sets, adds and removes request headers, for a rule and for one backend", async () => {
    const tenant = await newTenant();
    const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: changes }];
    await tenant.serve(
      { ...to("one"), filters },
      { matches: [prefix("/b")], backendRefs: [backend("two", { filters })] },
    );
    const headers = { "x-set": "old", "x-add": "first", "x-remove": "gone", "x-other": "kept" };
    for (const [path, name] of Object.entries({ "/": "one", "/b": "two" })) {
      const { seen } = await tenant.answers(path, name, { headers });
      expect(seen?.headers).toMatchObject({
        "x-set": changes.set[0]?.value,
        "x-add": "first, more",
        "x-other": "kept",
      });
      expect(seen?.headers).not.toHaveProperty("x-remove");
    }
  });

  it("sets, adds and removes response headers", async () => {
    const tenant = await newTenant();
    const server = createServer((_, response) =>
      response.writeHead(200, { "x-set": "old", "x-add": "first", "x-remove": "gone" }).end(),
    );
    await tenant.apply(service("own", { host: world.address, port: await listen(server, world.address) }));
    await tenant.serve({
      ...to("own"),
      filters: [{ type: "ResponseHeaderModifier", responseHeaderModifier: changes }],
    });
    const { headers } = await tenant.answers("/", 200);
    expect(headers).toMatchObject({ "x-set": changes.set[0]?.value, "x-add": "first, more" });
    expect(headers).not.toHaveProperty("x-remove");
  });

  it("redirects by host, status, scheme, port and path, with the listener's port by default", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const port = freePort();
    const rules = [
      redirect("/host", { hostname: "example.org" }),
      redirect("/status", { statusCode: 301, scheme: "https" }),
      redirect("/port", { statusCode: 308, port: 8443 }),
      redirect("/whole", { statusCode: 303, ...whole("/new") }),
      redirect("/start", { statusCode: 307, ...start("/new") }),
    ];
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway([http(), http({ name: "other", port }), https(host, [{ name: "tls" }])]),
      route("HTTPRoute", "web", { hostnames: [host], rules }),
    );
    for (const [address, status, location, options] of [
      [`http://${host}/host?a=b`, 302, "http://example.org/host?a=b"],
      [`https://${host}/host`, 302, "https://example.org/host"],
      [`http://${host}/host`, 302, `http://example.org:${port}/host`, { port }],
      [`http://${host}:${port}/status`, 301, `https://${host}/status`, { port }],
      [`http://${host}/port`, 308, `http://${host}:8443/port`],
      [`http://${host}/whole/a?b`, 303, `http://${host}/new?b`],
      [`http://${host}/start/a?b`, 307, `http://${host}/new/a?b`],
    ] as const) {
      expect((await world.proxy.answers(address, status, options)).headers.location).toBe(location);
    }
  });

  it("rewrites the host and the path", async () => {
    const tenant = await newTenant();
    await tenant.serve(
      rewrite("/host", { hostname: "inner.test" }),
      rewrite("/whole", whole("/new")),
      rewrite("/a.b/", start("/new/")),
      rewrite("/strip", start("/")),
      rewrite("/", start("/under")),
    );
    expect((await tenant.answers("/host", "one")).seen?.headers.host).toBe("inner.test");
    const paths = {
      "/whole/a?b": "/new?b",
      "/a.b": "/new",
      "/a.b/c/": "/new/c/",
      "/strip": "/",
      "/strip/a?b": "/a?b",
      "/x": "/under/x",
    };
    for (const [path, seen] of Object.entries(paths))
      expect((await tenant.answers(path, "one")).seen?.url).toBe(seen);
  });

  it("answers 504 when a timeout is up, and takes 0s for none", async () => {
    const tenant = await newTenant();
    const server = createServer((request, response) => {
      if (request.url === "/patient") setTimeout(() => echo("slow")(request, response), 400);
    });
    const address = { host: world.address, port: await listen(server, world.address) };
    await tenant.apply(
      service("slow", address, { "timeout-server": "100ms" }),
      service("silent", address, { "timeout-server": "1h" }),
    );
    await tenant.serve(
      { ...to("silent", prefix("/request")), timeouts: { request: "200ms" } },
      { ...to("silent", prefix("/backend")), timeouts: { request: "1h", backendRequest: "200ms" } },
      { ...to("slow", prefix("/patient")), timeouts: { request: "0s" } },
    );
    await tenant.answers("/request", 504);
    await tenant.answers("/backend", 504);
    await tenant.answers("/patient", "slow");
  });

  it("carries a WebSocket's upgrade", async () => {
    const tenant = await newTenant();
    const upgrade = { connection: "Upgrade", upgrade: "websocket" };
    const server = createServer().on("upgrade", (_, socket) => {
      socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n");
      socket.write("Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n");
      socket.on("error", () => undefined).pipe(socket);
    });
    await tenant.apply(service("socket", { host: world.address, port: await listen(server, world.address) }));
    await tenant.serve(to("socket"));
    await tenant.shows("HTTPRoute", "web", ACCEPTED);

    const headers = { host: tenant.host, "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==", ...upgrade };
    const [, socket] = await once(get({ host: "127.0.0.1", port: world.proxy.httpPort, headers }), "upgrade");
    socket.write("ping");
    expect(String((await once(socket, "data"))[0])).toBe("ping");
    socket.destroy();
  });

  it("refuses by name a rule that it cannot serve, closes it, and serves the others", async () => {
    const tenant = await newTenant();
    const mirror = {
      ...to("two", prefix("/mirror")),
      filters: [{ type: "RequestMirror", requestMirror: { backendRef: backend("three") } }],
    };
    const broken = to("two", { path: { type: "RegularExpression", value: "/a)|(.*" } }, prefix("/after"));
    await tenant.serve(to("one"), mirror, broken);
    const [entry] = await tenant.shows("HTTPRoute", "web", {
      ...ACCEPTED,
      PartiallyInvalid: "True UnsupportedValue",
    });
    expect(entry?.conditions.at(-1).message).toMatch(
      /^Dropped Rule spec.rules\[1\]: the filter RequestMirror.*rules\[2\].*regular/,
    );
    await tenant.answers("/", "one");
    await tenant.answers("/mirror", 500);
    await tenant.answers("/after", 500);

    await tenant.serve(mirror);
    await tenant.shows("HTTPRoute", "web", { Accepted: "False UnsupportedValue" });
    await tenant.gatewayShows({ http: { routes: 0 } });
    await tenant.answers("/mirror", 404);
  });

  it("shows in the status a match that HAProxy alone refuses, until it is mended", async () => {
    const tenant = await newTenant();
    const regex = (value: string) => to("two", { path: { type: "RegularExpression", value } });
    await tenant.serve(to("one"), regex("/a\\y"));
    const [entry] = await tenant.shows("HTTPRoute", "web", { PartiallyInvalid: "True UnsupportedValue" });
    expect(entry?.conditions.at(-1).message).toMatch(/^Dropped Rule HAProxy refuses the match/);
    await tenant.answers("/", "one");

    await tenant.serve(to("one"), regex("/a\\d"));
    expect((await tenant.shows("HTTPRoute", "web", ACCEPTED))[0]?.conditions).toHaveLength(2);
    await tenant.answers("/a1", "two");
  });

  it("refuses a rule that both redirects and rewrites", async () => {
    const tenant = await newTenant();
    const backendRefs = [backend("one", { filters: redirect("/", { statusCode: 301 }).filters })];
    await tenant.serve({ ...rewrite("/", { hostname: "inner.test" }), backendRefs });
    await tenant.shows("HTTPRoute", "web", { Accepted: "False IncompatibleFilters" });
    await tenant.answers("/", 404);
  });

  it("takes odd header names, values and paths as text", async () => {
    const tenant = await newTenant();
    const name = "x-!#$%&'*+.^_`|~";
    const value = 'if "a" \\1 $HOME %[src] #} || {';
    const path = "/a'$(b)*;c,%25";
    const set = [{ name, value: `${value}!` }];
    await tenant.serve({
      ...to("one", { ...prefix(path), headers: [{ name, value }], queryParams: [{ name: "a'$|", value }] }),
      filters: [
        { type: "RequestHeaderModifier", requestHeaderModifier: { set } },
        { type: "URLRewrite", urlRewrite: start("/%5B$1&'") },
      ],
    });
    const query = `?a'$|=${encodeURIComponent(value)}`;
    const { seen } = await tenant.answers(`${path}/x${query}`, "one", { headers: { [name]: value } });
    expect([seen?.url, seen?.headers[name]]).toEqual([`/%5B$1&'/x${query}`, `${value}!`]);
    await tenant.answers(`${path}/x${query}`, 404, { headers: { [name]: "if" } });
  });

  it("answers 500 rather than skip a filter of an unknown kind", async () => {
    const tenant = await newTenant();
    const extensionRef = { group: "example.test", kind: "Login", name: "staff" };
    await tenant.serve({ ...to("one"), filters: [{ type: "ExtensionRef", extensionRef }] });
    await tenant.shows("HTTPRoute", "web", { ...ACCEPTED, ResolvedRefs: "False InvalidKind" });
    await tenant.answers("/", 500);
  });
}
