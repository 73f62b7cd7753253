import { createServer } from "node:https";
import { expect, it } from "vitest";
import { echo, ingress, service } from "../../harness/haproxy.js";
import { eventually, freePort, isListening, listen, makeCertificate } from "../../harness/index.js";
import { backend, gateway, grant, http, https, route, to } from "../objects.js";
import { ACCEPTED, newTenant, PROGRAMMED, world } from "../world.js";

const passthrough = (port: number, hostname?: string) => ({
  ...{ name: "tls", protocol: "TLS", port, hostname },
  tls: { mode: "Passthrough" },
});

async function tlsService(name: string, ...hosts: string[]) {
  const altNames = hosts.map((host) => `DNS:${host}`);
  const { cert, key } = await makeCertificate({ subject: `/CN=${name}`, altNames, issuer: world.ca });
  return service(name, {
    host: world.address,
    port: await listen(createServer({ cert, key }, echo(name)), world.address),
  });
}

export function streamCases() {
  it("passes TLS through by server name, beside HTTPS on the same port", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const port = freePort();
    await tenant.apply(
      await tenant.certificate("tls"),
      await tlsService("inner", `a.${host}`, `a.b.${host}`),
      gateway([passthrough(port, `*.${host}`), https(host, [{ name: "tls" }], { port })]),
      route("TLSRoute", "through", { hostnames: [`*.${host}`], rules: [to("inner")] }),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await tenant.gatewayShows({
      tls: { ...PROGRAMMED, routes: 1, kinds: ["TLSRoute"] },
      https: { routes: 1 },
    });
    const options = { port, ca: world.ca.cert };
    for (const name of [`a.${host}`, `a.b.${host}`])
      expect((await world.proxy.answers(`https://${name}/`, "inner", options)).certificate?.subject.CN).toBe(
        "inner",
      );
    await world.proxy.answers(`https://${host}/`, "one", options);
  });

  it("closes a connection for an unknown name or an invalid backend, and says why", async () => {
    const [tenant, other] = await Promise.all([newTenant(), newTenant()]);
    const { host } = tenant;
    const port = freePort();
    const through = (name: string, ref: object, more = {}) =>
      route("TLSRoute", name, { hostnames: [`${name}.${host}`], rules: [{ backendRefs: [ref] }], ...more });
    await other.apply(await tlsService("inner", `far.${host}`));
    await tenant.apply(
      gateway([passthrough(port, `*.${host}`), http()]),
      through("far", backend("inner", { namespace: other.namespace })),
      through("missing", backend("missing")),
      through("kind", backend("one", { group: "example.test", kind: "Bucket" })),
      through("elsewhere", backend("one"), { hostnames: ["elsewhere.test"] }),
      through("plain", backend("one"), { parentRefs: [{ name: "edge", sectionName: "http" }] }),
    );
    await tenant.shows("TLSRoute", "far", { ...ACCEPTED, ResolvedRefs: "False RefNotPermitted" });
    await tenant.shows("TLSRoute", "missing", { ResolvedRefs: "False BackendNotFound" });
    await tenant.shows("TLSRoute", "kind", { ResolvedRefs: "False InvalidKind" });
    await tenant.shows("TLSRoute", "elsewhere", { Accepted: "False NoMatchingListenerHostname" });
    await tenant.shows("TLSRoute", "plain", { Accepted: "False NotAllowedByListeners" });
    for (const name of ["far", "missing", "unknown"])
      await expect(world.proxy.get(`https://${name}.${host}/`, { port })).rejects.toMatchObject({
        code: "ECONNRESET",
      });

    await other.apply(grant(["TLSRoute", tenant.namespace], "Service"));
    await world.proxy.answers(`https://far.${host}/`, "inner", { port, ca: world.ca.cert });
  });

  it("passes through only the names that a listener and a route have in common, the closest first", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const port = freePort();
    const through = (name: string, hostname: string, sectionName: string) =>
      route("TLSRoute", name, {
        parentRefs: [{ name: "edge", sectionName }],
        hostnames: [hostname],
        rules: [to(name)],
      });
    await tenant.apply(
      await Promise.all(["all", "close", "exact", "late"].map((name) => tlsService(name, host))),
      gateway([passthrough(port, `*.wild.${host}`), { ...passthrough(port, `a.${host}`), name: "exact" }]),
      through("all", `*.${host}`, "tls"),
      through("close", `a.wild.${host}`, "tls"),
      through("exact", `*.${host}`, "exact"),
      through("late", `a.${host}`, "exact"),
    );
    const [entry] = await tenant.shows("TLSRoute", "late", ACCEPTED);
    expect(entry?.conditions[0].message).toContain(`the TLSRoute ${tenant.namespace}/exact is older`);
    for (const [name, expected] of Object.entries({ "b.wild": "all", "a.wild": "close", a: "exact" }))
      await world.proxy.answers(`https://${name}.${host}/`, expected, { port });
    await expect(world.proxy.get(`https://b.${host}/`, { port })).rejects.toMatchObject({
      code: "ECONNRESET",
    });
  });

  it("passes TLS through on port 443, but not for a host that an older Ingress serves", async () => {
    const tenant = await newTenant();
    const [taken, free] = [`taken.${tenant.host}`, `free.${tenant.host}`];
    await tenant.apply(
      await tenant.certificate("tls", [taken]),
      await tlsService("inner", taken, free),
      ingress("before", { [taken]: "one" }, { tls: "tls" }),
      gateway([passthrough(443, `*.${tenant.host}`)]),
      route("TLSRoute", "through", { hostnames: [taken, free], rules: [to("inner")] }),
    );
    await eventually(async () => {
      const [entry] = await tenant.shows("TLSRoute", "through", ACCEPTED);
      expect(entry?.conditions[0].message).toContain(`the Ingress ${tenant.namespace}/before is older`);
    });
    await world.proxy.answers(`https://${free}/`, "inner", { ca: world.ca.cert });
    await world.proxy.answers(`https://${taken}/`, "one", { ca: world.ca.cert });
    await tenant.deleteIngress("before");
    await world.proxy.answers(`https://${taken}/`, "inner", { ca: world.ca.cert });
    await tenant.delete("Gateway", "edge");
  });

  it("takes only TLSRoutes for passthrough, and does not mix it with termination on a port", async () => {
    const tenant = await newTenant();
    const [alone, mixed] = [freePort(), freePort()];
    const tls = { mode: "Terminate", certificateRefs: [{ name: "tls" }] };
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway([
        { ...passthrough(alone), allowedRoutes: { kinds: [{ kind: "TCPRoute" }, { kind: "TLSRoute" }] } },
        { ...passthrough(mixed, `a.${tenant.host}`), name: "through" },
        { ...passthrough(mixed, tenant.host), name: "ended", tls },
      ]),
    );
    const clash = { Accepted: "False ProtocolConflict", Conflicted: "True ProtocolConflict" };
    await tenant.gatewayShows({
      tls: { ResolvedRefs: "False InvalidRouteKinds", kinds: ["TLSRoute"] },
      through: clash,
      ended: clash,
    });
    expect(await isListening(mixed)).toBe(false);
  });

  it("ends TLS for a TLSRoute", async () => {
    const tenant = await newTenant();
    const port = freePort();
    const tls = { mode: "Terminate", certificateRefs: [{ name: "tls" }] };
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway([{ name: "tls", protocol: "TLS", port, hostname: tenant.host, tls }]),
      route("TLSRoute", "ended", { hostnames: [tenant.host], rules: [to("two")] }),
    );
    await world.proxy.answers(`https://${tenant.host}/`, "two", { port, ca: world.ca.cert });
    await tenant.shows("TLSRoute", "ended", ACCEPTED);
  });

  it("gives a TCP port to its oldest route, by weight, and tells the younger", async () => {
    const tenant = await newTenant();
    const port = freePort();
    await tenant.apply(
      gateway([{ name: "tcp", protocol: "TCP", port }]),
      route("TCPRoute", "first", {
        rules: [{ backendRefs: [backend("one", { weight: 0 }), backend("two")] }],
      }),
      route("TCPRoute", "second", { rules: [to("three")] }),
    );
    await tenant.gatewayShows({ tcp: { ...PROGRAMMED, routes: 2, kinds: ["TCPRoute"] } });
    const [entry] = await tenant.shows("TCPRoute", "second", ACCEPTED);
    expect(entry?.conditions[0].message).toBe(
      `the TCPRoute ${tenant.namespace}/first is older, and has the connections for any host on port ${port}`,
    );
    await tenant.answers("/", "two", { port });
    await tenant.delete("TCPRoute", "first");
    await tenant.answers("/", "three", { port });
  });

  it("closes a TCP connection until a ReferenceGrant allows its backend", async () => {
    const [tenant, other] = await Promise.all([newTenant(), newTenant()]);
    const port = freePort();
    await tenant.apply(
      gateway([{ name: "tcp", protocol: "TCP", port }]),
      route("TCPRoute", "far", {
        rules: [{ backendRefs: [backend("two", { namespace: other.namespace })] }],
      }),
    );
    await tenant.shows("TCPRoute", "far", { ...ACCEPTED, ResolvedRefs: "False RefNotPermitted" });
    await expect(world.proxy.get("http://any.test/", { port })).rejects.toMatchObject({ code: "ECONNRESET" });
    await other.apply(grant(["TCPRoute", tenant.namespace], "Service"));
    await tenant.answers("/", "two", { port });
  });
}
