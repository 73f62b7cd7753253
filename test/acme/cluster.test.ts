import { createServer } from "node:net";
import { beforeAll, describe, it } from "vitest";
import { conformanceCases } from "../../src/issuer-sdk/testing/index.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { freeAddress, listen, startCluster, startOperator } from "../harness/index.js";
import { accountTests } from "./cluster/accounts.js";
import { dns01Tests } from "./cluster/dns01.js";
import { http01Tests } from "./cluster/http01.js";
import { orderTests } from "./cluster/orders.js";
import { renewalTests } from "./cluster/renewal-information.js";
import { serveOnPort80, startRouter } from "./router.js";
import { dnsIssuer, startSetting } from "./setting.js";
import { accountSecret, type World } from "./tenant.js";

const world = {} as World;

beforeAll(async () => {
  const [web, haproxy, silent] = [freeAddress(), freeAddress(), freeAddress()];
  const zones = {
    "example.test": "",
    "delegated.test": "",
    "web.test": `* A ${web}`,
    "haproxy.test": `* A ${haproxy}`,
    "silent.test": `* A ${silent}`,
  };
  const pebble = {
    config: { domainBlocklist: ["forbidden.example.test"] },
    env: { PEBBLE_ALTERNATE_ROOTS: "1" },
  };
  const [cluster, setting] = await Promise.all([startCluster(), startSetting(zones, pebble)]);
  Object.assign(world, { ...setting, cluster, web, haproxy });

  await cluster.apply(gatewayCrds());
  cluster.startControllerManager();
  await cluster.namespace("cert-manager");
  await startRouter(cluster, web);
  await listen(
    createServer((socket) => socket.on("error", () => {})),
    silent,
    80,
  );
  const env = { POD_NAME: "operator-1", POD_NAMESPACE: "cert-manager", NODE_NAME: "node-1" };
  await Promise.all([serveOnPort80(cluster, haproxy), startOperator(cluster, setting.flags, { env })]);
});

describe.concurrent("ACME on a cluster", () => {
  renewalTests(world);
  accountTests(world);
  orderTests(world);
  dns01Tests(world);
  http01Tests(world);
});

describe.concurrent("the ACME issuer under the SDK's conformance suite", () => {
  const target = { kubeconfig: "" };
  beforeAll(async () => {
    target.kubeconfig = world.cluster.kubeconfig;
    await world.cluster.apply([accountSecret(), ...dnsIssuer(world, { enableDurationFeature: true })]);
  });

  const cases = conformanceCases({
    issuerRef: { name: "acme" },
    target,
    autoApproved: true,
    // The suite's IP addresses are not ours to prove; Pebble chooses the usages, and ACME has none of the rest.
    unsupported: ["ipAddresses", "usages", "uris", "emailAddresses", "isCA"],
  });
  for (const { name, run } of cases) it(name, run);
});
