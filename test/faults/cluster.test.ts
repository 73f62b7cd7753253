import { expect, it } from "vitest";
import { Challenge } from "../../src/api/acme/challenge.js";
import { Order } from "../../src/api/acme/order.js";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { startSetting } from "../acme/setting.js";
import { tenant } from "../certificates/objects.js";
import { startAcmeProxy } from "../harness/acme-proxy.js";
import { startFaultProxy } from "../harness/fault-proxy.js";
import { serveCluster, startEcho } from "../harness/haproxy.js";
import { eventually, freeAddress, makeCA, startCluster } from "../harness/index.js";
import { Chance, isLong, seed } from "./chance.js";
import { disturbances, pastTheLease } from "./disturbances.js";
import {
  briefCertificates,
  briefNames,
  challengeRecords,
  issuersAndIngress,
  ordersByName,
  privateCertificates,
  privateNames,
  publicCertificates,
  publicNames,
  readerNames,
  sharing,
} from "./objects.js";
import { Progress } from "./progress.js";
import { LEASE_SECONDS, Replicas } from "./replicas.js";
import { Witness } from "./witness.js";

const stirred = isLong ? 100 : 6;
const patience = { timeout: isLong ? 900_000 : 180_000, interval: 1000 };

it(`loses nothing through every kind of fault, and converges (seed ${seed})`, {
  timeout: 8 * patience.timeout,
}, async () => {
  const chance = new Chance();
  const [cluster, setting, ca] = await Promise.all([
    startCluster({ controllerManager: true }),
    startSetting({ "example.test": "" }),
    makeCA(),
  ]);
  const [proxy, acme] = await Promise.all([startFaultProxy(cluster), startAcmeProxy(setting.pebble)]);
  for (const name of readerNames) await cluster.namespace(name, { reader: "true" });
  const echo = await startEcho("web", freeAddress());
  const t = await tenant(cluster, [
    ...issuersAndIngress({ ca, setting, acme, echo }),
    privateCertificates()[0],
  ]);
  const { namespace } = t;
  await cluster.apply(sharing(namespace));

  const witness = new Witness();
  witness.watch(cluster.store, "roots");
  const replicas = new Replicas(
    cluster,
    [
      ...setting.flags,
      `--trust-namespace=${namespace}`,
      `--leader-election-lease-duration=${LEASE_SECONDS}s`,
    ],
    proxy.kubeconfig,
  );
  const [served] = await Promise.all([
    serveCluster(cluster, { kubeconfig: proxy.kubeconfig }),
    replicas.add(),
    replicas.add(),
  ]);
  await served.answers("https://site-0.test/", "web", { ca: ca.cert });
  witness.load(() => served.get("https://site-0.test/", { ca: ca.cert }));

  await t.apply([...briefCertificates, ...privateCertificates(), ...publicCertificates]);

  /** The revision that each Certificate had when it was last asked to renew. */
  const asked = new Map(briefNames.map((name) => [name, 1]));
  async function renew(name) {
    const { status } = await t.renew(name);
    asked.set(name, status.revision ?? 0);
    return true;
  }
  async function stir() {
    const names = [
      "site-0",
      ...chance.shuffled(publicNames).slice(0, 2),
      ...chance.shuffled(privateNames).slice(0, stirred),
    ];
    await Promise.all(names.map((name) => eventually(() => renew(name), patience)));
  }
  const stirring = [];
  async function amidWork() {
    const before = witness.judged;
    stirring.push(stir());
    await eventually(() => witness.judged > before, { ...patience, interval: 5 });
  }
  const progress = await Progress.start(cluster, ca, patience);

  // The long run has each disturbance strike a leader with a standby, and a leader that is alone.
  const names = Object.keys(disturbances);
  const plan = [
    ...names.filter((name) => isLong || !pastTheLease.includes(name)).map((name) => ({ name, alone: false })),
    ...(isLong ? names : pastTheLease).map((name) => ({ name, alone: true })),
  ];
  for (const { name, alone } of chance.shuffled(plan)) {
    const struck = await replicas.leader();
    if (alone) await replicas.keepOnly(struck);
    await disturbances[name]({ cluster, proxy, replicas, chance, stir, amidWork, progress });
    await Promise.all(stirring);

    if (!alone) {
      await progress.goesOn(`after "${name}", with a standby`);
      // A standby that has taken over would hide it if the replica that was struck can work no more.
      await replicas.keepOnly(replicas.running.includes(struck) ? struck : replicas.running.at(-1));
    }
    await progress.goesOn(`after "${name}", without a standby`);
    expect((await fetch(`${replicas.running[0].url}/healthz`)).status).toBe(200);
    await progress.endFlood();
    await replicas.add();
  }
  await progress.end();

  const settled = await eventually(async () => {
    const all = await cluster.store.list(Certificate, { namespace });
    expect(all.filter((each) => !isTrue(each, "Ready") || conditionOf(each, "Issuing")).slice(0, 3)).toEqual(
      [],
    );
    const isStillDue = ({ metadata, status }) => status.revision <= (asked.get(metadata.name) ?? 0);
    expect(all.filter(isStillDue).slice(0, 3)).toEqual([]);
    expect(await cluster.store.list(Challenge)).toEqual([]);
    expect(await cluster.store.list(Order)).toHaveLength(publicNames.length);
    expect(
      await cluster.store.list(Secret, {
        labels: { "cert-manager.io/next-private-key": "true" },
        metadataOnly: true,
      }),
    ).toEqual([]);
    expect((await t.requests()).length).toBe(all.length);

    const source = await t.secret("site-0");
    for (const reader of readerNames) {
      const copy = await cluster.store.get(Secret, { namespace: reader, name: "site-0" });
      expect(copy.data["tls.crt"]).toBe(source.data["tls.crt"]);
      const roots = await cluster.store.get(ConfigMap, { namespace: reader, name: "roots" });
      expect(roots.data["ca.crt"].trim()).toBe(ca.cert.trim());
    }
    const { certificate: onTheWire } = await served.get("https://site-0.test/", { ca: ca.cert });
    expect(source.text["tls.crt"].replaceAll("\n", "")).toContain(onTheWire.raw.toString("base64"));
    return all;
  }, patience);
  witness.stop();

  expect(witness.violations).toEqual([]);
  expect(witness.served).toBeGreaterThan(0);
  expect(witness.judged).toBeGreaterThan(settled.length);
  expect(await challengeRecords(setting)).toEqual([]);
  const revision = (name) => settled.find(({ metadata }) => metadata.name === name).status.revision;
  expect(ordersByName(acme)).toEqual(publicNames.map(revision));
});
