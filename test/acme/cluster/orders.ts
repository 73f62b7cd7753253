import { X509Certificate } from "node:crypto";
import { expect, it } from "vitest";
import { type AcmeAnswer, problem } from "../../harness/acme-proxy.js";
import { eventually, openssl, tempFile, verifyChain } from "../../harness/index.js";
import { certificate } from "../setting.js";
import { accountSecret, newTenant, type World } from "../tenant.js";

export function orderTests(world: World): void {
  it("asks for the profile and the duration, and takes the preferred chain", async () => {
    const tenant = await newTenant(world);
    const root = await world.pebble.root(1);
    const preferredChain = new X509Certificate(root).subject.replace("CN=", "");
    await tenant.apply(
      tenant.issuer({ profile: "shortlived", enableDurationFeature: true, preferredChain }),
      certificate("web", [tenant.domain], { duration: "48h" }),
    );

    const chain = await tenant.issued("web");
    expect(await verifyChain(chain, root)).toBe("OK");
    const [order] = tenant.proxy.orders();
    expect(order.profile).toBe("shortlived");
    expect(new Date(new X509Certificate(chain).validTo)).toEqual(new Date(order.notAfter));
    expect((Date.parse(order.notAfter) - Date.now()) / 3_600_000).toBeCloseTo(48, 0);
  });

  it("orders a name once however it is spelt, and needs no Challenge for a name that is proved", async () => {
    const tenant = await newTenant(world);
    const { domain } = tenant;
    await tenant.apply(tenant.issuer(), certificate("web", [domain, domain.toUpperCase(), domain]));
    await tenant.issued("web");
    expect(tenant.proxy.orders()).toEqual([{ identifiers: [{ type: "dns", value: domain }] }]);

    tenant.proxy.requests.length = 0;
    await tenant.apply(certificate("again", [domain], { commonName: domain }));
    await tenant.issued("again");
    expect(tenant.proxy.requests.filter(({ path }) => path.startsWith("/chalZ"))).toEqual([]);
  });

  it("shows the server's own words on the Certificate when an order is refused", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(), certificate("web", ["forbidden.example.test"]));

    await tenant.shows(
      "certificates",
      "web",
      /Issuing=False.*issuance is forbidden by policy.*rejectedIdentifier/,
    );
    expect(await tenant.list("orders")).toMatchObject([{ status: { state: "errored" } }]);
  });

  it("names the field when no ACME server could issue a request, and orders nothing", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(
      tenant.issuer(),
      certificate("stray", [tenant.domain], { commonName: "other.example.test" }),
      certificate("uri", [tenant.domain], { uris: ["spiffe://a/b"] }),
    );
    await tenant.shows("certificates", "stray", /commonName "other.example.test" to be among dnsNames/);
    await tenant.shows("certificates", "uri", /remove uris/);
    expect(await tenant.list("orders")).toEqual([]);
  });

  it("waits out a rate limit on an order, with the wait on the Certificate", async () => {
    const tenant = await newTenant(world);
    let limited = true;
    tenant.proxy.intercept = ({ path }, forward) =>
      limited && path === "/order-plz"
        ? problem(429, "rateLimited", "too many new orders", { "retry-after": "3" })
        : forward();
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    await tenant.shows("certificates", "web", /Rate limited until \S+Z: too many new orders/);
    limited = false;
    await tenant.issued("web");
    const [refused, next] = tenant.proxy.requests.filter(({ path }) => path === "/order-plz");
    expect(next.time - refused.time).toBeGreaterThanOrEqual(3000);
    expect(await tenant.list("certificaterequests")).toHaveLength(1);
  });

  it("places one order although the answer to each step is lost once", async () => {
    const tenant = await newTenant(world);
    const lost = new Set<string>();
    tenant.proxy.intercept = async ({ path }, forward) => {
      const answer = await forward();
      const step = path.split("/")[1];
      if (answer.status >= 300 || lost.has(step)) return answer;
      lost.add(step);
      return "drop";
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    await tenant.issued("web");
    expect([...lost]).toEqual(expect.arrayContaining(["order-plz", "chalZ", "finalize-order", "certZ"]));
    expect(tenant.proxy.orders()).toHaveLength(1);
  });

  it.for([
    [
      "is a bare array, as step-ca's is",
      (body) => ({ status: 200, body: JSON.stringify(JSON.parse(body).orders) }),
      1,
    ],
    ["always fails", () => ({ status: 500, body: "" }), 2],
    ["is no JSON", () => ({ status: 200, body: "<html>" }), 2],
  ] as const)("goes on after a 502 on a new order where the list of orders %s", async ([, list, orders]) => {
    const tenant = await newTenant(world);
    tenant.proxy.intercept = async ({ path }, forward) => {
      const answer = await forward();
      if (answer.status >= 300) return answer;
      if (path.startsWith("/list-orderz")) return { headers: answer.headers, ...list(answer.body) };
      return path === "/order-plz" && tenant.proxy.orders().length === 1 ? { status: 502, body: "" } : answer;
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    await tenant.issued("web");
    expect(tenant.proxy.orders()).toHaveLength(orders);
  });

  it.for(["/finalize-order", "/chalZ"])("shows a short wait when %s asks for a day", async (step) => {
    const tenant = await newTenant(world);
    tenant.proxy.intercept = async ({ path }, forward) => {
      const answer = await forward();
      if (answer.status !== 200 || !path.startsWith(step)) return answer;
      const body = JSON.stringify({ ...JSON.parse(answer.body), status: "processing" });
      return { status: 200, headers: { ...answer.headers, "retry-after": "86400" }, body };
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    const { status } = await tenant.shows("certificates", "web", /asking again at \S+Z/);
    const next = Date.parse(JSON.stringify(status).match(/asking again at (\S+?Z)/)?.[1] ?? "");
    expect(next).toBeLessThanOrEqual(Date.now() + 120_000);
  });

  it("keeps polling an order that lingers, and fetches one that finalizing finds already done", async () => {
    const tenant = await newTenant(world);
    const lingering = { ready: ["pending", "pending"], valid: ["processing", "processing"] };
    tenant.proxy.intercept = async ({ path }, forward) => {
      const answer = await forward();
      if (answer.status !== 200) return answer;
      if (path.startsWith("/finalize-order")) return problem(403, "orderNotReady", "the order is valid");
      if (!path.startsWith("/my-order")) return answer;

      const order = JSON.parse(answer.body);
      const status = lingering[order.status as "ready" | "valid"]?.pop();
      if (!status) return answer;
      const headers = { ...answer.headers, "retry-after": "1" };
      return { status: 200, headers, body: JSON.stringify({ ...order, status, certificate: undefined }) };
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    await tenant.issued("web");
    expect(lingering).toEqual({ ready: [], valid: [] });
    expect(tenant.proxy.orders()).toHaveLength(1);
  });

  it("orders again when the server gave one order to two requests for the same names", async () => {
    const tenant = await newTenant(world);
    let first: AcmeAnswer | undefined;
    let shared = false;
    tenant.proxy.intercept = async ({ path }, forward) => {
      if (path !== "/order-plz" || shared) return forward();
      if (first) {
        shared = true;
        return first;
      }
      const answer = await forward();
      if (answer.status === 201) first = answer;
      return answer;
    };
    await tenant.apply(tenant.issuer(), certificate("one", [tenant.domain]));
    await eventually(async () => first !== undefined);
    await tenant.apply(certificate("two", [tenant.domain]));

    const chains = await Promise.all([tenant.issued("one"), tenant.issued("two")]);
    expect(shared).toBe(true);
    expect(chains[0]).not.toBe(chains[1]);
    expect(await tenant.list("orders")).toMatchObject(Array(2).fill({ status: { state: "valid" } }));
  });

  it("says which name has no solver, and goes on with the same order once the issuer has one", async () => {
    const tenant = await newTenant(world);
    const solvers = [{ http01: { ingress: {} } }];
    await tenant.apply(tenant.issuer({ solvers }), certificate("web", [`*.${tenant.domain}`]));
    await tenant.shows("certificates", "web", `solvers is for *.${tenant.domain}: add one with dns01`);

    await tenant.apply(tenant.issuer());
    await tenant.issued("web");
    expect(tenant.proxy.orders()).toHaveLength(1);
  });

  it("signs a CertificateSigningRequest for a ClusterIssuer, with Secrets of the cluster's namespace", async () => {
    const { cluster, pebble } = world;
    const tenant = await newTenant(world);
    const [tsig, issuer] = tenant.issuer();
    await cluster.apply([tsig, accountSecret(), { ...issuer, kind: "ClusterIssuer" }], "cert-manager");

    const request = await openssl([
      ...[
        "req",
        "-new",
        "-nodes",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-keyout",
        tempFile(""),
      ],
      ...["-subj", `/CN=${tenant.domain}`, "-addext", `subjectAltName=DNS:${tenant.domain}`],
    ]);
    await cluster.apply({
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: "Web:1" },
      spec: {
        request: Buffer.from(request).toString("base64"),
        signerName: "clusterissuers.cert-manager.io/acme",
        usages: ["server auth"],
      },
    });
    await cluster.kubectl(["certificate", "approve", "Web:1"]);

    const chain = await eventually(async () => {
      const { status } = await cluster.send(
        "GET",
        "/apis/certificates.k8s.io/v1/certificatesigningrequests/Web:1",
      );
      return Buffer.from(status.certificate, "base64").toString();
    });
    expect(await verifyChain(chain, await pebble.root(), "-verify_hostname", tenant.domain)).toBe("OK");
  });
}
