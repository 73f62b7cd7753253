import { beforeAll, describe, expect, it } from "vitest";
import { ConfigMap } from "../../src/api/kubernetes/core.js";
import { eventually, startCluster } from "../harness/index.js";
import { requestFaults } from "./faults/requests.js";
import { throughProxy } from "./faults/through-proxy.js";
import { watchFaults } from "./faults/watches.js";
import { watching } from "./watching.js";

let cluster;
beforeAll(async () => {
  // Later pages then come from etcd, where a compaction expires their tokens.
  cluster = await startCluster({
    crds: false,
    apiServerFlags: ["--feature-gates=ListFromCacheSnapshot=false"],
  });
});

describe.concurrent("a request", () => requestFaults(() => cluster));
describe.concurrent("a watch", () => watchFaults(() => cluster));

/** Has etcd forget all that came before the write of an object. */
async function compactAfter({ metadata }) {
  const body = JSON.stringify({ revision: metadata.resourceVersion, physical: true });
  await fetch(`${cluster.etcdUrl}/v3/kv/compaction`, { method: "POST", body });
}

describe("a control plane in trouble", () => {
  it("has a long list begun again when etcd's history is compacted between its pages", async () => {
    const { store, proxy, namespace } = await throughProxy(cluster);
    const create = (name) => cluster.store.create(ConfigMap, { metadata: { namespace, name } });
    await Promise.all(Array.from({ length: 510 }, (_, index) => create(`map-${index}`)));
    const compactBeforeNextPage = (name) =>
      proxy.inject(
        ({ path }) => path.includes("continue="),
        async () => compactAfter(await create(name)),
      );

    compactBeforeNextPage("during-list");
    expect(await store.list(ConfigMap, { namespace })).toHaveLength(511);

    compactBeforeNextPage("during-watch");
    const watch = watching(store, ConfigMap, { namespace });
    await watch.sees("synced");
    expect(watch.story.slice(watch.story.lastIndexOf("listing") + 1, -1)).toHaveLength(512);
  });

  it("lets a slow reader of pages go on after a compaction, and meet each object once", async () => {
    const { store, namespace } = await throughProxy(cluster);
    const create = (name) => cluster.store.create(ConfigMap, { metadata: { namespace, name } });
    const names = Array.from({ length: 510 }, (_, index) => `map-${index}`).sort();
    await Promise.all(names.map(create));

    const met = [];
    for await (const page of store.pages(ConfigMap, { namespace })) {
      if (met.length === 0) await compactAfter(await create("written-meanwhile"));
      met.push(...page.map(({ metadata }) => metadata.name));
    }
    expect(met).toEqual([...names, "written-meanwhile"]);
  });

  it("is listed again after a crash of the API server and etcd has lost the watch's place", async () => {
    const { store, proxy, namespace, metadata } = await throughProxy(cluster);
    await store.create(ConfigMap, { metadata });
    const watch = watching(store, ConfigMap, { namespace });
    await watch.sees("synced");

    proxy.down = true;
    proxy.cut();
    await cluster.store.delete(ConfigMap, metadata);
    await cluster.store.create(ConfigMap, { metadata: { namespace, name: "b" } });
    await cluster.apiServer.kill();
    await cluster.etcd.stop();
    await expect(cluster.store.get(ConfigMap, metadata)).rejects.toMatchObject({ reason: "Unavailable" });
    await cluster.startEtcd();
    await cluster.startApiServer();
    proxy.heal();

    await watch.sees("synced", 2);
    await eventually(() => cluster.store.patch(ConfigMap, { namespace, name: "b" }, { data: { a: "1" } }));
    await watch.sees("changed b");
    expect(watch.story).toEqual([
      "listing",
      "listed a",
      "synced",
      "listing",
      "listed b",
      "synced",
      "changed b",
    ]);
  });
});
