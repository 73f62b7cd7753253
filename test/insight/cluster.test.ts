import { X509Certificate } from "node:crypto";
import { createServer } from "node:net";
import { beforeAll, describe, expect, it } from "vitest";
import { servedState } from "../../src/api/certloom/served.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import { workloadKinds } from "../../src/api/kubernetes/apps.js";
import { ConfigMap } from "../../src/api/kubernetes/core.js";
import { Gateway, ListenerSet } from "../../src/api/kubernetes/gateway.js";
import { Ingress } from "../../src/api/kubernetes/networking.js";
import { parseCertificates } from "../../src/pki/index.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { configMap, endpointSlice, ingress, service } from "../harness/haproxy.js";
import {
  certloom,
  eventually,
  freeAddress,
  freePort,
  listen,
  makeCA,
  makeCertificate,
  startCertloom,
  startCluster,
  startOperator,
} from "../harness/index.js";
import { caIssuer, certificate, pairIn, servedBy, startTlsServer, tenant } from "./objects.js";

const FLAGS = ["--served-check-interval=2s"];
const OPT_IN = { "certloom.dev/restart-on-renewal": "true" };

let cluster;
let operator;
let ca;
let other;

beforeAll(async () => {
  [cluster, ca, other] = await Promise.all([
    startCluster({ apiServerFlags: ["--feature-gates=ClusterTrustBundleProjection=true"] }),
    makeCA(),
    makeCertificate({ subject: "/CN=other", days: 3 }),
  ]);
  await cluster.apply(gatewayCrds());
  operator = await startOperator(cluster, FLAGS);
});

/** A namespace with the Certificate `web`, issued. */
async function issued(metadata = {}, spec = {}) {
  const site = await tenant(cluster, [...caIssuer(ca), certificate("web", spec, metadata)]);
  await site.ready("web");
  return { ...site, pair: async () => pairIn((await site.secret("web")).text) };
}

const explain = (kubeconfig, ...args) => certloom(["explain", "--kubeconfig", kubeconfig, ...args]);

describe.concurrent("Served", () => {
  it("turns False while one endpoint keeps its old certificate, and explain says so", async () => {
    const site = await issued(servedBy("web:http"));
    const old = await site.pair();
    const [quick, slow] = [await startTlsServer(old), await startTlsServer(old)];
    const unready = endpointSlice("web", await startTlsServer(other), 2, { conditions: { ready: false } });
    await site.apply([...service("web", [quick, slow]), unready]);
    await site.condition("web", "Served", "Current");

    await site.renew("web");
    await site.ready("web", 2);
    const fresh = await site.pair();
    quick.load(fresh);
    const { serialNumber } = parseCertificates(fresh.cert)[0];
    const stale = await site.until(
      "web",
      (found) =>
        servedState(found, serialNumber) === "stale" &&
        !conditionOf(found, "Served").message.includes(`${quick.host}:`),
    );
    const expiry = new Date(new X509Certificate(old.cert).validTo);
    expect(conditionOf(stale, "Served").message).toContain(`${slow.host}:${slow.port}`);
    expect(conditionOf(stale, "Served").message).toContain(`expires at ${expiry.toISOString().slice(0, 19)}`);
    expect(isTrue(stale, "Ready")).toBe(true);
    expect(await operator.metrics()).toContain(
      `certloom_certificate_served_expiration_timestamp_seconds{name="web",namespace="${site.namespace}"} ${expiry.getTime() / 1000}`,
    );

    const { status, stdout } = await explain(cluster.kubeconfig, "web", "-n", site.namespace);
    expect(stdout).toContain(`✗ Service ${site.namespace}/web:http: stale  ← first broken link`);
    expect(stdout).toContain(`Cause:   ${slow.host}:${slow.port}`);
    expect(status).toBe(1);

    slow.load(fresh);
    await site.condition("web", "Served", "Current");
    expect(slow.seen.bytes).toBe(0);
  });

  it("asks another controller's Ingress for each host, and goes when the Ingress does", async () => {
    const site = await issued({}, { dnsNames: ["web.test", "*.web.test"] });
    const proxy = await startTlsServer(other, { port: 443 });
    await site.apply(ingress("web", { "web.test": "web", "*.web.test": "web" }, { tls: "web" }));
    await site.patch(
      Ingress,
      "web",
      { status: { loadBalancer: { ingress: [{ ip: proxy.host }] } } },
      { subresource: "status" },
    );
    expect((await site.condition("web", "Served", "Stale")).message).toContain('presents "CN=other"');

    proxy.load(await site.pair());
    await site.condition("web", "Served", "Current");
    expect(new Set(proxy.seen.names)).toEqual(new Set(["web.test", "certloom-probe.web.test"]));

    await site.remove(Ingress, "web");
    expect(isTrue(await site.until("web", (found) => !conditionOf(found, "Served")), "Ready")).toBe(true);
  });

  it("counts a Gateway of another namespace only once it is granted the Secret", async () => {
    const site = await issued();
    const { host, port } = await startTlsServer(await site.pair());
    const apiVersion = "gateway.networking.k8s.io/v1";
    const tls = { certificateRefs: [{ name: "web", namespace: site.namespace }] };
    const spec = { gatewayClassName: "any", listeners: [{ name: "https", protocol: "HTTPS", port, tls }] };
    const edge = await tenant(cluster, [{ apiVersion, kind: "Gateway", metadata: { name: "edge" }, spec }]);
    await edge.patch(
      Gateway,
      "edge",
      { status: { addresses: [{ value: host }] } },
      { subresource: "status" },
    );

    expect((await explain(cluster.kubeconfig, "web", "-n", site.namespace)).stdout).toContain(
      "Create a ReferenceGrant",
    );
    expect(conditionOf(await site.get("web"), "Served")).toBeUndefined();

    const from = [{ group: Gateway.group, kind: "Gateway", namespace: edge.namespace }];
    const grant = { from, to: [{ group: "", kind: "Secret" }] };
    await site.apply({ apiVersion, kind: "ReferenceGrant", metadata: { name: "edge" }, spec: grant });
    await site.condition("web", "Served", "Current");
  });

  it("finds the listener of an accepted ListenerSet at its Gateway's address", async () => {
    const site = await issued();
    const { host, port } = await startTlsServer(other);
    const object = (kind, spec) => ({
      apiVersion: "gateway.networking.k8s.io/v1",
      kind,
      metadata: { name: "edge" },
      spec,
    });
    const listener = { name: "https", protocol: "HTTPS", port, tls: { certificateRefs: [{ name: "web" }] } };
    await site.apply([
      object("Gateway", {
        gatewayClassName: "any",
        listeners: [{ name: "http", protocol: "HTTP", port: 80 }],
      }),
      object("ListenerSet", { parentRef: { name: "edge" }, listeners: [listener] }),
    ]);
    const accepted = {
      type: "Accepted",
      status: "True",
      reason: "Accepted",
      message: "",
      lastTransitionTime: "2020-01-01T00:00:00Z",
    };
    await site.patch(ListenerSet, "edge", { status: { conditions: [accepted] } }, { subresource: "status" });
    await site.patch(
      Gateway,
      "edge",
      { status: { addresses: [{ value: host }] } },
      { subresource: "status" },
    );
    expect((await site.condition("web", "Served", "Stale")).message).toContain(
      `${host}:${port} (ListenerSet`,
    );
  });

  it("is Unknown, not False, for a closed port, a server without TLS and a missing Service", async () => {
    const site = await issued(servedBy("web:80"));
    expect(await site.condition("web", "Served", "Misconfigured")).toMatchObject({ status: "Unknown" });

    const host = freeAddress();
    const plain = createServer((socket) =>
      socket.on("error", () => {}).end("HTTP/1.1 400 Bad Request\r\n\r\n"),
    );
    await site.apply(
      service("web", [
        { host, port: freePort() },
        { host, port: await listen(plain, host) },
      ]),
    );
    const served = await site.until("web", (found) => /ERR_SSL/.test(conditionOf(found, "Served").message));
    expect(conditionOf(served, "Served")).toMatchObject({
      status: "Unknown",
      message: expect.stringContaining("ECONNREFUSED"),
    });
  });

  it("sees through a demand for client certificates, and a second certificate of another key type", async () => {
    const site = await issued(servedBy("web:80"), { privateKey: { algorithm: "RSA" } });
    const pair = await site.pair();
    const mutual = { ...pair, ca: ca.cert, requestCert: true, rejectUnauthorized: true };
    const servers = [
      await startTlsServer(mutual),
      await startTlsServer({ ...mutual, maxVersion: "TLSv1.2" }),
      await startTlsServer({ cert: [other.cert, pair.cert], key: [other.key, pair.key] }),
    ];
    await site.apply(service("web", servers).reverse());
    await site.condition("web", "Served", "Current");
  });
});

describe.concurrent("restart-on-renewal", () => {
  function workload(kind, name, volume, annotations = OPT_IN) {
    const labels = { app: name };
    const pod = { containers: [{ name: "app", image: "app" }], volumes: [{ name: "tls", ...volume }] };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    return { apiVersion: "apps/v1", kind, metadata: { name, annotations }, spec };
  }
  const read = ({ namespace }, kind, name) =>
    cluster.store.get(
      workloadKinds.find((each) => each.kind === kind),
      { namespace, name },
    );
  const restartedAt = (found) => found.spec.template.metadata.annotations?.["certloom.dev/restarted-at"];
  const noted = (...where) =>
    eventually(
      async () => "certloom.dev/mounted-certificates" in (await read(...where)).metadata.annotations,
    );

  it("rolls each kind once for a renewal, and none that did not ask or reads only the CA", async () => {
    const site = await issued();
    const secret = { secretName: "web" };
    await site.apply([
      ...workloadKinds.map(({ kind }) => workload(kind, "app", { secret })),
      workload("Deployment", "plain", { secret }, {}),
      workload("Deployment", "client", { secret: { ...secret, items: [{ key: "ca.crt", path: "ca.crt" }] } }),
    ]);
    for (const { kind } of workloadKinds) await noted(site, kind, "app");
    await noted(site, "Deployment", "client");
    expect(restartedAt(await read(site, "Deployment", "app"))).toBeUndefined();

    await site.renew("web");
    for (const { kind } of workloadKinds)
      await eventually(async () => Boolean(restartedAt(await read(site, kind, "app"))));
    expect((await read(site, "StatefulSet", "app")).metadata.generation).toBe(2);
    expect(restartedAt(await read(site, "Deployment", "plain"))).toBeUndefined();
    expect(restartedAt(await read(site, "Deployment", "client"))).toBeUndefined();
  });

  it("rolls for a projected bundle whose roots change", async () => {
    const volume = { projected: { sources: [{ configMap: { name: "roots" } }] } };
    const site = await tenant(cluster, [
      configMap("roots", { "ca.pem": ca.cert }),
      workload("DaemonSet", "app", volume),
    ]);
    await noted(site, "DaemonSet", "app");
    await site.patch(ConfigMap, "roots", { data: { "ca.pem": ca.cert + other.cert } });
    await site.event("app", /Restarted: Certificates changed in ConfigMap\/roots/);
    expect((await read(site, "DaemonSet", "app")).metadata.generation).toBe(2);
  });

  it("rolls for a ClusterTrustBundle", async () => {
    const bundle = (trustBundle) => ({
      apiVersion: "certificates.k8s.io/v1beta1",
      kind: "ClusterTrustBundle",
      metadata: { name: "roots" },
      spec: { trustBundle },
    });
    const volume = { projected: { sources: [{ clusterTrustBundle: { name: "roots", path: "ca.pem" } }] } };
    const site = await tenant(cluster, [bundle(ca.cert), workload("Deployment", "app", volume)]);
    await noted(site, "Deployment", "app");
    await site.apply(bundle(ca.cert + (await makeCA()).cert));
    await site.event("app", /Restarted: Certificates changed in ClusterTrustBundle\/roots/);
  });
});

describe("a user who may read only the Certificates of one namespace", () => {
  it("still gets the cause from explain, and that namespace on the dashboard", async () => {
    const site = await tenant(cluster, [
      certificate("web", { issuerRef: { name: "gone", kind: "ClusterIssuer" } }),
    ]);
    await site.condition("web", "Ready", "IssuerNotFound");
    const rule = {
      apiGroups: ["cert-manager.io"],
      resources: ["certificates"],
      verbs: ["get", "list", "watch"],
    };
    await cluster.grant("tenant", [rule], site.namespace);
    const kubeconfig = await cluster.userKubeconfig("tenant");

    const answer = JSON.parse(
      (await explain(kubeconfig, "web.test", "-n", site.namespace, "-o", "json")).stdout,
    );
    expect(answer.fault).toMatchObject({ kind: "ClusterIssuer", name: "gone", summary: "does not exist" });
    expect(answer.unseen).toContain(`Secret ${site.namespace}/web`);

    const port = freePort();
    const page = startCertloom([
      "dashboard",
      "--kubeconfig",
      kubeconfig,
      "-A",
      "-n",
      site.namespace,
      "--listen",
      `:${port}`,
    ]);
    await page.waitForOutput("The status page is at");
    let text = "";
    for await (const chunk of (await fetch(`http://127.0.0.1:${port}/updates`)).body) {
      text += Buffer.from(chunk);
      if (text.endsWith("}\n\n")) break;
    }
    expect(JSON.parse(text.split("data: ")[1])).toMatchObject({
      namespace: site.namespace,
      changed: [{ name: "web" }],
    });
    await page.stop();
  });
});

describe("the operator", () => {
  it("writes nothing and rolls nothing when it restarts and checks again", async () => {
    const site = await issued(servedBy("web:80"));
    const server = await startTlsServer(await site.pair());
    await site.apply(service("web", server));
    await site.condition("web", "Served", "Current");
    await operator.stop();

    const writes = await cluster.writesDuring(async () => {
      const before = server.seen.names.length;
      operator = await startOperator(cluster, FLAGS);
      await eventually(() => server.seen.names.length >= before + 3);
    });
    expect(writes).toEqual({});
  });

  it("takes its verdicts back when checks are switched off", async () => {
    const site = await issued(servedBy("not a port"));
    expect((await site.condition("web", "Served", "Misconfigured")).message).toContain("is not SERVICE:PORT");
    await operator.stop();
    operator = await startOperator(cluster, ["--served-checks=false"]);
    expect(isTrue(await site.until("web", (found) => !conditionOf(found, "Served")), "Ready")).toBe(true);
  });
});
