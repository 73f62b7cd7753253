import { createServer, type RequestListener } from "node:http";
import { expect, it } from "vitest";
import { service } from "../../harness/haproxy.js";
import { listen, type Manifest } from "../../harness/index.js";
import { backend, prefix, to } from "../objects.js";
import { newTenant, world } from "../world.js";

async function serviceOf(name: string, answer: RequestListener): Promise<Manifest[]> {
  return service(name, { host: world.address, port: await listen(createServer(answer), world.address) });
}

const authBy = (name: string, more: Manifest = {}) => ({
  filters: [{ type: "ExternalAuth", externalAuth: { protocol: "HTTP", backendRef: backend(name), ...more } }],
});

export function ruleCases() {
  it("answers preflights and marks answers for the origins that CORS allows", async () => {
    const tenant = await newTenant();
    const cors = {
      allowOrigins: ["https://*.a.test", "https://b.test:443"],
      ...{ allowMethods: ["*"], allowHeaders: ["x-a", "x-b"], exposeHeaders: ["x-c"] },
      ...{ allowCredentials: true, maxAge: 60 },
    };
    await tenant.serve({ ...to("one"), name: "named", filters: [{ type: "CORS", cors }] });
    const asking = { origin: "https://x.y.a.test", "access-control-request-method": "PUT" };
    expect((await tenant.answers("/", 204, { method: "OPTIONS", headers: asking })).headers).toMatchObject({
      "access-control-allow-origin": asking.origin,
      "access-control-allow-methods": "PUT",
      "access-control-allow-headers": "x-a, x-b",
      "access-control-allow-credentials": "true",
      "access-control-expose-headers": "x-c",
      "access-control-max-age": "60",
    });
    const allowedFor = async (origin: string) =>
      (await tenant.answers("/", "one", { headers: { origin } })).headers["access-control-allow-origin"];
    expect(await allowedFor("https://b.test")).toBe("https://b.test");
    expect(await allowedFor("https://a.test.evil.test")).toBeUndefined();
  });

  it("retries the statuses that a rule names, as often as it says", async () => {
    const tenant = await newTenant();
    const tries = new Map<string, number>();
    const flaky = await serviceOf("flaky", ({ url = "" }, response) => {
      const [, status, failures] = url.split("/").map(Number);
      tries.set(url, (tries.get(url) ?? 0) + 1);
      response.writeHead((tries.get(url) ?? 0) <= failures ? status : 200).end();
    });
    await tenant.apply(flaky);
    await tenant.serve({ ...to("flaky"), retry: { attempts: 2, codes: [500] } });
    await tenant.answers("/200/0", 200);
    for (const [path, expected] of Object.entries({
      "/500/2": [200, 3],
      "/500/3": [500, 3],
      "/502/1": [502, 1],
    }))
      expect([(await world.proxy.get(`http://${tenant.host}${path}`)).status, tries.get(path)]).toEqual(
        expected,
      );
  });

  it("keeps a session with one endpoint, among weighted backends too", async () => {
    const tenant = await newTenant();
    await tenant.apply(service("pair", [world.echoes.one, world.echoes.two]));
    const sessionPersistence = {
      sessionName: "cart",
      absoluteTimeout: "1h",
      cookieConfig: { lifetimeType: "Permanent" },
    };
    await tenant.serve({ backendRefs: [backend("pair"), backend("three")], sessionPersistence });

    for (const name of ["one", "two", "three"]) {
      const cookies = (await tenant.answers("/", name)).headers["set-cookie"] ?? [];
      expect(cookies).toContainEqual(expect.stringMatching(/^cart=.*Max-Age=3600/));
      const headers = { cookie: cookies.map((cookie) => cookie.split(";")[0]).join("; ") };
      const again = Array.from({ length: 12 }, () => world.proxy.get(`http://${tenant.host}/`, { headers }));
      expect(new Set((await Promise.all(again)).map(({ from }) => from))).toEqual(new Set([name]));
    }
  });

  it("lets a request in only if its ExternalAuth service answers 200", async () => {
    const tenant = await newTenant();
    const judge = await serviceOf("judge", ({ url, headers }, response) => {
      const user = `${headers.host} ${url} ${headers["x-shown"]} ${headers["x-hidden"]}`;
      response.writeHead(Number(headers.authorization ?? 401), { "x-user": user, "x-other": "a" }).end();
    });
    await tenant.apply(judge);
    const http = { path: "/check", allowedHeaders: ["x-shown"], allowedResponseHeaders: ["x-user"] };
    await tenant.serve(
      { ...to("one"), ...authBy("judge", { http }) },
      { ...to("one", prefix("/lost")), ...authBy("none") },
    );

    const headers = { authorization: "200", "x-shown": "a", "x-hidden": "b", "x-user": "forged" };
    const { seen } = await tenant.answers("/a?b", "one", { headers });
    expect(seen?.headers["x-user"]).toBe(`${tenant.host} /check/a?b a undefined`);
    expect(seen?.headers).not.toHaveProperty("x-other");
    await tenant.answers("/", 401);
    await tenant.answers("/", 403, { headers: { authorization: "204" } });
    await tenant.answers("/lost", 500, { headers });
    await tenant.shows("HTTPRoute", "web", { ResolvedRefs: "False BackendNotFound" });
  });

  it("refuses by name what HAProxy cannot do", async () => {
    const tenant = await newTenant();
    const refused = {
      "retry.backoff": { retry: { backoff: "1s" } },
      "retry.codes has 418": { retry: { codes: [418] } },
      "type Header": { sessionPersistence: { type: "Header" } },
      "by GRPC": authBy("one", { protocol: "GRPC" }),
      forwardBody: authBy("one", { forwardBody: { maxSize: 1 } }),
      RequestMirror: { filters: [{ type: "RequestMirror", requestMirror: { backendRef: backend("two") } }] },
    };
    await tenant.serve(
      to("one"),
      ...Object.values(refused).map((rule, at) => ({ ...to("one", prefix(`/${at}`)), ...rule })),
    );
    const [entry] = await tenant.shows("HTTPRoute", "web", { PartiallyInvalid: "True UnsupportedValue" });
    for (const [at, text] of Object.keys(refused).entries()) {
      expect(entry?.conditions.at(-1).message).toContain(text);
      await tenant.answers(`/${at}`, 500);
    }
  });
}
