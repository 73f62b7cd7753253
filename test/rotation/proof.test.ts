import { createPublicKey } from "node:crypto";
import { beforeAll, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { ClusterIssuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import { ClusterTrustBundle } from "../../src/api/kubernetes/cluster-trust-bundle.js";
import { Secret, secretText } from "../../src/api/kubernetes/core.js";
import { ValidatingWebhookConfiguration } from "../../src/api/kubernetes/extensions.js";
import {
  type Certloom,
  type Cluster,
  certloom,
  eventually,
  type Manifest,
  startCertloom,
  startCluster,
  startOperator,
  verifyChain,
} from "../harness/index.js";
import { bundle, eventsOf, TRUST, targetIn } from "../trust/objects.js";
import { Mesh } from "./mesh.js";
import { caIssuer, fingerprints, leaf, root, staged } from "./objects.js";

const NAMES = Array.from({ length: 200 }, (_, index) => `peer-${index}`);
const MESH = "mesh";
const LONGEST_DELAY = 4000;
const SIGNER = { "certloom.dev/signer-name": "example.com/mesh" };
const PATIENCE = { timeout: 200_000 };

let cluster: Cluster;
let operator: Certloom;

const issuerWith = (annotations: Manifest) => caIssuer("ClusterIssuer", "mesh", "root", annotations);
const rotating = async () =>
  conditionOf(await cluster.store.get(ClusterIssuer, { name: "mesh" }), "Rotating");
const rootFile = async (key: string) =>
  secretText(await cluster.store.get(Secret, { namespace: TRUST, name: "root" }), key);
const certificates = () => cluster.store.list(Certificate, { namespace: MESH });

async function published() {
  const hook = await cluster.store.get(ValidatingWebhookConfiguration, { name: "hook" });
  const trustBundles = await cluster.store.list(ClusterTrustBundle, {
    fields: { "spec.signerName": "example.com/mesh" },
  });
  return {
    caBundle: fingerprints(Buffer.from(hook.webhooks[0].clientConfig.caBundle ?? "", "base64").toString()),
    trustBundle: fingerprints(...trustBundles.map(({ spec }) => spec.trustBundle)),
  };
}

async function startMesh() {
  const mesh = new Mesh(NAMES, LONGEST_DELAY);
  await mesh.start(cluster.store, MESH, "roots");
  await eventually(() => mesh.isSettled && mesh.handshakes > 20, PATIENCE);
  return mesh;
}

beforeAll(async () => {
  cluster = await startCluster();
  await Promise.all([cluster.namespace(TRUST), cluster.namespace(MESH)]);
  const issuerRef = { kind: "ClusterIssuer", name: "mesh" };
  await cluster.apply(
    [
      ...root(TRUST),
      issuerWith(staged("6s", { ...SIGNER, "certloom.dev/rotation-rate": "40" })),
      bundle("roots", [{ secret: { name: "root", key: "ca.crt" } }], targetIn(MESH)),
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "hook", annotations: { "cert-manager.io/inject-ca-from": `${MESH}/peer-0` } },
        webhooks: [
          {
            name: "a.example.com",
            admissionReviewVersions: ["v1"],
            sideEffects: "None",
            clientConfig: { url: "https://127.0.0.1/unused" },
          },
        ],
      },
      ...NAMES.map((name) =>
        leaf(name, issuerRef, { usages: ["digital signature", "server auth", "client auth"] }),
      ),
    ],
    MESH,
  );
  operator = await startOperator(cluster);
  await eventually(async () => (await certificates()).every((each) => isTrue(each, "Ready")), {
    ...PATIENCE,
    interval: 1000,
  });
}, 300_000);

it("no handshake fails while 200 leaves get a new CA, though the operator is killed in each step", async () => {
  const mesh = await startMesh();
  const [oldRoot, oldKey] = [await rootFile("tls.crt"), await rootFile("tls.key")];
  const command = startCertloom(["rotate", "clusterissuer/mesh", "--kubeconfig", cluster.kubeconfig]);

  // The watch kills at once, so that no step can slip by on a slow machine.
  const killedIn: string[] = [];
  const stop = new AbortController();
  let isDown = false;
  let restarted = Promise.resolve();
  const killInNewStep = (issuer: ClusterIssuer) => {
    const { status, reason, message } = conditionOf(issuer, "Rotating") ?? {};
    const isTooEarly = reason === "Reissue" && message.includes(": 0 of");
    if (status !== "True" || isDown || isTooEarly || killedIn.includes(reason)) return;
    killedIn.push(reason);
    isDown = true;
    restarted = operator.kill().then(async () => {
      isDown = false;
      operator = await startOperator(cluster, [], { ready: false });
    });
  };
  const watching = cluster.store.watch(
    ClusterIssuer,
    {},
    (event) => "object" in event && killInNewStep(event.object),
    stop.signal,
  );

  await eventually(() => killedIn.includes("Reissue"), PATIENCE);
  const newRoot = await rootFile("tls.crt");
  expect(await published()).toEqual({
    caBundle: fingerprints(oldRoot, newRoot),
    trustBundle: fingerprints(oldRoot, newRoot),
  });

  const { status, stdout } = await command.ended;
  stop.abort();
  await Promise.all([watching, restarted]);
  await eventually(() => mesh.isSettled && mesh.peers.every(({ files }) => files.ca === newRoot));
  const soFar = mesh.handshakes;
  await eventually(() => mesh.handshakes > soFar + 50);
  await mesh.stop();

  expect(mesh.failures).toEqual([]);
  expect(mesh.handshakes).toBeGreaterThan(200);
  expect(killedIn).toEqual(["Trust", "Reissue", "Retire"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Trust: .*^Reissue: .* of 200 done.*^Retire: .*^Done: /ms);
  expect(await eventsOf(cluster, "mesh")).toContain("Removing the old CA");

  expect(newRoot).not.toBe(oldRoot);
  expect(await verifyChain(mesh.peers[199].files.cert, newRoot)).toBe("OK");
  expect(await published()).toEqual({ caBundle: fingerprints(newRoot), trustBundle: fingerprints(newRoot) });
  expect(new Set((await certificates()).map(({ status }) => status.revision))).toEqual(new Set([2]));
  const kept = await cluster.store.list(Secret, { namespace: TRUST });
  const publicKeys = kept.map((secret) => publicHalf(secretText(secret, "tls.key")));
  expect(publicKeys).toHaveLength(2);
  expect(publicKeys).not.toContain(publicHalf(oldKey));
}, 500_000);

it("without the annotation the same change of CA makes handshakes fail, and Certificates say that their CA has changed", async () => {
  await cluster.apply(issuerWith(SIGNER));
  await eventually(async () => (await rotating()) === undefined);
  const mesh = await startMesh();
  expect(mesh.failures).toEqual([]);

  const renew = (...args: string[]) =>
    certloom(["renew", ...args, "--wait", "--kubeconfig", cluster.kubeconfig]);
  expect((await renew("root", "-n", TRUST)).status).toBe(0);
  await eventually(() => mesh.failures.length >= 10);
  await mesh.stop();

  const note = async (name: string) =>
    conditionOf(await cluster.store.get(Certificate, { namespace: MESH, name }), "CAChanged");
  await eventually(async () =>
    expect((await note("peer-0"))?.message).toContain("certloom renew -n mesh peer-0"),
  );
  expect((await renew("peer-0", "-n", MESH)).status).toBe(0);
  expect(await note("peer-0")).toBeUndefined();
}, 300_000);

function publicHalf(key: string) {
  return createPublicKey(key).export({ type: "spki", format: "pem" });
}
