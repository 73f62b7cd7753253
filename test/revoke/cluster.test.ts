import { beforeAll, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRevocation } from "../../src/api/certloom/certificate-revocation.js";
import { RevocationRequest } from "../../src/api/certloom/revocation-request.js";
import { conditionOf } from "../../src/api/condition.js";
import { certificate, issuer, tenant, tlsSecret } from "../certificates/objects.js";
import {
  certloom,
  eventually,
  makeCA,
  makeCertificate,
  objectsIn,
  renderChart,
  startCluster,
  startOperator,
  tempFile,
} from "../harness/index.js";
import { KEEPS_KEY, publicKeyOf, serialOf, verdicts } from "./objects.js";

const SHARED = { issuerRef: { name: "shared", kind: "ClusterIssuer" } };

let cluster;
let operator;
let ca;
let shop;
let bank;
/** The kubeconfig of a user with the chart's view and edit roles in the namespace of `shop`. */
let shopUser;

beforeAll(async () => {
  [cluster, ca] = await Promise.all([startCluster(), makeCA({ subject: "/CN=Root" })]);
  operator = await startOperator(cluster);
  await cluster.apply(
    [tlsSecret("shared", ca), issuer("shared", { ca: { secretName: "shared" } }, "ClusterIssuer")],
    "cert-manager",
  );
  shop = await tenant(cluster, [certificate("web", { ...SHARED, ...KEEPS_KEY })]);
  bank = await tenant(cluster, [certificate("web", SHARED)]);

  const chart = objectsIn(
    await renderChart("certloom", "cert-manager", { crds: false, admissionPolicies: false }),
  );
  const rules = chart
    .filter(({ metadata }) => /:(view|edit)$/.test(metadata.name))
    .flatMap((role) => role.rules);
  await cluster.grant(
    "alice",
    [...rules, { apiGroups: [""], resources: ["secrets"], verbs: ["get"] }],
    shop.namespace,
  );
  shopUser = await cluster.userKubeconfig("alice");
});

const run = (kubeconfig, ...args) => certloom([...args, "--kubeconfig", kubeconfig]);
const revokeAsShop = (...args) =>
  run(shopUser, "revoke", ...args, "-n", shop.namespace, "--reason", "keyCompromise");
const judged = async (...pems) =>
  verdicts(pems, ca.cert, (await run(cluster.kubeconfig, "crl", "clusterissuer/shared")).stdout);

async function pemOf(owner, name, revision = 0) {
  await owner.ready(name, revision);
  return (await owner.secret(name)).text["tls.crt"];
}

it("a tenant revokes its own certificates, and deleting the resource undoes nothing", async () => {
  const first = await pemOf(shop, "web");
  await shop.renew("web");
  const second = await pemOf(shop, "web", 2);
  expect(await revokeAsShop("web")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Revoked 2 of 2"),
  });
  const third = await pemOf(shop, "web", 3);
  expect(publicKeyOf(third)).not.toBe(publicKeyOf(first));

  for (const { metadata } of await cluster.store.list(CertificateRevocation))
    await cluster.store.delete(CertificateRevocation, metadata);
  await eventually(async () => (await cluster.store.list(RevocationRequest)).length === 0);
  expect(await judged(first, second, third)).toEqual(["revoked", "revoked", "good"]);
});

it("a tenant cannot revoke what was not issued to its namespace, and the administrator can", async () => {
  const theirs = await pemOf(bank, "web");
  const unrecorded = await makeCertificate({ issuer: ca });
  await shop.apply(tlsSecret("copy", { cert: theirs, key: (await bank.secret("web")).text["tls.key"] }));
  const byFile = ["--file", unrecorded.certFile, "--issuer", "clusterissuer/shared"];
  const attempts = await Promise.all([
    revokeAsShop("--serial", serialOf(theirs)),
    revokeAsShop("--file", tempFile(theirs)),
    revokeAsShop("--secret", "copy"),
    revokeAsShop(...byFile),
  ]);
  expect(attempts.map(({ status, stderr }) => [status, stderr])).toEqual(
    [
      "shows no certificate",
      "was not issued to namespace",
      "was not issued to namespace",
      "nothing shows that",
    ].map((words) => [1, expect.stringContaining(words)]),
  );
  expect(await judged(theirs, unrecorded.cert)).toEqual(["good", "good"]);

  for (const what of [["--serial", serialOf(theirs)], byFile]) {
    expect(
      (await run(cluster.kubeconfig, "revoke", ...what, "-n", "cert-manager", "--reason", "superseded"))
        .status,
    ).toBe(0);
  }
  expect(await judged(theirs, unrecorded.cert, await pemOf(bank, "web", 2))).toEqual([
    "revoked",
    "revoked",
    "good",
  ]);
});

it("a revoked certificate is not Ready while it cannot be replaced, and the next operator finishes", async () => {
  await shop.apply(certificate("api", SHARED));
  const first = await pemOf(shop, "api");
  await shop.apply(certificate("api", { issuerRef: { name: "missing" } }));
  await revokeAsShop("api", "--now", "--no-wait");
  await shop.condition("api", "Revoked", "keyCompromise");
  await shop.until("api", (found) => /^The certificate is revoked/.test(conditionOf(found, "Ready").message));
  expect(await judged(first)).toEqual(["revoked"]);

  await operator.stop("SIGKILL");
  await shop.apply(certificate("api", SHARED));
  operator = await startOperator(cluster);
  const second = await pemOf(shop, "api", 2);
  await eventually(async () => {
    const all = await cluster.store.list(CertificateRevocation, { namespace: shop.namespace });
    expect(
      conditionOf(
        all.find(({ spec }) => spec.certificateName === "api"),
        "Ready",
      ).status,
    ).toBe("True");
  });
  expect(await judged(second)).toEqual(["good"]);
});

it("the annotation revokes on deletion, even when the Secret went first", async () => {
  await shop.apply(
    certificate("brief", SHARED, { annotations: { "certloom.dev/revoke-on-delete": "true" } }),
  );
  const pem = await pemOf(shop, "brief");
  await shop.until("brief", ({ metadata }) => metadata.finalizers?.length === 1);
  await operator.stop();
  await cluster.kubectl([
    "delete",
    "secret/brief",
    "certificate/brief",
    "--wait=false",
    "-n",
    shop.namespace,
  ]);
  operator = await startOperator(cluster);
  await eventually(
    async () => !(await cluster.store.get(Certificate, { namespace: shop.namespace, name: "brief" })),
  );
  await eventually(async () => expect(await judged(pem)).toEqual(["revoked"]));
});
