import { expect, it } from "vitest";
import { ConfigMap } from "../../../src/api/kubernetes/core.js";
import { type Cluster, eventually } from "../../harness/index.js";
import { Unicorn } from "../contract/subject.js";
import { watching } from "../watching.js";
import { throughProxy } from "./through-proxy.js";

const isWatch = (request) => request.isWatch;

const unicornDefinition = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "unicorns.myth.test" },
  spec: {
    group: "myth.test",
    scope: "Namespaced",
    names: { kind: "Unicorn", plural: "unicorns" },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
};

/** How watches fare when things go wrong. */
export function watchFaults(cluster: () => Cluster): void {
  const watched = async (options = {}) => {
    const setting = await throughProxy(cluster(), options);
    const watch = watching(setting.store, ConfigMap, { namespace: setting.namespace });
    await eventually(() => setting.proxy.requests.some(isWatch));
    return { ...setting, watch };
  };

  it.each([
    ["a broken connection", "reset"],
    ["a server's error", { status: 500 }],
    ["a refusal", { status: 403 }],
    ["half a line", { status: 200, body: '{"type":"ADDED","obj' }],
    ["an answer that is not JSON", { status: 200, body: "<html>\n" }],
    ["an error in the stream", { status: 200, body: '{"type":"ERROR","object":{"code":500}}\n' }],
  ])("goes on from where it was after %s, missing nothing", async (_, fault) => {
    const { proxy, watch, metadata } = await watched();
    proxy.inject(isWatch, fault, 2);
    proxy.cut();
    await cluster().store.create(ConfigMap, { metadata });

    await watch.sees("changed a");
    expect(watch.story).toEqual(["listing", "synced", "changed a"]);
  });

  it("waits longer after each failure, and says why", async () => {
    const { proxy, warnings } = await watched();
    proxy.inject(isWatch, { status: 500 }, 4);
    proxy.cut();
    await eventually(() => proxy.requests.filter(isWatch).length >= 6);

    const [before, last] = proxy.requests.filter(isWatch).slice(4);
    expect(last.time - before.time).toBeGreaterThanOrEqual(800);
    expect(warnings).toContain("watch configmaps: the API server answered with status 500");
  });

  it("gives up a connection that has gone silent", async () => {
    const { proxy, watch, warnings, metadata } = await watched({ watchLength: 2000 });
    await eventually(() => {
      proxy.freeze();
      return warnings.some((warning) => warning.includes("silent"));
    });
    await cluster().store.create(ConfigMap, { metadata });

    await watch.sees("changed a");
    expect(watch.story).toEqual(["listing", "synced", "changed a"]);
  });

  it("resumes from a bookmark when only other objects have changed", async () => {
    const { proxy, watch } = await watched({ watchLength: 4000 });
    const other = await cluster().store.create(ConfigMap, {
      metadata: { namespace: await cluster().namespace(), name: "a" },
    });
    const resumedFrom = () => Number(/resourceVersion=(\d+)/.exec(proxy.requests.findLast(isWatch).path)[1]);

    await eventually(() => resumedFrom() >= Number(other.metadata.resourceVersion));
    expect(watch.story).toEqual(["listing", "synced"]);
  });

  it("ends when the store closes", async () => {
    const { store } = await throughProxy(cluster());
    const events = [];
    const done = store.watch(ConfigMap, {}, ({ type }) => events.push(type), new AbortController().signal);
    await eventually(() => events.includes("synced"));

    await store.close();
    await expect(done).resolves.toBeUndefined();
  });

  it("notices its API appear and go, at the first version that is served", async () => {
    const { store, metadata } = await throughProxy(cluster());
    const kind = { ...Unicorn, versions: ["v2", "v1"] };
    const watch = watching(store, kind);
    await watch.sees("unserved");

    await cluster().apply(unicornDefinition);
    await watch.sees("synced");
    expect((await store.create(kind, { metadata })).apiVersion).toBe("myth.test/v1");
    await watch.sees("changed a");

    await cluster().send("DELETE", await cluster().pathOf(unicornDefinition));
    await watch.sees("unserved", 2);
    expect(watch.story.filter((line) => line !== "listing")).toEqual([
      "unserved",
      "synced",
      "changed a",
      "deleted a",
      "unserved",
    ]);
    expect(await store.servedVersion(kind)).toBeUndefined();
  });
}
