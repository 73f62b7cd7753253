import { createServer } from "node:https";
import { expect, it } from "vitest";
import { echo, service } from "../../harness/haproxy.js";
import { freePort, listen, makeCertificate } from "../../harness/index.js";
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
      `the older TCPRoute ${tenant.namespace}/first takes all connections`,
    );
    await tenant.answers("/", "two", { port });
    await tenant.delete("TCPRoute", "first");
    await tenant.answers("/", "three", { port });
  });
}
