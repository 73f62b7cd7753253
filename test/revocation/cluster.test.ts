import { expect, it } from "vitest";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { ConfigMap, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { publicKeySha256 } from "../../src/authority/history/entry.js";
import { loadRevocations } from "../../src/authority/revocation/index.js";
import { encodeCrls, parseCrls } from "../../src/pki/crl.js";
import { revocationUrls } from "../../src/pki/revocation.js";
import { certloom, eventually, makeCA, startCluster, startOperator } from "../harness/index.js";
import { caIssuer, leaf } from "../rotation/objects.js";
import { secret } from "../trust/objects.js";
import {
  askOpenssl,
  download,
  first,
  manyRevocations,
  revocationServer,
  revoke,
  storeRevocations,
  verifyWithCrls,
} from "./objects.js";

// 30,000 entries are more than one object can hold. The benchmark `revocation/crl` has 100,000.
it("every replica serves the same CRL of 30,000 entries, out of tenants' reach and through a change of leader", async () => {
  const [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
  const { store } = cluster;
  const start = async () => {
    const { url, flags } = revocationServer();
    const lease = ["--leader-election-lease-duration", "10s"];
    return { url, process: await startOperator(cluster, [...flags, ...lease], { leaderElect: true }) };
  };
  const leader = await start();
  const tenant = await cluster.namespace();
  const names = ["good", "early", "late"];
  await cluster.apply(
    [
      secret("cert-manager", "root", { "tls.crt": ca.cert, "tls.key": ca.key }),
      caIssuer("ClusterIssuer", "ca", "root"),
      ...names.map((name) => leaf(name, { name: "ca", kind: "ClusterIssuer" })),
    ],
    tenant,
  );
  const issued = (name: string) =>
    eventually(
      async () => secretText(await store.get(Secret, { namespace: tenant, name }), "tls.crt") ?? false,
    );
  const [good, early, late] = await Promise.all(names.map(issued));
  const standby = await start();
  const crlAt = async ({ url }) =>
    parseCrls(await download(revocationUrls(first(good)).crl[0].replace(leader.url, url)))[0];

  // The same ConfigMaps in a tenant's namespace mean nothing.
  const forged = {
    serial: first(good).serialNumber,
    revokedAt: new Date(),
    reason: "keyCompromise" as const,
  };
  await (await loadRevocations(store, tenant)).revocations.revoke(publicKeySha256(first(ca.cert)), [forged]);
  await storeRevocations(store, ca.cert, manyRevocations(29_999));
  await revoke(store, ca.cert, early);

  const before = await eventually(
    async () => {
      const crl = await crlAt(standby);
      return crl.revoked.size === 30_000 && crl;
    },
    { interval: 1000 },
  );
  expect(before.der.length).toBeGreaterThan(2 ** 20);
  expect((await crlAt(leader)).der.equals(before.der)).toBe(true);
  expect(await askOpenssl(`${standby.url}/ocsp`, ca.cert, good)).toMatch(/verify OK.*: good/s);
  const sizes = (await store.list(ConfigMap, { namespace: "cert-manager" })).map(
    (each) => JSON.stringify(each).length,
  );
  expect(Math.max(...sizes)).toBeLessThan(200_000);

  // With no leader, OCSP knows of a revocation at once, and the CRL when the standby has taken over.
  await leader.process.kill();
  await revoke(store, ca.cert, late);
  await eventually(async () =>
    expect(await askOpenssl(`${standby.url}/ocsp`, ca.cert, late)).toContain(": revoked"),
  );
  await eventually(async () => /^certloom_crl_entries.* 30001$/m.test(await standby.process.metrics()));

  const after = await crlAt(standby);
  expect(after.number).toBeGreaterThan(before.number);
  const printed = await certloom(["crl", "clusterissuer/ca", "--kubeconfig", cluster.kubeconfig]);
  expect(printed.stdout === encodeCrls([after])).toBe(true);
  expect(
    await Promise.all([good, early, late].map((chain) => verifyWithCrls(chain, ca.cert, printed.stdout))),
  ).toEqual([
    "OK",
    expect.stringContaining("certificate revoked"),
    expect.stringContaining("certificate revoked"),
  ]);
});

it("counts a CRL that cannot be stored as a problem only if certificates carry its address", async () => {
  const [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
  const namespace = await cluster.namespace();
  await cluster.apply(
    [
      secret(namespace, "root", { "tls.crt": ca.cert, "tls.key": ca.key }),
      caIssuer("Issuer", "ca", "root"),
      leaf("web", { name: "ca" }),
    ],
    namespace,
  );
  const missing = ["--cluster-resource-namespace", "missing"];
  const shows = (reason: string, health: string) =>
    eventually(async () => {
      const issuer = await cluster.store.get(Issuer, { namespace, name: "ca" });
      expect(conditionOf(issuer, "CRLPublished")).toMatchObject({
        reason,
        message: expect.stringContaining("the namespace missing must exist"),
      });
      const status = await certloom(["status", "-A", "-o", "json", "--kubeconfig", cluster.kubeconfig]);
      expect(JSON.parse(status.stdout).certificates).toMatchObject([{ health }]);
    });

  const operator = await startOperator(cluster, missing);
  await shows("NotStored", "healthy");
  await operator.stop();

  await startOperator(cluster, [...missing, ...revocationServer().flags]);
  await shows("Failed", "problem");
});
