import { expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { isTrue } from "../../src/api/condition.js";
import { base64, Secret } from "../../src/api/kubernetes/core.js";
import { makeCA, startCluster, startOperator } from "../harness/index.js";
import { caIssuer, certificate, tenant } from "./objects.js";

const COUNT = 80;

it("a burst shares writes, and a restart reads its Secrets in pages and still finds a damaged one", async () => {
  const [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
  const operator = await startOperator(cluster);
  const t = await tenant(cluster, [...caIssuer(ca), certificate("first")]);
  const { namespace } = t;
  await t.ready("first");

  const names = Array.from({ length: COUNT }, (_, index) => `web-${index}`);
  const writes = await cluster.writesDuring(async () => {
    await Promise.all(names.map((name) => t.apply([certificate(name)])));
    const allReady = async () =>
      (await cluster.store.list(Certificate)).every((each) => isTrue(each, "Ready"));
    await operator.until(allReady, { interval: 500, timeout: 100_000 });
    await operator.stop();
  });
  expect(writes["certificaterequests/status"]).toBe(COUNT);
  expect(writes.events).toBeLessThan(COUNT / 2);

  // The last of its page, so the others have been looked at by the time it is mended.
  await cluster.store.patch(Secret, { namespace, name: "web-9" }, { data: { "tls.crt": base64("damaged") } });
  const reads = async () => (await cluster.requestCounts(["GET", "LIST"])).secrets;
  const before = await reads();
  const restarted = await startOperator(cluster, ["--revocation-check-interval=1s"]);
  await restarted.waitForOutput("Issued revision 2 (InvalidCertificate)");
  // Each Certificate takes one reconcile to plan its revocation check, and one for each check.
  const reconciles = /^certmanager_controller_sync_call_count\{controller="revocation-checks"\} (\d+)/m;
  await restarted.until(async () => Number(reconciles.exec(await restarted.metrics())?.[1]) > 3 * COUNT);
  expect((await reads()) - before).toBeLessThan(COUNT / 4);
});
