import { X509Certificate } from "node:crypto";
import { expect, it } from "vitest";
import { configMap, type RequestOptions } from "../../harness/haproxy.js";
import {
  eventually,
  freePort,
  type Manifest,
  makeCA,
  makeCertificate,
  openssl,
} from "../../harness/index.js";
import { gencrlArguments, indexLine } from "../../revocation/openssl-ca.js";
import { gateway, https, route, to } from "../objects.js";
import { newTenant, PROGRAMMED, world } from "../world.js";

const validation = (name: string, more: Manifest = {}) => ({
  validation: { caCertificateRefs: [{ group: "", kind: "ConfigMap", name }], ...more },
});

/** Who answers, or the status, or `closed`. */
function outcome(address: string, options: RequestOptions = {}): Promise<string | number> {
  return world.proxy.get(address, options).then(
    ({ from, status }) => from ?? status,
    () => "closed",
  );
}

export function clientCases() {
  it("lets in only clients of spec.tls.frontend's CAs whose certificates are not revoked", async () => {
    const tenant = await newTenant();
    const [ca, otherCa] = await Promise.all([makeCA({ subject: "/CN=clients" }), makeCA()]);
    const [good, revoked, foreign] = await Promise.all(
      [ca, ca, otherCa].map((issuer) => makeCertificate({ subject: "/CN=client", issuer })),
    );
    const port = freePort();
    const listeners = [
      https(tenant.host, [{ name: "tls" }]),
      https(undefined, [{ name: "tls" }], { name: "own", port }),
    ];
    const frontend = { default: validation("ca"), perPort: [{ port, tls: validation("other") }] };
    await tenant.apply(
      await tenant.certificate("tls"),
      configMap("ca", { "ca.crt": ca.cert }),
      configMap("other", { "ca.crt": otherCa.cert }),
      gateway(listeners, { tls: { frontend } }),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    const address = `https://${tenant.host}/`;
    const { seen } = await world.proxy.answers(address, "one", { clientCertificate: revoked });
    expect(seen?.headers["x-ssl-client-cn"]).toBe("client");
    await world.proxy.answers(address, "one", { clientCertificate: foreign, port });
    for (const options of [
      {},
      { clientCertificate: foreign },
      { servername: "other.test" },
      { port },
      { port, clientCertificate: good },
    ])
      expect(await outcome(address, options)).toBe("closed");

    const index = indexLine(new X509Certificate(revoked.cert).serialNumber, "keyCompromise");
    await tenant.apply(
      configMap("ca", { "ca.crt": ca.cert, "ca.crl": await openssl(gencrlArguments(ca, index)) }),
    );
    await eventually(async () => (await outcome(address, { clientCertificate: revoked })) === "closed");
    await world.proxy.answers(address, "one", { clientCertificate: good });

    await tenant.apply(configMap("ca", { "ca.crt": "" }));
    const lacking = { Accepted: "False NoValidCACertificate", ResolvedRefs: "False InvalidCACertificateRef" };
    await tenant.gatewayShows({ https: lacking, own: PROGRAMMED });
    await eventually(async () => (await outcome(address, { clientCertificate: good })) === "closed");
    expect(await outcome(address)).toBe("closed");
  });

  it("lets in everyone with AllowInsecureFallback, and says so", async () => {
    const tenant = await newTenant();
    const port = freePort();
    const frontend = { default: validation("ca", { mode: "AllowInsecureFallback" }) };
    await tenant.apply(
      await tenant.certificate("tls"),
      configMap("ca", { "ca.crt": world.ca.cert }),
      gateway([https(undefined, [{ name: "tls" }], { port })], { tls: { frontend } }),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await tenant.gatewayShows({ InsecureFrontendValidationMode: "True ConfigurationChanged" });
    for (const clientCertificate of [undefined, await makeCertificate()]) {
      const { seen } = await world.proxy.answers(`https://${tenant.host}/`, "one", {
        port,
        clientCertificate,
      });
      expect(seen?.headers).not.toHaveProperty("x-ssl-client-cn");
    }
  });

  it("refuses client certificates for a wildcard on the port of Ingresses", async () => {
    const tenant = await newTenant();
    const tls = { frontend: { default: validation("ca") } };
    await tenant.apply(gateway([https(`*.${tenant.host}`, [{ name: "tls" }])], { tls }));
    const { listeners } = await tenant.gatewayShows({ https: { Accepted: "False PortUnavailable" } });
    expect(listeners[0].conditions[0].message).toContain("--gateway-services");
  });

  it("answers 421 to a request for another listener than its connection's", async () => {
    const tenant = await newTenant();
    const { host } = tenant;
    const port = freePort();
    const listeners = [undefined, `*.${host}`, `exact.${host}`].map((hostname, index) =>
      https(hostname, [{ name: "tls" }], { name: `https-${index}`, port }),
    );
    await tenant.apply(
      await tenant.certificate("tls"),
      gateway(listeners),
      route("HTTPRoute", "web", { rules: [to("one")] }),
    );
    await tenant.gatewayShows({ "https-0": PROGRAMMED });
    await world.proxy.answers(`https://exact.${host}/`, "one", { port });
    for (const [servername, asked, expected] of [
      [`a.${host}`, `b.c.${host}`, "one"],
      ["a.other.test", "b.other.test", "one"],
      ["", `exact.${host}`, "one"],
      [`a.${host}`, `exact.${host}`, 421],
      [`exact.${host}`, `a.${host}`, 421],
      ["other.test", `a.b.${host}`, 421],
      [`a.${host}`, "other.test", 421],
    ] as const)
      expect(await outcome(`https://${asked}/`, { port, servername }), `${servername} ${asked}`).toBe(
        expected,
      );
  });
}
