import { once } from "node:events";
import { createServer } from "node:net";
import { connect } from "node:tls";
import { expect, it } from "vitest";
import { ingress, secret } from "../../harness/haproxy.js";
import { eventually, freePort, isListening, listen } from "../../harness/index.js";
import { gateway, gatewayClass, grant, http, https, nearMisses, route, to } from "../objects.js";
import { ACCEPTED, newTenant, PROGRAMMED, world } from "../world.js";

async function serves(host: string, commonName: string, port?: number) {
  await eventually(async () => {
    const { from, certificate } = await world.proxy.get(`https://${host}/`, {
      ca: world.ca.cert,
      ...(port && { port }),
    });
    expect([from, certificate?.subject.CN]).toEqual(["one", commonName]);
  });
}

export function listenerCases() {
  it("accepts its class at each generation, and refuses one with parameters and its Gateways", async () => {
    const tenant = await newTenant();
    await tenant.apply(gatewayClass("second"), gateway([http()], { gatewayClassName: "second" }));
    const status = await tenant.gatewayShows({ Accepted: "True Accepted" }, "second", "GatewayClass");
    expect(status.supportedFeatures).toContainEqual({ name: "GRPCRoute" });
    await tenant.gatewayShows(PROGRAMMED);

    await tenant.apply(
      gatewayClass("second", { parametersRef: { group: "", kind: "ConfigMap", name: "a" } }),
    );
    await tenant.gatewayShows({ Accepted: "False InvalidParameters" }, "second", "GatewayClass");
    await tenant.gatewayShows({ Accepted: "False InvalidParameters", Programmed: "False Invalid" });
  });

  it("ends TLS with each listener's certificate, chosen among several by name", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const port = freePort();
    const names = { exact: host, wild: `*.${host}`, single: `a.${host}`, deep: `a.b.${host}` };
    const refs = (...secrets: string[]) => secrets.map((name) => ({ name }));
    await tenant.apply(
      await Promise.all(Object.entries(names).map(([name, each]) => tenant.certificate(name, [each]))),
      gateway([
        https(host, refs("exact")),
        https(`*.${host}`, refs("single", "wild", "deep"), { name: "wild" }),
        https(undefined, refs("exact", "single"), { name: "any", port }),
      ]),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await tenant.gatewayShows({ ...PROGRAMMED, https: PROGRAMMED, wild: PROGRAMMED, any: PROGRAMMED });
    await serves(host, "exact");
    await serves(`x.${host}`, "wild");
    await serves(`a.${host}`, "single");
    await serves(`a.b.${host}`, "deep");
    await serves(host, "exact", port);
    await serves(`a.${host}`, "single", port);
    await tenant.answers("/", 404);
  });

  it("serves an RSA or an ECDSA certificate of one name, as the client can take", async () => {
    const tenant = await newTenant();
    await tenant.apply(
      await tenant.certificate("rsa", [tenant.host], "rsa"),
      await tenant.certificate("ec"),
      gateway([https(tenant.host, [{ name: "rsa" }, { name: "ec" }])]),
    );
    await tenant.gatewayShows({ https: PROGRAMMED });
    for (const [sigalgs, name] of Object.entries({
      "RSA-PSS+SHA256:RSA+SHA256": "rsa",
      "ECDSA+SHA256": "ec",
    })) {
      const socket = connect({
        host: "127.0.0.1",
        port: world.proxy.httpsPort,
        servername: tenant.host,
        ca: world.ca.cert,
        sigalgs,
      });
      await once(socket, "secureConnect");
      expect(socket.getPeerCertificate().subject.CN).toBe(name);
      socket.destroy();
    }
  });

  it("reports a certificate that is missing, malformed or of another kind, and still counts routes", async () => {
    const tenant = await newTenant();
    const refs = {
      missing: { name: "missing" },
      malformed: { name: "malformed" },
      group: { name: "good", group: "example.test" },
      kind: { name: "good", kind: "Vault" },
    };
    await tenant.apply(
      await tenant.certificate("good"),
      secret("malformed", { "tls.crt": "Hello", "tls.key": "world" }),
      gateway(Object.entries(refs).map(([name, ref]) => https(`${name}.${tenant.host}`, [ref], { name }))),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    const bad = { ResolvedRefs: "False InvalidCertificateRef", Programmed: "False Invalid", routes: 1 };
    await tenant.gatewayShows({
      Programmed: "False Invalid",
      ResolvedRefs: "False ListenersNotResolved",
      missing: bad,
      malformed: bad,
      group: bad,
      kind: bad,
    });
  });

  it("uses another namespace's Secret only while a ReferenceGrant fits", async () => {
    const [tenant, other] = await Promise.all([newTenant(), newTenant()]);
    const refused = { https: { ResolvedRefs: "False RefNotPermitted", Programmed: "False Invalid" } };
    await other.apply(await tenant.certificate("lent"), nearMisses("Gateway", tenant.namespace, "Secret"));
    await tenant.apply(
      gateway([https(tenant.host, [{ name: "lent", namespace: other.namespace }])]),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await tenant.gatewayShows(refused);
    for (const name of [undefined, "lent"]) {
      await other.apply(grant(["Gateway", tenant.namespace], "Secret", name));
      await tenant.gatewayShows({ https: PROGRAMMED });
      await serves(tenant.host, "lent");
      await other.delete("ReferenceGrant", "grant");
      await tenant.gatewayShows(refused);
      expect((await world.proxy.get(`https://${tenant.host}/`)).certificate?.subject.CN).toBe(
        "ingress.local",
      );
    }
  });

  it("opens and closes ports as listeners come and go", async () => {
    const tenant = await newTenant();
    const port = freePort();
    await tenant.serve(to("one"));
    await tenant.apply(gateway([http(), http({ name: "more", port })]));
    await tenant.gatewayShows({ more: { ...PROGRAMMED, routes: 1 } });
    expect((await world.proxy.get(`http://${tenant.host}/`, { port })).from).toBe("one");

    await tenant.apply(gateway([http()]));
    expect((await tenant.gatewayShows(PROGRAMMED)).listeners).toHaveLength(1);
    await eventually(async () => !(await isListening(port)));
  });

  it("says why a listener is not served, and serves the others", async () => {
    const tenant = await newTenant();
    const shared = freePort();
    const kinds = (...names: string[]) => ({ allowedRoutes: { kinds: names.map((kind) => ({ kind })) } });
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway([
        http(kinds("HTTPRoute", "Invented")),
        http({ name: "kindless", hostname: `a.${tenant.host}`, ...kinds("TCPRoute") }),
        { name: "udp", protocol: "UDP", port: 5353 },
        { name: "fixed", protocol: "TCP", port: 80 },
        http({ name: "busy", port: await listen(createServer()) }),
        http({ name: "clash-a", port: shared }),
        { name: "clash-b", protocol: "TCP", port: shared },
        https(tenant.host, [], { tls: { certificateRefs: [{ name: "tls" }], options: { "a.test/b": "c" } } }),
      ]),
      route("HTTPRoute", "web", { hostnames: [tenant.host], rules: [to("one")] }),
    );
    const clash = { Conflicted: "True ProtocolConflict", Programmed: "False Invalid" };
    await tenant.gatewayShows({
      Accepted: "True ListenersNotValid",
      Programmed: "True Programmed",
      http: { ResolvedRefs: "False InvalidRouteKinds", kinds: ["HTTPRoute"] },
      kindless: { ResolvedRefs: "False InvalidRouteKinds", kinds: [] },
      udp: { Accepted: "False UnsupportedProtocol", kinds: [] },
      fixed: { Accepted: "False PortUnavailable" },
      busy: { Accepted: "False PortUnavailable", Programmed: "False Invalid" },
      "clash-a": clash,
      "clash-b": clash,
      https: { Accepted: "False UnsupportedValue" },
    });
    await tenant.answers("/", "one");
    await world.proxy.answers(`https://${tenant.host}/`, 404);
    await tenant.delete("Gateway", "edge");
  });

  it("leaves an HTTPS host with the older of two Gateways", async () => {
    const tenant = await newTenant();
    await tenant.apply(
      await Promise.all(["older", "younger"].map((name) => tenant.certificate(name))),
      gateway([https(tenant.host, [{ name: "older" }])]),
      gateway([https(tenant.host, [{ name: "younger" }])], {}, "later"),
      route("HTTPRoute", "web", { parentRefs: [{ name: "edge" }, { name: "later" }], rules: [to("one")] }),
    );
    await tenant.gatewayShows(
      { Accepted: "False ListenersNotValid", https: { Conflicted: "True HostnameConflict" } },
      "later",
    );
    await tenant.shows("HTTPRoute", "web", ACCEPTED, ACCEPTED);
    await serves(tenant.host, "older");
    await tenant.delete("Gateway", "edge");
    await serves(tenant.host, "younger");
  });

  it("takes only the proxy's own addresses, and no parameters", async () => {
    const tenant = await newTenant();
    const parametersRef = { group: "example.test", kind: "Tuning", name: "a" };
    for (const [spec, expected] of [
      [{ addresses: [{ value: world.address }] }, PROGRAMMED],
      [{ addresses: [{ value: "198.51.100.1" }] }, { Programmed: "False AddressNotUsable" }],
      [{ addresses: [{ type: "NamedAddress", value: "a" }] }, { Accepted: "False UnsupportedAddress" }],
      [{ addresses: [{ type: "IPAddress" }] }, PROGRAMMED],
      [{ infrastructure: { parametersRef } }, { Accepted: "False InvalidParameters" }],
    ] as const) {
      await tenant.apply(gateway([http()], spec));
      await tenant.gatewayShows(expected);
    }
  });

  it("marks the listeners of a port whose host names overlap, for as long as they do", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const listener = (name: string, hostname: string) => https(hostname, [{ name: "tls" }], { name });
    const marked = async (...listeners: object[]) => {
      await tenant.apply(gateway(listeners));
      const status = await tenant.gatewayShows(PROGRAMMED);
      return status.listeners
        .filter(({ conditions }) => conditions.some(({ reason }) => reason === "OverlappingHostnames"))
        .map(({ name }) => name);
    };
    await tenant.apply(await tenant.certificate("tls"));
    const exact = [listener("apex", host), listener("one", `a.${host}`)];
    expect(await marked(...exact, listener("wild", `*.${host}`))).toEqual(["one", "wild"]);
    expect(await marked(...exact)).toEqual([]);
  });

  it("says that an older Ingress has a host's certificate, until it goes", async () => {
    const tenant = await newTenant();
    const note = async () =>
      (await tenant.gatewayShows({ https: PROGRAMMED })).listeners[0].conditions[1].message;
    await tenant.apply(
      await Promise.all(["older", "younger"].map((name) => tenant.certificate(name))),
      ingress("before", { [tenant.host]: "one" }, { tls: "older" }),
      gateway([https(tenant.host, [{ name: "younger" }])]),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await eventually(async () =>
      expect(await note()).toContain(
        `the Ingress ${tenant.namespace}/before is older, and has the certificate`,
      ),
    );
    await serves(tenant.host, "older");
    await tenant.deleteIngress("before");
    await eventually(async () => expect(await note()).toBe(""));
    await serves(tenant.host, "younger");
  });

  it("leaves a port with the older Ingress that has it for TCP", async () => {
    const tenant = await newTenant();
    const port = freePort();
    await tenant.apply(
      await tenant.certificate("tls"),
      ingress("before", { "/": "two" }, { keys: { "tcp-service-port": String(port) } }),
      gateway([https(tenant.host, [{ name: "tls" }], { port })]),
    );
    await tenant.gatewayShows({ https: { Accepted: "False PortUnavailable" } });
    await tenant.answers("/", "two", { port });
  });

  it("serves neither of two listeners that mix the modes of TLS on one port", async () => {
    const tenant = await newTenant();
    const port = freePort();
    const listener = (name: string, tls: object) => ({
      name,
      protocol: "TLS",
      port,
      hostname: `${name}.test`,
      tls,
    });
    await tenant.apply(
      gateway([
        listener("ends", { certificateRefs: [{ name: "tls" }] }),
        listener("passes", { mode: "Passthrough" }),
      ]),
    );
    const mixed = { Accepted: "False ProtocolConflict", kinds: [] };
    await tenant.gatewayShows({ ends: mixed, passes: mixed });
  });
}
