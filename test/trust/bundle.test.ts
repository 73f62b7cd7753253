import { rootCertificates } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { Bundle } from "../../src/api/trust/bundle.js";
import { eventually, makeCA, run, startCluster, startOperator, tempFile } from "../harness/index.js";
import { blocksOf, bundle, configMap, encoded, rootEndingIn, secret, TRUST, targetIn } from "./objects.js";

const FLAGS = ["--filter-expired-certificates"];
let cluster;
let operator;
let one;
let two;

beforeAll(async () => {
  [cluster, one, two] = await Promise.all([startCluster({ controllerManager: true }), makeCA(), makeCA()]);
  await cluster.namespace(TRUST);
  operator = await startOperator(cluster, FLAGS);
});

const target = (namespace, name) => cluster.store.get(ConfigMap, { namespace, name });
const holds = (namespace, name, ...pems) =>
  eventually(async () =>
    expect(blocksOf((await target(namespace, name)).data["ca.crt"])).toEqual(blocksOf(...pems)),
  );
const reports = (name, reason) =>
  eventually(async () => {
    const { metadata, status } = await cluster.store.get(Bundle, { name });
    expect(status.conditions).toMatchObject([{ reason, observedGeneration: metadata.generation }]);
    return status.conditions[0].message;
  });

describe.concurrent("a Bundle", () => {
  it("gathers every kind of source, once each, and follows their changes", async () => {
    const [namespace, three, four] = await Promise.all([cluster.namespace(), makeCA(), makeCA()]);
    const labels = { gather: "yes" };
    await cluster.apply([
      secret(TRUST, "gather", { "tls.crt": one.cert, "tls.key": one.key }),
      configMap(TRUST, "gather-a", { a: two.cert, again: one.cert, note: "no PEM" }, { labels }),
      configMap(namespace, "elsewhere", { a: four.cert }, { labels }),
      bundle(
        "gather",
        [
          { secret: { name: "gather", key: "tls.crt" } },
          { configMap: { selector: { matchLabels: labels }, includeAllKeys: true } },
          { secret: { selector: { matchLabels: { matches: "nothing" } }, key: "ca.crt" } },
          { inLine: `\uFEFF# ours\r\n${three.cert.replaceAll("\n", " \r\n")}` },
          { useDefaultCAs: false },
        ],
        targetIn(namespace, {
          secret: { key: "roots", metadata: { labels: { a: "b" }, annotations: { c: "d" } } },
        }),
      ),
    ]);

    await holds(namespace, "gather", one.cert, two.cert, three.cert);
    await reports("gather", "Synced");
    expect(await cluster.store.get(Secret, { namespace, name: "gather" })).toMatchObject({
      metadata: { labels: { a: "b", "trust.cert-manager.io/bundle": "gather" }, annotations: { c: "d" } },
      data: { roots: encoded((await target(namespace, "gather")).data["ca.crt"]) },
    });

    await cluster.apply(configMap(TRUST, "gather-a", { a: two.cert }));
    await holds(namespace, "gather", one.cert, three.cert);
  });

  it("writes truststores that keytool reads, and rebuilds or removes them as asked", async () => {
    const namespace = await cluster.namespace();
    const apply = async (sources, additionalFormats) => {
      await cluster.apply(bundle("java", sources, targetIn(namespace, { additionalFormats })));
      await reports("java", "Synced");
      return await target(namespace, "java");
    };
    const entries = async (store, password) => {
      const file = tempFile(Buffer.from(store, "base64"));
      return (await run("keytool", ["-list", "-keystore", file, "-storepass", password])).match(
        /trustedCertEntry/g,
      );
    };
    const sources = [{ inLine: one.cert }, { inLine: two.cert + one.cert }];
    const formats = { jks: { key: "jks" }, pkcs12: { key: "p12" } };

    const first = await apply(sources, formats);
    expect(await entries(first.binaryData.jks, "changeit")).toHaveLength(2);
    expect(await entries(first.binaryData.p12, "")).toHaveLength(2);
    expect(await apply(sources.toReversed(), formats)).toEqual(first);

    const changed = await apply(sources, {
      pkcs12: { key: "p12", password: "other1", profile: "Modern2023" },
    });
    expect(Object.keys(changed.binaryData)).toEqual(["p12"]);
    expect(await entries(changed.binaryData.p12, "other1")).toHaveLength(2);
  });

  it("reaches new namespaces, repairs edits and leaves deselected ones", async () => {
    const namespaceSelector = { matchExpressions: [{ key: "follow", operator: "Exists" }] };
    await cluster.apply(
      bundle("follow", [{ inLine: one.cert }], { configMap: { key: "ca.crt" }, namespaceSelector }),
    );
    await reports("follow", "Synced");
    const ref = { namespace: await cluster.namespace("follow", { follow: "yes" }), name: "follow" };
    await holds("follow", "follow", one.cert);

    await cluster.store.patch(ConfigMap, ref, { data: { "ca.crt": two.cert } });
    await holds("follow", "follow", one.cert);
    await cluster.store.delete(ConfigMap, ref);
    await holds("follow", "follow", one.cert);

    await cluster.namespace("follow");
    await eventually(async () => !(await target("follow", "follow")));
  });

  it("takes its targets with it when deleted, but never somebody else's keys", async () => {
    const namespace = await cluster.namespace();
    await cluster.apply(configMap(namespace, "shared", { theirs: "kept" }));
    await cluster.apply(
      bundle("shared", [{ inLine: one.cert }], targetIn(namespace, { secret: { key: "ca.crt" } })),
    );
    await reports("shared", "Synced");
    expect((await target(namespace, "shared")).data).toEqual({ theirs: "kept", "ca.crt": one.cert });

    await cluster.store.delete(Bundle, { name: "shared" });
    await eventually(async () => !(await cluster.store.get(Secret, { namespace, name: "shared" })));
    await eventually(async () =>
      expect((await target(namespace, "shared")).data).toEqual({ theirs: "kept" }),
    );
  });

  it("takes over what trust-manager wrote, down to a key that is no longer wanted", async () => {
    const ref = { namespace: await cluster.namespace(), name: "heir" };
    const fields = {
      metadata: { labels: { "trust.cert-manager.io/bundle": "heir" } },
      data: { old: two.cert },
    };
    await cluster.store.apply(ConfigMap, ref, fields, { fieldOwner: "trust-manager" });
    await cluster.apply(bundle("heir", [{ inLine: one.cert }], targetIn(ref.namespace)));
    await reports("heir", "Synced");
    expect((await target(ref.namespace, "heir")).data).toEqual({ "ca.crt": one.cert });
  });

  it("keeps the last good target when one edit changes the target and breaks a source", async () => {
    const namespace = await cluster.namespace();
    await cluster.apply([
      { ...secret(TRUST, "pair", { "tls.crt": one.cert, "tls.key": one.key }), type: "kubernetes.io/tls" },
      bundle("broken", [{ inLine: one.cert }], targetIn(namespace)),
    ]);
    await reports("broken", "Synced");
    const good = await target(namespace, "broken");

    for (const [source, reason, message] of [
      [{ secret: { name: "absent", key: "a" } }, "SourceNotFound", "cert-manager/absent does not exist"],
      [{ secret: { name: "pair", key: "ca.crt" } }, "SourceNotFound", "has no key ca.crt"],
      [{ secret: { name: "pair", key: "tls.key" } }, "SourceBuildError", "private key"],
      [{ secret: { name: "pair", includeAllKeys: true } }, "SourceBuildError", "private key"],
      [{ inLine: two.cert + two.key }, "SourceBuildError", "private key"],
      [{ inLine: "words" }, "SourceBuildError", "not PEM"],
      [{ configMap: { name: "broken", key: "new" } }, "SourceBuildError", "own target"],
    ]) {
      await cluster.apply(
        bundle("broken", [{ inLine: two.cert }, source], targetIn(namespace, { configMap: { key: "new" } })),
      );
      expect(await reports("broken", reason)).toMatch(new RegExp(`^spec.sources\\[1\\]: .*${message}`));
      expect(await target(namespace, "broken")).toEqual(good);
    }
  });

  it("gives new namespaces its last good roots, and undoes edits, while a source is broken", async () => {
    const labels = { outage: "yes" };
    await cluster.namespace("outage-old", labels);
    await cluster.apply([
      configMap(TRUST, "outage-source", { root: one.cert }),
      bundle("outage", [{ configMap: { name: "outage-source", key: "root" } }], {
        configMap: { key: "ca.crt" },
        namespaceSelector: { matchLabels: labels },
      }),
    ]);
    await holds("outage-old", "outage", one.cert);
    await cluster.store.delete(ConfigMap, { namespace: TRUST, name: "outage-source" });
    await reports("outage", "SourceNotFound");

    await cluster.namespace("outage-new", labels);
    await holds("outage-new", "outage", one.cert);
    const old = { namespace: "outage-old", name: "outage" };
    await cluster.store.patch(ConfigMap, old, { data: { "ca.crt": two.cert } });
    await holds("outage-old", "outage", one.cert);
    await reports("outage", "SourceNotFound");
  });

  it("drops a root when it expires, and says when all have", async () => {
    const namespace = await cluster.namespace();
    const [expired, expiring] = await Promise.all([rootEndingIn(-5000), rootEndingIn(4000)]);
    await cluster.apply(
      bundle("aged", [{ inLine: expired }, { inLine: one.cert + expiring }], targetIn(namespace)),
    );
    await holds(namespace, "aged", one.cert);
    await eventually(async () =>
      expect(await reports("aged", "Synced")).toContain("expired certificates left out: 2"),
    );

    await cluster.apply(bundle("aged", [{ inLine: expired }], targetIn(namespace)));
    await reports("aged", "SourcesExpired");
    await holds(namespace, "aged", one.cert);
  });

  it("gives the public roots, and keeps them when the output grows over 1 MiB", async () => {
    const namespace = await cluster.namespace();
    await cluster.apply(bundle("large", [{ useDefaultCAs: true }], targetIn(namespace)));
    await reports("large", "Synced");
    const good = await target(namespace, "large");
    expect(blocksOf(good.data["ca.crt"]).length).toBeGreaterThan(rootCertificates.length / 2);
    expect((await cluster.store.get(Bundle, { name: "large" })).status.defaultCAVersion).toMatch(/^node-/);

    const extensions = [`nsComment=${"x".repeat(100_000)}`];
    const large = await Promise.all([1, 2, 3, 4].map(() => makeCA({ extensions })));
    const sources = [{ useDefaultCAs: true }, ...large.map(({ cert }) => ({ inLine: cert }))];
    await cluster.apply(
      bundle("large", sources, targetIn(namespace, { additionalFormats: { jks: { key: "jks" } } })),
    );
    expect(await reports("large", "BundleTooLarge")).toContain("1 MiB");
    expect(await target(namespace, "large")).toEqual(good);
  });

  it("serves the other namespaces when one refuses the write", async () => {
    for (const name of ["stuck-a", "stuck-b"]) await cluster.namespace(name, { stuck: "yes" });
    await cluster.apply({ ...configMap("stuck-a", "stuck", { a: "b" }), immutable: true });
    await cluster.apply(
      bundle(
        "stuck",
        [{ inLine: one.cert }],
        targetIn("", { namespaceSelector: { matchLabels: { stuck: "yes" } } }),
      ),
    );
    expect(await reports("stuck", "SyncConfigMapTargetFailed")).toContain("namespace stuck-a");
    await holds("stuck-b", "stuck", one.cert);

    await cluster.store.delete(ConfigMap, { namespace: "stuck-a", name: "stuck" });
    await reports("stuck", "Synced");
  });
});

it("writes nothing on a restart", async () => {
  await operator.stop();
  const count = (await cluster.store.list(Bundle)).length;
  const writes = await cluster.writesDuring(async () => {
    operator = await startOperator(cluster, FLAGS);
    const reconciles = async () =>
      Number(/sync_call_count\{controller="bundles"\} (\d+)/.exec(await operator.metrics())?.[1]);
    await eventually(async () => (await reconciles()) >= count);
    await operator.stop();
  });
  expect(writes).toEqual({});
});
