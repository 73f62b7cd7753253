import { createServer } from "node:https";
import type { TLSSocket } from "node:tls";
import { expect, it } from "vitest";
import { configMap, service } from "../../harness/haproxy.js";
import { listen, type Manifest, makeCA, makeCertificate } from "../../harness/index.js";
import { gateway, http, https, object, to } from "../objects.js";
import { ACCEPTED, newTenant, world } from "../world.js";

const KIND = "BackendTLSPolicy";
const caRef = (name = "ca", kind = "ConfigMap") => ({ caCertificateRefs: [{ group: "", kind, name }] });

const policy = (name: string, validation: Manifest = {}, sectionName?: string) =>
  object(KIND, name, {
    targetRefs: [{ group: "", kind: "Service", name: "secure", sectionName }],
    validation: { hostname: "a.inner.test", ...caRef(), ...validation },
  });

/** A tenant with a route to a backend that answers with the server name and the client that it saw. */
async function secureTenant() {
  const tenant = await newTenant();
  const { cert, key } = await makeCertificate({
    altNames: ["DNS:*.inner.test", "DNS:second.test", "URI:spiffe://a.test/b"],
    issuer: world.ca,
  });
  const options = { cert, key, ca: world.ca.cert, requestCert: true, rejectUnauthorized: false };
  const server = createServer(options, (request, response) => {
    const socket = request.socket as TLSSocket;
    const name = socket.getPeerCertificate().subject?.CN;
    const client = name && socket.authorized ? ` for ${name}` : "";
    response.setHeader("x-echo", `${socket.servername}${client}`).end();
  });
  await tenant.apply(
    configMap("ca", { "ca.crt": world.ca.cert }),
    service("secure", { host: world.address, port: await listen(server, world.address) }),
  );
  await tenant.serve(to("secure"));
  return tenant;
}

export function backendTlsCases() {
  it("verifies a backend's name and CA, and follows the ConfigMap", async () => {
    const tenant = await secureTenant();
    await tenant.apply(policy("tls"));
    const [entry] = await tenant.shows(KIND, "tls", ACCEPTED);
    expect(entry?.ancestorRef).toMatchObject({ kind: "Gateway", name: "edge", namespace: tenant.namespace });
    await tenant.answers("/", "a.inner.test");

    for (const wrong of [
      configMap("ca", { "ca.crt": (await makeCA()).cert }),
      policy("tls", { hostname: "other.test" }),
      policy("tls", { caCertificateRefs: undefined, wellKnownCACertificates: "System" }),
    ]) {
      await tenant.apply(wrong);
      await tenant.answers("/", 503);
      await tenant.apply(configMap("ca", { "ca.crt": world.ca.cert }), policy("tls"));
      await tenant.answers("/", "a.inner.test");
    }
  });

  it("ends a client's TLS and speaks its own to the backend", async () => {
    const tenant = await secureTenant();
    await tenant.apply(
      policy("tls"),
      await tenant.certificate("tls"),
      gateway([https(tenant.host, [{ name: "tls" }])]),
    );
    await world.proxy.answers(`https://${tenant.host}/`, "a.inner.test", { ca: world.ca.cert });
  });

  it("sends nothing to a backend whose policy cannot be kept", async () => {
    const tenant = await secureTenant();
    await tenant.apply(configMap("empty", {}));
    const noCa = (reason: string) => ({
      Accepted: "False NoValidCACertificate",
      ResolvedRefs: `False ${reason}`,
    });
    for (const [validation, expected] of [
      [caRef("missing"), noCa("InvalidCACertificateRef")],
      [caRef("empty"), noCa("InvalidCACertificateRef")],
      [caRef("ca", "Bucket"), noCa("InvalidKind")],
      [{ subjectAltNames: [{ type: "URI" }] }, { Accepted: "False Invalid" }],
    ] as const) {
      await tenant.apply(policy("tls", validation));
      await tenant.shows(KIND, "tls", expected);
      await tenant.shows("HTTPRoute", "web", { ResolvedRefs: "False InvalidBackendTLSPolicy" });
      await tenant.answers("/", 500);
    }
  });

  it("stops trusting a ca.crt that is emptied", async () => {
    const tenant = await secureTenant();
    await tenant.apply(policy("tls"));
    await tenant.answers("/", "a.inner.test");
    await tenant.apply(configMap("ca", { "ca.crt": "" }));
    await tenant.shows(KIND, "tls", { Accepted: "False NoValidCACertificate" });
    await tenant.answers("/", 500);
  });

  it("passes on only the answers of a backend that has one of subjectAltNames", async () => {
    const tenant = await secureTenant();
    const uri = (value: string) => ({ type: "URI", uri: value });
    const dns = (hostname: string) => ({ type: "Hostname", hostname });
    for (const [subjectAltNames, expected] of [
      [[uri("spiffe://a.test/b")], "a.inner.test"],
      [[uri("spiffe://a.test/"), dns("a.b.inner.test"), uri("second.test")], 502],
      [[uri("spiffe://other.test/b"), dns("second.test")], "a.inner.test"],
    ] as const) {
      await tenant.apply(policy("tls", { subjectAltNames }));
      await tenant.answers("/", expected);
    }
  });

  it("prefers the older policy, and one for the port over one for the Service", async () => {
    const tenant = await secureTenant();
    await tenant.apply(policy("first"), policy("second", { hostname: "b.inner.test" }));
    await tenant.shows(KIND, "second", { Accepted: "False Conflicted" });
    await tenant.answers("/", "a.inner.test");

    await tenant.apply(policy("port", { hostname: "c.inner.test" }, "http"), policy("stray", {}, "other"));
    await tenant.answers("/", "c.inner.test");
    for (const name of ["first", "port"]) await tenant.shows(KIND, name, ACCEPTED);
    await tenant.shows(KIND, "stray", { Accepted: "False TargetNotFound" });
  });

  it("shows the Gateway's client certificate to a backend", async () => {
    const tenant = await secureTenant();
    const clientCertificateRef = { name: "client", namespace: "default" };
    await tenant.apply(gateway([http()], { tls: { backend: { clientCertificateRef } } }));
    await tenant.gatewayShows({ ResolvedRefs: "False RefNotPermitted" });
    await tenant.apply(
      policy("tls"),
      gateway([http()], { tls: { backend: { clientCertificateRef: { name: "client" } } } }),
    );
    await tenant.gatewayShows({ ResolvedRefs: "False InvalidClientCertificateRef" });
    await tenant.apply(await tenant.certificate("client"));
    await tenant.answers("/", "a.inner.test for client");
  });
}
