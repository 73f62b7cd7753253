import { generateKeyPairSync, randomUUID, sign, X509Certificate } from "node:crypto";
import { beforeAll, describe, expect, it } from "vitest";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { HistoryBatch } from "../../src/api/certloom/history-batch.js";
import { Namespace } from "../../src/api/kubernetes/core.js";
import { storeBatch } from "../../src/authority/history/batch.js";
import { readHistory } from "../../src/authority/history/read.js";
import { inParallel } from "../../src/concurrency/in-parallel.js";
import { caIssuer, certificate, issuer, tenant, tlsSecret } from "../certificates/objects.js";
import {
  certloom,
  eventually,
  makeCA,
  makeCertificate,
  OPERATOR_USER,
  objectsIn,
  renderChart,
  startCluster,
  startFaultProxy,
  startOperator,
} from "../harness/index.js";
import { base64, certificateRequest, decoded, makeRequest, reaches } from "../issuer-sdk/requests.js";
import { sampleEntry } from "./entries.js";

let cluster;
let ca;
let csr;

const serialOf = (pem) => new X509Certificate(pem).serialNumber.toLowerCase();
const history = (filter) => readHistory(cluster.store, filter);
const onlyEntry = (filter) =>
  eventually(async () => {
    const found = await history(filter);
    expect(found).toHaveLength(1);
    return found[0];
  });
const command = (...args) => certloom([...args, "--kubeconfig", cluster.kubeconfig]);
const isBatchWrite = ({ method, path }) => method === "POST" && path.includes("/historybatches");

/** A namespace with a CA issuer and this many requests for it. */
async function tenantWithRequests(count) {
  const team = await tenant(cluster, caIssuer(ca));
  const requests = Array.from({ length: count }, (_, index) =>
    certificateRequest(`r${index}`, csr, { name: "ca" }),
  );
  await inParallel(requests, 8, (request) => team.apply(request));
  const handedOut = async () =>
    (await team.requests()).flatMap(({ status }) =>
      status?.certificate ? [serialOf(decoded(status.certificate))] : [],
    );
  const recorded = async () => (await history({ namespace: team.namespace })).map(({ serial }) => serial);
  return { handedOut, recorded };
}

beforeAll(async () => {
  [cluster, ca, { csr }] = await Promise.all([
    startCluster({ controllerManager: true }),
    makeCA(),
    makeRequest(),
  ]);
});

describe("what the history covers", () => {
  let operator;

  beforeAll(async () => {
    operator = await startOperator(cluster);
    const shared = issuer("shared", { ca: { secretName: "shared" } }, "ClusterIssuer");
    shared.metadata.annotations = { "certloom.dev/signer-name": "example.test/pods" };
    await cluster.apply([shared, tlsSecret("shared", ca)], "cert-manager");
    return () => operator.stop();
  });

  it.concurrent("a Certificate, once in the log too, and after its namespace is gone", async () => {
    const { namespace, ...team } = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
    await team.ready("web");
    const serial = serialOf((await team.secret("web")).text["tls.crt"]);
    await cluster.store.delete(Namespace, { name: namespace });
    await eventually(async () => !(await team.get("web")));

    const { stdout } = await command("history", "--serial", serial, "-o", "json");
    expect(JSON.parse(stdout).certificates).toEqual([
      expect.objectContaining({
        namespace,
        certificate: "web",
        names: ["DNS:web.test"],
        issuer: { group: "cert-manager.io", kind: "Issuer", name: "ca" },
        request: expect.objectContaining({ kind: "CertificateRequest", name: "web-1" }),
        requester: OPERATOR_USER,
        decision: expect.objectContaining({ by: "cert-manager.io" }),
      }),
    ]);
    expect(operator.logs().filter((line) => line.history?.serial === serial)).toHaveLength(1);
  });

  it.concurrent("another program's answer, though its request is deleted at once, and a denial", async () => {
    const elsewhere = { group: "other.test", kind: "Issuer", name: "far" };
    const requests = ["signed", "denied"].map((name) => certificateRequest(name, csr, elsewhere));
    const { namespace, ...team } = await tenant(cluster, requests);
    const { cert } = await makeCertificate({ subject: "/CN=far.test", issuer: ca });
    await team.patch(
      CertificateRequest,
      "signed",
      { status: { certificate: base64(cert) } },
      { subresource: "status" },
    );
    await team.remove(CertificateRequest, "signed");
    expect((await command("deny", "denied", "-n", namespace, "--message", "Not yours")).status).toBe(0);

    expect(await onlyEntry({ namespace, outcome: "Issued" })).toMatchObject({
      serial: serialOf(cert),
      issuer: elsewhere,
    });
    expect(await onlyEntry({ namespace, outcome: "Denied" })).toMatchObject({
      names: ["DNS:app.example.test"],
      decision: { message: "Not yours" },
    });
  });

  it.concurrent("a CertificateSigningRequest", async () => {
    const [request] = await cluster.apply({
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: "wide" },
      spec: {
        request: base64(csr),
        signerName: "clusterissuers.cert-manager.io/shared",
        usages: ["client auth"],
      },
    });
    await cluster.kubectl(["certificate", "approve", "wide"]);
    const path = await cluster.pathOf(request);
    const chain = await eventually(
      async () => decoded((await cluster.send("GET", path)).status.certificate) || false,
    );
    expect(await history({ serial: serialOf(chain) })).toMatchObject([
      { request: { name: "wide" }, requester: request.spec.username, decision: { by: "KubectlApprove" } },
    ]);
  });

  it.concurrent("a Pod's certificate", async () => {
    const podUID = randomUUID();
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    const [request] = await cluster.apply({
      apiVersion: "certificates.k8s.io/v1alpha1",
      kind: "PodCertificateRequest",
      metadata: { name: "pod" },
      spec: {
        ...{
          signerName: "example.test/pods",
          podName: "web",
          podUID,
          nodeName: "node",
          nodeUID: randomUUID(),
        },
        ...{ serviceAccountName: "shop", serviceAccountUID: randomUUID() },
        pkixPublicKey: publicKey.export({ type: "spki", format: "der" }).toString("base64"),
        proofOfPossession: sign(null, Buffer.from(podUID), privateKey).toString("base64"),
      },
    });
    const { status } = await reaches(cluster, request, { type: "Issued", status: "True" });
    expect(await history({ serial: serialOf(status.certificateChain) })).toMatchObject([
      {
        requester: "system:serviceaccount:default:shop",
        names: ["URI:spiffe://cluster.local/ns/default/sa/shop"],
      },
    ]);
  });
});

it("hands out nothing that it has not stored, though it is killed with a write under way", async () => {
  const proxy = await startFaultProxy(cluster);
  const { handedOut, recorded } = await tenantWithRequests(60);

  // The first write goes through. The later ones never arrive.
  proxy.inject(isBatchWrite, () => {});
  proxy.inject(isBatchWrite, "hang", Number.POSITIVE_INFINITY);
  const doomed = await startOperator(cluster, [], { kubeconfig: proxy.kubeconfig });
  await eventually(
    async () => proxy.requests.filter(isBatchWrite).length > 1 && (await handedOut()).length > 0,
  );
  await doomed.kill();
  expect((await handedOut()).length).toBeLessThan(60);
  expect(await recorded()).toEqual(expect.arrayContaining(await handedOut()));

  const operator = await startOperator(cluster);
  await eventually(async () => (await handedOut()).length === 60);
  await operator.kill();
  expect(await recorded()).toEqual(expect.arrayContaining(await handedOut()));
});

it("goes on issuing without the right to store it, raises the alert, and catches up", async () => {
  const role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/cert-manager:certloom:history";
  const setRules = (rules) => cluster.send("PATCH", role, { rules }, "application/merge-patch+json");
  const { rules } = await cluster.send("GET", role);
  await setRules([]);
  await eventually(async () => !(await cluster.allows(OPERATOR_USER, rules[0])));

  const operator = await startOperator(cluster);
  const { namespace, ready } = await tenant(cluster, [...caIssuer(ca), certificate("web")]);
  await ready("web");
  expect(await operator.metrics()).toContain("\ncertloom_history_failing 1");
  expect(operator.output).toContain("historybatches.certloom.dev");
  expect(await history({ namespace })).toEqual([]);

  await setRules(rules);
  expect(await onlyEntry({ namespace })).toMatchObject({ certificate: "web" });
  await eventually(async () => expect(await operator.metrics()).toContain("\ncertloom_history_failing 0"));
  await operator.stop();
});

describe("who can change it", () => {
  const rule = (verb) => ({ apiGroups: ["certloom.dev"], resources: ["historybatches"], verbs: [verb] });

  it("not a tenant, and not even an administrator in place", async () => {
    const chart = objectsIn(
      await renderChart("certloom", "cert-manager", { crds: false, admissionPolicies: false }),
    );
    await cluster.apply(
      chart.filter(({ metadata }) => metadata.labels["app.kubernetes.io/component"] === "roles"),
    );
    await cluster.kubectl(["create", "clusterrolebinding", "eve", "--clusterrole=admin", "--user=eve"]);
    await eventually(() =>
      cluster.allows("eve", { apiGroups: ["cert-manager.io"], resources: ["issuers"], verbs: ["create"] }),
    );
    for (const verb of ["list", "create", "patch", "delete"])
      expect(await cluster.allows("eve", rule(verb))).toBe(false);

    const name = await storeBatch(cluster.store, [sampleEntry(1)]);
    await expect(cluster.store.patch(HistoryBatch, { name }, { spec: { entries: "" } })).rejects.toThrow(
      /cannot be changed/,
    );
  });

  it("an operator for one namespace prunes its own batches, and cannot delete others", async () => {
    const { namespace } = await tenant(cluster);
    const old = { notAfter: "2001-01-01T00:00:00Z" };
    const own = await storeBatch(cluster.store, [sampleEntry(2, old)], namespace);
    const other = await storeBatch(cluster.store, [sampleEntry(3, old)]);

    const operator = await startOperator(cluster, ["--namespace", namespace]);
    await eventually(async () => !(await cluster.store.get(HistoryBatch, { name: own })));
    await operator.stop();
    expect(operator.output).not.toMatch(/forbidden/i);

    const asOperator = `--as=system:serviceaccount:${namespace}:certloom`;
    const { stderr } = await cluster.tryKubectl(["delete", "historybatch", other, asOperator]);
    expect(stderr).toContain("deleting the history of other namespaces");
    await cluster.kubectl(["delete", "historybatch", other, `--as=${OPERATOR_USER}`, "--wait=false"]);
  });
});
