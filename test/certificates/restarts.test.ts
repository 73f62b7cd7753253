import { afterEach, beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { Lease, Secret } from "../../src/api/kubernetes/core.js";
import {
  certloom,
  eventually,
  keyMatches,
  makeCA,
  makeCertificate,
  startCluster,
  startFaultProxy,
  startOperator,
} from "../harness/index.js";
import { caIssuer, certificate, issuer, tenant, tlsSecret } from "./objects.js";

let cluster;
let ca;
let running = [];

beforeAll(async () => {
  [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
});

afterEach(async () => {
  await Promise.all(running.map((operator) => operator.kill()));
  running = [];
});

/** An operator for one tenant alone, so that the tests do not meet. */
async function operatorFor(t, flags = [], options = {}) {
  const operator = await startOperator(cluster, ["--namespace", t.namespace, ...flags], options);
  running.push(operator);
  return operator;
}

const metric = async (operator, series) =>
  Number(
    (await operator.metrics())
      .split("\n")
      .find((line) => line.startsWith(`${series} `))
      ?.split(" ")[1],
  );
const reconciles = (operator) =>
  metric(operator, 'certmanager_controller_sync_call_count{controller="certificates"}');
const isLeader = async (operator) => (await metric(operator, "certloom_leader")) === 1;

describe("a start", () => {
  it("writes nothing where all is as it should be, and a stop is clean", async () => {
    const keystores = {
      pkcs12: { create: true, password: "secret-word" },
      jks: { create: true, password: "secret-word" },
    };
    const t = await tenant(cluster, [
      ...caIssuer(ca),
      certificate("web", { keystores }),
      certificate("lost", { issuerRef: { name: "nobody" } }),
    ]);
    const first = await operatorFor(t);
    await Promise.all([t.ready("web"), t.event("lost", /IssuerNotFound/)]);
    expect(await first.stop()).toMatchObject({ status: 0 });

    const writes = await cluster.writesDuring(async () => {
      const second = await operatorFor(t);
      await eventually(async () => (await reconciles(second)) >= 2);
      await second.stop();
    });
    expect(writes).toEqual({});
  });

  it("issues nothing for a Certificate and a Secret that were restored alone", async () => {
    const pair = await makeCertificate({
      subject: "/CN=web.test",
      altNames: ["DNS:web.test"],
      issuer: ca,
      days: 1825,
    });
    const t = await tenant(cluster, [...caIssuer(ca), tlsSecret("web", pair), certificate("web")]);
    await operatorFor(t);
    await t.ready("web");
    expect(await t.requests()).toEqual([]);
    expect((await t.secret("web")).text).toEqual({ "tls.crt": pair.cert, "tls.key": pair.key });
  });

  it.each([
    ["no owner", () => undefined],
    ["an owner that is gone", (owners) => owners.map((owner) => ({ ...owner, uid: crypto.randomUUID() }))],
  ])(
    "signs no request and places no Order that was restored with no status and %s",
    async (_, restoreOwners) => {
      const t = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
      const first = await operatorFor(t);
      await t.ready("web");
      await first.stop();

      const [{ apiVersion, kind, metadata, spec: stored }] = await t.requests();
      // A request that names another requester is refused at its restore already.
      const spec = { ...stored, username: undefined, uid: undefined, groups: undefined };
      const restored = (owners) => ({
        name: "web-1",
        annotations: metadata.annotations,
        ownerReferences: restoreOwners(owners),
      });
      await t.remove(CertificateRequest, "web-1");
      await t.apply([
        { apiVersion, kind, metadata: restored(metadata.ownerReferences), spec },
        {
          apiVersion: "acme.cert-manager.io/v1",
          kind: "Order",
          metadata: restored([{ apiVersion, kind, name: "web-1", controller: true }]),
          spec: { request: spec.request, issuerRef: spec.issuerRef, dnsNames: ["web.test"] },
        },
      ]);

      await operatorFor(t);
      await Promise.all([
        t.event("web-1", /^Denied: .*after a restore/),
        t.event("web-1", /^Failed: .*not placed/),
      ]);
      expect((await t.requests()).map(({ status }) => status.certificate)).toEqual([undefined]);
      expect((await t.ready("web")).status.revision).toBe(1);
    },
  );

  it("carries on with the request that was waiting for approval when it was killed", async () => {
    const flags = ["--controllers=*,-certificaterequests-approver"];
    const t = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
    const first = await operatorFor(t, flags);
    await t.until(
      "web",
      ({ status }) => status?.nextPrivateKeySecretName && /waiting for approval/.test(JSON.stringify(status)),
    );
    const [request] = await t.requests();
    await first.kill();

    await operatorFor(t, flags);
    expect(
      await certloom(["approve", "web-1", "-n", t.namespace, "--kubeconfig", cluster.kubeconfig]),
    ).toMatchObject({ status: 0 });
    await t.ready("web");
    expect((await t.requests()).map(({ metadata }) => metadata.uid)).toEqual([request.metadata.uid]);
    const { text } = await t.secret("web");
    expect(await keyMatches(text["tls.crt"], text["tls.key"])).toBe(true);
  });
});

describe("a write that lands while its answer is lost", () => {
  const writes = {
    "the request": /^POST .*\/certificaterequests(\?|$)/,
    "the next key": /^POST .*\/secrets(\?|$)/,
    "the signed certificate": /^PATCH .*\/certificaterequests\/.*\/status/,
    "the Secret": /^PATCH .*\/secrets\//,
    "the status": /^PATCH .*\/certificates\/.*\/status/,
  };

  it.each(Object.keys(writes))("leaves one request a revision, and its key: %s", async (write) => {
    const t = await tenant(cluster, [...caIssuer(ca), issuer("self", { selfSigned: {} })]);
    const proxy = await startFaultProxy(cluster);
    await operatorFor(t, [], { kubeconfig: proxy.kubeconfig });

    // Each write loses its answer the first time, and again when it is repeated.
    let losses = new Map();
    const isLost = ({ method, path }) => {
      if (!writes[write].test(`${method} ${path}`)) return false;
      losses.set(path, (losses.get(path) ?? 0) + 1);
      return losses.get(path) <= 2;
    };
    proxy.inject(isLost, "lose-answer", Infinity);

    // Only the self-signed one has its next key stored.
    for (const name of write === "the next key" ? ["self"] : ["ca", "self"]) {
      const web = `web-${name}`;
      for (const revision of [1, 2]) {
        losses = new Map();
        const spec = { issuerRef: { name }, dnsNames: [`v${revision}.test`], revisionHistoryLimit: 5 };
        await t.apply([certificate(web, spec)]);
        expect((await t.ready(web, revision)).status.revision).toBe(revision);
        expect(losses.size).toBeGreaterThan(0);
      }

      const requests = (await t.requests()).filter(({ metadata }) => metadata.name.startsWith(web));
      const { data, text } = await t.secret(web);
      expect(requests.map(({ metadata }) => metadata.name)).toEqual([`${web}-1`, `${web}-2`]);
      expect(data["tls.crt"]).toBe(requests[1].status.certificate);
      expect(await keyMatches(text["tls.crt"], text["tls.key"])).toBe(true);
    }
    const deletions = proxy.requests.filter(({ method }) => method === "DELETE");
    expect(deletions.filter(({ path }) => path.includes("/certificaterequests/"))).toEqual([]);
  });
});

it("a request that is altered on its way in is a failure with backoff, until the spec agrees", async () => {
  const t = await tenant(cluster, caIssuer(ca));
  const proxy = await startFaultProxy(cluster);
  proxy.rewrite = ({ method, path }, body) =>
    method === "POST" && path.includes("/certificaterequests") ? body.replace('"100h"', '"24h"') : body;
  await operatorFor(t, ["--certificate-request-minimum-backoff-duration=1h"], {
    kubeconfig: proxy.kubeconfig,
  });

  await t.apply([certificate("web", { duration: "100h" })]);
  await t.event("web", /^Failed: .*stored with another spec.duration/);
  await t.apply([certificate("web", { duration: "48h" })]);
  await t.ready("web");
  const creations = proxy.requests.filter(
    ({ method, path }) => method === "POST" && path.includes("/certificaterequests"),
  );
  expect(creations).toHaveLength(2);
});

describe("flags", () => {
  it("--namespace refuses a ClusterIssuer with the reason", async () => {
    const t = await tenant(cluster, [
      issuer("shared", { selfSigned: {} }, "ClusterIssuer"),
      certificate("web", { issuerRef: { name: "shared", kind: "ClusterIssuer" } }),
    ]);
    await operatorFor(t);
    expect((await t.condition("web", "Ready", "ClusterIssuerRefused")).message).toContain(
      `--namespace=${t.namespace}`,
    );
  });

  it("make the Certificate its Secret's owner, and choose the annotations that a request gets", async () => {
    const annotations = { "shop.test/team": "web", "other.test/note": "x" };
    const t = await tenant(cluster, [...caIssuer(ca), certificate("web", {}, { annotations })]);
    await operatorFor(t, ["--enable-certificate-owner-ref", "--copied-annotation-prefixes=shop.test/"]);
    const { metadata } = await t.ready("web");
    expect((await t.secret("web")).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]);
    const [request] = await t.requests();
    expect(Object.keys(request.metadata.annotations).filter((key) => key.includes(".test/"))).toEqual([
      "shop.test/team",
    ]);
  });

  it("--controllers with an unknown name is a wrong call that lists the known ones", async () => {
    const outcome = await certloom(["run", "--kubeconfig", cluster.kubeconfig, "--controllers=certificate"]);
    expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining("certificates") });
  });
});

describe("replicas", () => {
  const elected = (t, seconds) =>
    operatorFor(t, [`--leader-election-lease-duration=${seconds}s`], { leaderElect: true });

  it("hand the Lease over on a clean stop, without waiting for it to run out", async () => {
    const t = await tenant(cluster, caIssuer(ca));
    const leader = await elected(t, 3600);
    await eventually(() => isLeader(leader));
    const standby = await elected(t, 3600);
    await standby.waitForOutput("standing by");

    await leader.stop();
    await t.apply([certificate("web")]);
    await t.ready("web");
    expect(standby.output).toContain("Issued revision 1");
  });

  it("replace a frozen leader, which writes nothing when it wakes", async () => {
    const t = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
    const leader = await elected(t, 6);
    await t.ready("web");
    const standby = await elected(t, 60);

    leader.signal("SIGSTOP");
    await t.remove(Secret, "web");
    await t.ready("web", 2);
    await t.event("web", /Issued revision 2/);
    const lease = await cluster.store.get(Lease, { namespace: t.namespace, name: "certloom" });
    expect(lease.spec.leaseTransitions).toBe(1);

    standby.signal("SIGSTOP");
    await t.patch(Certificate, "web", { spec: { dnsNames: ["late.test"] } });
    const writes = await cluster.writesDuring(async () => {
      leader.signal("SIGCONT");
      await leader.waitForOutput(/lost the Lease[\s\S]*standing by/);
      await leader.stop();
    });
    expect(Object.keys(writes).filter((resource) => /^(certificate|secret)/.test(resource))).toEqual([]);
  });
});
