import { expect, it } from "vitest";
import { backend, exact, gateway, http, prefix, route, to } from "../objects.js";
import { ACCEPTED, newTenant, type Tenant, world } from "../world.js";

type Row = [request: string, expected: string | number, headers?: Record<string, string>];

async function check(tenant: Tenant, rows: Row[]) {
  await tenant.shows("HTTPRoute", "web", ACCEPTED);
  for (const [request, expected, headers] of rows) {
    const [path = "", method] = request.split(" ").reverse();
    const { from, status } = await world.proxy.get(`http://${tenant.host}${path}`, { method, headers });
    expect(from ?? status, `${request} ${JSON.stringify(headers)}`).toBe(expected);
  }
}

const headers = (values: Record<string, string>) => ({
  headers: Object.entries(values).map(([name, value]) => ({ name, value })),
});
const query = (values: Record<string, string>) => ({ queryParams: headers(values).headers });

export function matchingCases() {
  it("matches exact paths before prefixes, and longer prefixes first, by whole segments", async () => {
    const tenant = await newTenant();
    await tenant.serve(
      to("one", prefix("/match"), exact("/only")),
      to("two", prefix("/match/prefix/")),
      to("three", exact("/match"), exact("/match/prefix/one")),
    );
    await check(tenant, [
      ["/match", "three"],
      ["/match/", "one"],
      ["/match/prefixes", "one"],
      ["/match/prefix", "two"],
      ["/match/prefix/any?a=b", "two"],
      ["/match/prefix/one", "three"],
      ["/only", "one"],
      ["/only/", 404],
      ["/Only", 404],
      ["/matches", 404],
    ]);
  });

  it("matches headers, the most first, and the first rule among equals", async () => {
    const tenant = await newTenant();
    await tenant.serve(
      to("one", headers({ version: "one" })),
      to("two", headers({ Version: "two" }), headers({ color: "blue" })),
      to("three", headers({ version: "two", color: "orange" }), headers({ color: "a, 'b' #$c" })),
    );
    await check(tenant, [
      ["/", "one", { Version: "one" }],
      ["/", "two", { version: "two" }],
      ["/", "three", { version: "two", color: "orange" }],
      ["/", "one", { version: "one", color: "blue" }],
      ["/", "three", { color: "a, 'b' #$c" }],
      ["/", 404, { version: "ONE" }],
      ["/", 404, { color: "orange" }],
    ]);
  });

  it("ranks the path over the method, that over headers, and those over the query", async () => {
    const tenant = await newTenant();
    await tenant.serve(
      to("one", query({ animal: "blue whale" }), prefix("/path")),
      to("two", headers({ version: "two" }), query({ animal: "blue whale", color: "blue" })),
      to("three", { method: "PATCH" }),
    );
    await check(tenant, [
      ["/?animal=blue%20whale", "one"],
      ["/?ANIMAL=blue%20whale", 404],
      ["/?color=blue&animal=blue+whale", "two"],
      ["/?animal=blue%20whale", "two", { version: "two" }],
      ["PATCH /", "three", { version: "two" }],
      ["PATCH /path", "one"],
      ["POST /", 404],
    ]);
  });

  it("matches regular expressions against the whole value", async () => {
    const tenant = await newTenant();
    const type = "RegularExpression";
    await tenant.serve(
      to("one", { path: { type, value: "/a/[0-9]+|/b" } }),
      to("two", { headers: [{ type, name: "version", value: "v\\d" }] }),
      to("three", { queryParams: [{ type, name: "q", value: "x|y" }] }),
    );
    await check(tenant, [
      ["/a/12", "one"],
      ["/a/12/c", 404],
      ["/b", "one"],
      ["/", "two", { version: "v1" }],
      ["/", 404, { version: "v12" }],
      ["/?q=y", "three"],
      ["/?q=xy", 404],
    ]);
  });

  it("matches across routes, and lets the older of two equals win", async () => {
    const tenant = await newTenant();
    await tenant.serve(to("one"));
    const rules = [to("two", prefix("/v2")), to("three")];
    await tenant.apply(
      route("HTTPRoute", "younger", { hostnames: [tenant.host, `b.${tenant.host}`], rules }),
    );
    await tenant.answers("/v2", "two");
    await check(tenant, [["/", "one"]]);
    await world.proxy.answers(`http://b.${tenant.host}/`, "three");
  });

  it("serves only the names that a listener and a route have in common", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const on = (name: string, hostnames: string[], target: string) =>
      route("HTTPRoute", name, { hostnames, rules: [to(target, prefix(`/${name}`))] });
    await tenant.apply(
      gateway([
        http({ name: "exact", hostname: `very.exact.${host}` }),
        http({ hostname: `*.wild.${host}` }),
      ]),
      on("s1", [`very.exact.${host}`, `other.${host}`], "one"),
      on("s2", [`a.wild.${host}`, `a.b.wild.${host}`, `wild.${host}`], "two"),
      on("s3", [`*.${host}`], "three"),
      on("none", [`wild.${host}`], "one"),
    );
    await tenant.shows("HTTPRoute", "none", { Accepted: "False NoMatchingListenerHostname" });
    await tenant.gatewayShows({ exact: { routes: 2 }, http: { routes: 2 } });
    for (const [name, path, expected] of [
      ["very.exact", ":1234/s1", "one"],
      ["a.wild", "/s2", "two"],
      ["a.b.wild", "/s2", "two"],
      ["very.exact", "/s3", "three"],
      ["x.y.z.wild", "/s3", "three"],
      ["other", "/s1", 404],
      ["wild", "/s2", 404],
      ["b.wild", "/s2", 404],
      ["less.exact", "/s3", 404],
    ] as const) {
      await world.proxy.answers(`http://${name}.${host}${path}`, expected);
    }
  });

  it("gives a request to the routes of the most specific listener alone", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const listeners = { one: `*.${host}`, two: `*.b.${host}`, three: `a.b.${host}` };
    const entries = Object.entries(listeners);
    await tenant.apply(
      gateway(entries.map(([name, hostname]) => http({ name, hostname }))),
      entries.map(([name]) =>
        route("HTTPRoute", name, {
          parentRefs: [{ name: "edge", sectionName: name }],
          hostnames: Object.values(listeners),
          rules: [to(name, prefix(`/${name}`))],
        }),
      ),
    );
    for (const [name] of entries) await tenant.shows("HTTPRoute", name, ACCEPTED);
    for (const [start, owner] of Object.entries({
      b: "one",
      "x.y": "one",
      "x.b": "two",
      "x.y.b": "two",
      "a.b": "three",
    })) {
      for (const [name] of entries) {
        const { from, status } = await world.proxy.get(`http://${start}.${host}/${name}`);
        expect(from ?? status, `${start} /${name}`).toBe(name === owner ? name : 404);
      }
    }
  });

  it("shares requests by weight, and answers an invalid backend's share with 500", async () => {
    const tenant = await newTenant();
    const weights = { one: 60, two: 20, three: 0, missing: 20 };
    await tenant.serve({
      backendRefs: Object.entries(weights).map(([name, weight]) => backend(name, { weight })),
    });
    await tenant.shows("HTTPRoute", "web", { ...ACCEPTED, ResolvedRefs: "False BackendNotFound" });

    const counts: Record<string, number> = {};
    for (let sent = 0; sent < 300; sent++) {
      const { from, status } = await world.proxy.get(`http://${tenant.host}/`);
      counts[from ?? status] = (counts[from ?? status] ?? 0) + 1;
    }
    expect(Object.keys(counts).sort()).toEqual(["500", "one", "two"]);
    // Five standard deviations either way.
    expect(Math.abs((counts.one ?? 0) - 180)).toBeLessThan(43);
  });
}
