import { expect, it } from "vitest";
import { Challenge } from "../../src/api/acme/challenge.js";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { dnsIssuer, startSetting } from "../acme/setting.js";
import { caIssuer, certificate, tenant } from "../certificates/objects.js";
import { startAcmeProxy } from "../harness/acme-proxy.js";
import { startFaultProxy } from "../harness/fault-proxy.js";
import { ingress, serveCluster, service, startEcho } from "../harness/haproxy.js";
import { eventually, freeAddress, makeCA, startCluster } from "../harness/index.js";
import { Chance, isLong, seed } from "./chance.js";
import { disturbances, Replicas } from "./disturbances.js";
import { Witness } from "./witness.js";

const size = isLong ? { private: 980, public: 20, stirred: 100 } : { private: 20, public: 3, stirred: 6 };
const patience = { timeout: isLong ? 900_000 : 180_000, interval: 1000 };

const named = (stem, count) => Array.from({ length: count }, (_, index) => `${stem}-${index}`);
const privateNames = named("site", size.private);
const publicNames = named("public", size.public);

function sharing(namespace) {
  const namespaceSelector = { matchLabels: { reader: "true" } };
  const sources = [{ secret: { name: "site-0", key: "ca.crt" } }];
  return [
    {
      apiVersion: "trust.cert-manager.io/v1alpha1",
      kind: "Bundle",
      metadata: { name: "roots" },
      spec: { sources, target: { configMap: { key: "ca.crt" }, namespaceSelector } },
    },
    {
      apiVersion: "certloom.dev/v1alpha1",
      kind: "SecretSync",
      metadata: { name: "site" },
      spec: { secret: { namespace, name: "site-0" }, namespaceSelector },
    },
  ];
}

it(`loses nothing through every kind of fault, and converges (seed ${seed})`, {
  timeout: 4 * patience.timeout,
}, async () => {
  const chance = new Chance();
  const [cluster, setting, ca] = await Promise.all([
    startCluster({ controllerManager: true }),
    startSetting({ "example.test": "" }),
    makeCA(),
  ]);
  const [proxy, acme] = await Promise.all([startFaultProxy(cluster), startAcmeProxy(setting.pebble)]);
  const reader = await cluster.namespace("reader", { reader: "true" });
  const t = await tenant(cluster, [
    ...caIssuer(ca),
    ...dnsIssuer(setting, { server: acme.server }),
    ...service("web", await startEcho("web", freeAddress())),
    ingress("web", { "site-0.test/": "web" }, { tls: "site-0" }),
    certificate("site-0"),
  ]);
  const { namespace } = t;
  await cluster.apply(sharing(namespace));

  const witness = new Witness(cluster.store, "roots");
  const replicas = new Replicas(
    cluster,
    [...setting.flags, `--trust-namespace=${namespace}`],
    proxy.kubeconfig,
  );
  const [served] = await Promise.all([
    serveCluster(cluster, { kubeconfig: proxy.kubeconfig }),
    replicas.add(),
    replicas.add(),
  ]);
  await served.answers("https://site-0.test/", "web", { ca: ca.cert });
  void witness.load(() => served.get("https://site-0.test/", { ca: ca.cert }));

  await t.apply([
    ...privateNames.map((name) => certificate(name)),
    ...publicNames.map((name) =>
      certificate(name, { dnsNames: [`${name}.example.test`], issuerRef: { name: "acme" } }),
    ),
  ]);

  async function stir() {
    const names = [
      "site-0",
      ...chance.shuffled(publicNames).slice(0, 2),
      ...chance.shuffled(privateNames).slice(0, size.stirred),
    ];
    await Promise.all(names.map((name) => eventually(() => t.renew(name), patience)));
  }
  for (const disturb of chance.shuffled(Object.values(disturbances)))
    await disturb({ cluster, proxy, replicas, chance, stir });

  const certificates = await eventually(async () => {
    const all = await cluster.store.list(Certificate, { namespace });
    expect(all.filter((each) => !isTrue(each, "Ready") || conditionOf(each, "Issuing")).slice(0, 3)).toEqual(
      [],
    );
    expect(await cluster.store.list(Challenge)).toEqual([]);
    expect(
      await cluster.store.list(Secret, {
        labels: { "cert-manager.io/next-private-key": "true" },
        metadataOnly: true,
      }),
    ).toEqual([]);
    expect((await t.requests()).length).toBe(all.length);

    const source = await t.secret("site-0");
    expect((await cluster.store.get(Secret, { namespace: reader, name: "site-0" })).data["tls.crt"]).toBe(
      source.data["tls.crt"],
    );
    expect(
      (await cluster.store.get(ConfigMap, { namespace: reader, name: "roots" })).data["ca.crt"].trim(),
    ).toBe(ca.cert.trim());
    const { certificate: onTheWire } = await served.get("https://site-0.test/", { ca: ca.cert });
    expect(source.text["tls.crt"].replaceAll("\n", "")).toContain(onTheWire.raw.toString("base64"));
    return all;
  }, patience);
  witness.stop();

  expect(witness.violations).toEqual([]);
  expect(witness.served).toBeGreaterThan(0);
  const ordered = (name) =>
    acme.orders().filter(({ identifiers }) => identifiers[0].value === `${name}.example.test`).length;
  const revision = (name) => certificates.find(({ metadata }) => metadata.name === name).status.revision;
  expect(publicNames.map(ordered)).toEqual(publicNames.map(revision));
});
