import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { beforeAll, describe, expect, it } from "vitest";
import {
  certloom,
  describeCertificate,
  eventually,
  makeCA,
  startCluster,
  startOperator,
  verifyChain,
} from "../harness/index.js";
import {
  base64,
  certificateRequest,
  conditionIn,
  decoded,
  issuer,
  keyPairSecret,
  makeRequest,
  reaches,
  reread,
  secret,
} from "./requests.js";

const FLAGS = ["--controllers=*,-certificaterequests-approver"];
const group = "cert-manager.io";
let cluster;
let operator;
let ca;
let csr;
let key;

const rule = (apiGroup, resource, verbs, ...names) => ({
  apiGroups: [apiGroup],
  resources: [resource],
  verbs,
  resourceNames: names.length > 0 ? names : undefined,
});

/** A user who may write requests and their status, and has these rules too. */
async function user(name, ...rules) {
  await cluster.grant(name, [
    rule(group, "certificaterequests", ["get", "create", "patch"]),
    rule(group, "certificaterequests/status", ["get", "patch"]),
    rule("certificates.k8s.io", "certificatesigningrequests", ["create"]),
    ...rules,
  ]);
  const kubeconfig = await cluster.userKubeconfig(name, ["shop"]);
  return {
    kubectl: (args, input) => cluster.tryKubectl(["--kubeconfig", kubeconfig, ...args], input),
    certloom: (...args) => certloom([...args, "--kubeconfig", kubeconfig]),
  };
}

const ask = async (name, issuerRef = { name: "ca" }, spec = {}) =>
  (await cluster.apply(certificateRequest(name, csr, issuerRef, spec)))[0];
const asAdmin = (...args) => certloom([...args, "--kubeconfig", cluster.kubeconfig]);
const patchStatus = async (request, conditions, query = "") =>
  cluster.send(
    "PATCH",
    `${await cluster.pathOf(request)}/status${query}`,
    { status: { conditions } },
    "application/merge-patch+json",
  );

beforeAll(async () => {
  [cluster, ca, { csr, key }] = await Promise.all([startCluster(), makeCA(), makeRequest()]);
  await cluster.namespace("cert-manager");
  const spec = { ca: { secretName: "ca" } };
  await cluster.apply([keyPairSecret("ca", ca), issuer("ca", spec), issuer("ca.v2", spec)]);
  await cluster.apply([keyPairSecret("ca", ca), issuer("shared", spec, "ClusterIssuer")], "cert-manager");
  operator = await startOperator(cluster, FLAGS);

  // Admission policies take a moment to come into force. This one is installed last.
  const probe = await ask("probe", { name: "probe", group: "other.test" });
  const halfApproved = [{ type: "Approved", status: "False" }];
  await eventually(() => expect(patchStatus(probe, halfApproved, "?dryRun=All")).rejects.toThrow(/either/));
});

describe.concurrent("approval", () => {
  it("is awaited, and takes the approve verb on that very signer", async () => {
    const approver = await user("ann", rule(group, "signers", ["approve"], `issuers.${group}/default.ca`));
    const [mine, other] = [await ask("mine"), await ask("other", { name: "ca.v2" })];
    await reaches(cluster, mine, { reason: "Pending", message: "The request is waiting for approval" });

    for (const verb of ["approve", "deny"]) {
      expect(await approver.certloom(verb, "other")).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(`named issuers.${group}/default.ca.v2`),
      });
    }
    expect(await approver.certloom("approve", "mine", "--reason", "Ticket")).toMatchObject({ status: 0 });
    const issued = await reaches(cluster, mine, { status: "True" });
    expect(conditionIn(issued, "Approved").reason).toBe("Ticket");
    expect(await verifyChain(decoded(issued.status.certificate), ca.cert)).toBe("OK");
    expect((await reread(cluster, other)).status.certificate).toBeUndefined();
  });

  it("can be granted for all signers of one kind", async () => {
    const approver = await user("bob", rule(group, "signers", ["approve"], `clusterissuers.${group}/*`));
    await Promise.all([ask("wide", { name: "shared", kind: "ClusterIssuer" }), ask("narrow")]);
    const { status, stdout } = await approver.certloom("approve", "narrow", "wide", "absent", "-o", "json");
    expect(JSON.parse(stdout).requests.map(({ result }) => result)).toEqual(["failed", "approved", "failed"]);
    expect(status).toBe(1);
  });

  it("is final, even for an administrator", async () => {
    const request = await ask("refused");
    expect((await asAdmin("deny", "refused", "--message", "Not ours")).status).toBe(0);
    const { status } = await reaches(cluster, request, {
      reason: "Denied",
      message: expect.stringMatching(/Not ours/),
    });
    expect(status.failureTime).toBeDefined();

    expect((await asAdmin("approve", "refused")).stderr).toMatch(/already denied/);
    const approved = { type: "Approved", status: "True", reason: "Mind" };
    for (const conditions of [[], [approved], [...status.conditions, approved]]) {
      await expect(patchStatus(request, conditions)).rejects.toThrow(/that is final/);
    }
  });

  it("is one condition, and a true one", async () => {
    const request = await ask("muddled");
    const both = ["Approved", "Denied"].map((type) => ({ type, status: "True" }));
    for (const conditions of [both, [{ type: "Approved", status: "False" }]]) {
      await expect(patchStatus(request, conditions)).rejects.toThrow(/either Approved or Denied/);
    }
  });
});

describe.concurrent("a CertificateRequest", () => {
  it("cannot have its spec changed, only its metadata", async () => {
    const { kubectl } = await user("carl");
    await ask("fixed");
    const patch = (body) => kubectl(["patch", "cr", "fixed", "--type=merge", "-p", JSON.stringify(body)]);
    expect((await patch({ spec: { isCA: true } })).stderr).toMatch(/spec cannot change/);
    expect((await patch({ metadata: { labels: { a: "b" } } })).status).toBe(0);
  });

  it("names its true requester or none", async () => {
    const { kubectl } = await user("dora");
    const create = (name, spec) =>
      kubectl(["create", "-f", "-"], certificateRequest(name, csr, { name: "ca" }, spec));
    const forgeries = { username: "admin", uid: "1", groups: ["system:masters"], extra: { a: ["b"] } };
    for (const [field, value] of Object.entries(forgeries)) {
      expect((await create("forged", { [field]: value })).stderr).toContain(`spec.${field} must be left out`);
    }

    const { userInfo } = JSON.parse((await kubectl(["auth", "whoami", "-o", "json"])).stdout).status;
    expect(await create("honest", userInfo)).toMatchObject({ status: 0, stderr: "" });
  });
});

describe.concurrent("a CertificateSigningRequest", () => {
  const signingRequest = (name, signerName, spec = {}, annotations = {}) => ({
    apiVersion: "certificates.k8s.io/v1",
    kind: "CertificateSigningRequest",
    metadata: { name, annotations },
    spec: { request: base64(csr), signerName, usages: ["digital signature", "client auth"], ...spec },
  });
  const approve = ({ metadata }) => cluster.kubectl(["certificate", "approve", metadata.name]);
  const chainOf = (request) =>
    eventually(async () => decoded((await reread(cluster, request)).status.certificate) || false);

  it("is signed once kubectl approves it, for the time and usages asked", async () => {
    const [request] = await cluster.apply(
      signingRequest("wide", `clusterissuers.${group}/shared`, { expirationSeconds: 7200 }),
    );
    await approve(request);
    const chain = await chainOf(request);

    expect(await verifyChain(chain, ca.cert, "-purpose", "sslclient")).toBe("OK");
    expect(await verifyChain(chain, ca.cert, "-purpose", "sslserver")).not.toBe("OK");
    const { validFrom, validTo } = new X509Certificate(chain);
    expect(Date.parse(validTo) - Date.parse(validFrom)).toBe(7_200_000);
  });

  it("for an Issuer needs the requester's right to reference it", async () => {
    const { kubectl } = await user("eve");
    const [early, late] = ["early", "late"].map((name) =>
      signingRequest(name, `issuers.${group}/default.ca.v2`),
    );
    await kubectl(["create", "-f", "-"], [early, late]);
    await approve(early);
    const message = expect.stringMatching(/eve may not use Issuer "ca.v2"/);
    expect((await reaches(cluster, early, { type: "Failed", message })).status.certificate).toBeUndefined();

    await cluster.grant("eve", [rule(group, "signers", ["reference"], "ca.v2")], "default");
    await approve(late);
    expect(await verifyChain(await chainOf(late), ca.cert)).toBe("OK");
  });

  it("can be self-signed with the key that its annotation names", async () => {
    const annotations = { "experimental.cert-manager.io/private-key-secret-name": "own-key" };
    const [request] = await cluster.apply([
      signingRequest("own", `issuers.${group}/default.self`, {}, annotations),
      issuer("self", { selfSigned: {} }),
      secret("own-key", { "tls.key": key }),
    ]);
    await approve(request);
    expect(await describeCertificate(await chainOf(request), "-issuer")).toContain("app.example.test");
  });
});

describe("a PodCertificateRequest", () => {
  it("waits for its CA, then gets a SPIFFE identity that the API server accepts", async () => {
    const signerName = "example.test/pods";
    const podIssuer = issuer("pods", { ca: { secretName: "pod-ca" } }, "ClusterIssuer");
    podIssuer.metadata.annotations = { "certloom.dev/signer-name": signerName };
    await cluster.apply(podIssuer);

    const podUID = crypto.randomUUID();
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    const [request] = await cluster.apply({
      apiVersion: "certificates.k8s.io/v1alpha1",
      kind: "PodCertificateRequest",
      metadata: { name: "web" },
      spec: {
        ...{ signerName, podName: "web", podUID, nodeName: "node", nodeUID: crypto.randomUUID() },
        ...{ serviceAccountName: "shop", serviceAccountUID: crypto.randomUUID(), maxExpirationSeconds: 3600 },
        pkixPublicKey: publicKey.export({ type: "spki", format: "der" }).toString("base64"),
        proofOfPossession: sign(null, Buffer.from(podUID), privateKey).toString("base64"),
      },
    });
    await operator.waitForOutput('ClusterIssuer \\"pods\\" cannot sign');

    await cluster.apply(keyPairSecret("pod-ca", ca), "cert-manager");
    const { status } = await reaches(cluster, request, { type: "Issued", status: "True" });
    expect(await verifyChain(status.certificateChain, ca.cert, "-purpose", "sslclient")).toBe("OK");
    expect(new X509Certificate(status.certificateChain).subjectAltName).toBe(
      "URI:spiffe://cluster.local/ns/default/sa/shop",
    );
  });
});

describe("the operator", () => {
  it("writes nothing to issuers or requests after a restart", async () => {
    await operator.stop();
    const kinds = "issuers,clusterissuers,certificaterequests,certificatesigningrequests";
    const list = async () => JSON.parse(await cluster.kubectl(["get", kinds, "-o", "json"])).items;
    const before = await list();

    operator = await startOperator(cluster, FLAGS);
    const [marker] = await cluster.apply(issuer("marker", { ca: { secretName: "ca" } }));
    await reaches(cluster, marker, { status: "True" });
    await operator.stop();
    expect((await list()).filter(({ metadata }) => metadata.name !== "marker")).toEqual(before);
  });

  it("approves and signs in two writes, and with --namespace refuses a ClusterIssuer", async () => {
    const namespace = await cluster.namespace();
    const [, stored] = await cluster.apply(
      [keyPairSecret("ca", ca), issuer("ca", { ca: { secretName: "ca" } })],
      namespace,
    );
    await startOperator(cluster, ["--namespace", namespace]);
    await reaches(cluster, stored, { status: "True" });

    const writes = await cluster.writesDuring(async () => {
      const [request] = await cluster.apply(certificateRequest("near", csr, { name: "ca" }), namespace);
      const issued = await reaches(cluster, request, { status: "True" });
      expect(conditionIn(issued, "Approved").reason).toBe("cert-manager.io");
    });
    expect(writes["certificaterequests/status"]).toBe(2);

    const far = certificateRequest("far", csr, { name: "shared", kind: "ClusterIssuer" });
    const [request] = await cluster.apply(far, namespace);
    await reaches(cluster, request, { reason: "Failed", message: expect.stringContaining("--namespace") });
  });

  it("approves only for the signers that it is granted, and says so of the others", async () => {
    const namespace = await cluster.namespace();
    await cluster.grant("approver", [
      rule(group, "signers", ["approve"], `issuers.${group}/*`),
      rule(group, "certificaterequests", ["list", "watch"]),
      rule(group, "certificates", ["list", "watch"]),
      rule(group, "certificaterequests/status", ["patch"]),
    ]);
    const approver = await startOperator(
      cluster,
      ["--namespace", namespace, "--controllers=certificaterequests-approver"],
      { kubeconfig: await cluster.userKubeconfig("approver") },
    );
    const outside = { name: "ca", kind: "MyIssuer", group: "ca.test" };
    const [ours, theirs] = await cluster.apply(
      [certificateRequest("ours", csr, { name: "ca" }), certificateRequest("theirs", csr, outside)],
      namespace,
    );

    await reaches(cluster, ours, { type: "Approved", status: "True" });
    await approver.waitForOutput(`named myissuers.ca.test/${namespace}.ca`);
    expect((await reread(cluster, theirs)).status).toBeUndefined();
  });
});
