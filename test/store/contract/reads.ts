import { expect, it } from "vitest";
import { Certificate } from "../../../src/api/cert-manager/certificate.js";
import { base64, ConfigMap, Secret } from "../../../src/api/kubernetes/core.js";
import { watching } from "../watching.js";
import { type Fresh, failureOf, Unicorn } from "./subject.js";

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();

/** What every store does when it is read and watched. */
export function readContract(fresh: Fresh): void {
  it("finds nothing under a name that is missing or impossible", async () => {
    const { store, namespace } = await fresh();
    await store.create(Secret, { metadata: { namespace, name: "a" } });

    for (const name of ["b", "", "..", "a/", "a?b", "../secrets/a", "%61"]) {
      expect(await store.get(Secret, { namespace, name }), name).toBeUndefined();
    }
    expect(await store.get(Secret, { namespace: "nowhere", name: "a" })).toBeUndefined();
  });

  it("lists by namespace, labels and fields", async () => {
    const { store, namespace } = await fresh();
    const labels = { of: namespace };
    await store.create(Secret, { metadata: { namespace, name: "a", labels }, type: "a.test/x=1,y" });
    await store.create(Secret, { metadata: { namespace, name: "b" } });
    await store.create(Secret, { metadata: { namespace: (await fresh()).namespace, name: "c", labels } });

    expect(namesOf(await store.list(Secret, { namespace }))).toEqual(["a", "b"]);
    expect(namesOf(await store.list(Secret, { labels }))).toEqual(["a", "c"]);
    expect(namesOf(await store.list(Secret, { fields: { type: "a.test/x=1,y" } }))).toEqual(["a"]);
    expect(namesOf(await store.list(Secret, { namespace, fields: { "metadata.name": "b" } }))).toEqual(["b"]);
  });

  it("gives only the type and metadata when asked to, in lists and watches", async () => {
    const { store, namespace } = await fresh();
    const selection = { namespace, metadataOnly: true };
    const watch = watching(store, Secret, selection);
    await watch.sees("synced");
    const { metadata } = await store.create(Secret, {
      metadata: { namespace, name: "a" },
      data: { a: base64("x") },
    });
    await watch.sees("changed a");

    const expected = { apiVersion: "v1", kind: "Secret", metadata };
    expect(await store.list(Secret, selection)).toEqual([expected]);
    expect(watch.events.at(-1).object).toEqual(expected);
  });

  it("reports what is there, then each change in order, with rising versions", async () => {
    const { store, namespace } = await fresh();
    const ref = { namespace, name: "new" };
    await store.create(ConfigMap, { metadata: { namespace, name: "old" } });
    const watch = watching(store, ConfigMap, { namespace });
    await watch.sees("synced");

    await store.create(ConfigMap, { metadata: ref });
    const patched = await store.patch(ConfigMap, ref, { data: { a: "1" } });
    await store.delete(ConfigMap, ref);
    await watch.sees("deleted new");
    await watch.stop();

    expect(watch.story).toEqual([
      "listing",
      "listed old",
      "synced",
      "changed new",
      "changed new",
      "deleted new",
    ]);
    expect(watch.events[1].object).toMatchObject({ apiVersion: "v1", kind: "ConfigMap" });
    expect(watch.events[4].object).toEqual(patched);
    const versions = watch.events
      .slice(2)
      .map((event) => Number((event.object?.metadata ?? event).resourceVersion));
    expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
  });

  it("reports an object that leaves the selection as deleted", async () => {
    const { store, namespace } = await fresh();
    const ref = { namespace, name: "a" };
    const watch = watching(store, ConfigMap, { namespace, labels: { on: "yes" } });
    await watch.sees("synced");

    await store.create(ConfigMap, { metadata: ref });
    await store.patch(ConfigMap, ref, { metadata: { labels: { on: "yes" } } });
    await store.patch(ConfigMap, ref, { metadata: { labels: { on: "no" } } });
    await watch.sees("deleted a");
    expect(watch.story).toEqual(["listing", "synced", "changed a", "deleted a"]);
  });

  it("tells a kind that it serves from one that it does not", async () => {
    const { store, namespace } = await fresh();
    const ref = { namespace, name: "a" };

    expect(await store.servedVersion(Certificate)).toBe("cert-manager.io/v1");
    expect(await store.servedVersion(Secret)).toBe("v1");
    expect(await store.servedVersion(Unicorn)).toBeUndefined();
    expect(await failureOf(store.get(Unicorn, ref))).toBe("Unserved");
    expect(await failureOf(store.list(Unicorn))).toBe("Unserved");
    expect(await failureOf(store.create(Unicorn, { metadata: ref }))).toBe("Unserved");
    expect(await failureOf(store.call("/apis/myth.test/v1/wishes", {}))).toBe("Unserved");
    await watching(store, Unicorn).sees("unserved");
  });
}
