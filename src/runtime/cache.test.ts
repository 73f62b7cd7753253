import { describe, expect, it } from "vitest";
import { Secret } from "../api/kubernetes/core.js";
import { Cache } from "./cache.js";
import { SharedValues } from "./shared-values.js";

const ref = { namespace: "shop", name: "web" };
const secret = (version, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { ...ref, uid: "first", resourceVersion: String(version), ...metadata },
  data: { key: "dmFsdWU=" },
});
const versionIn = (cache) => cache.get(ref)?.metadata.resourceVersion;

function list(cache, version, ...objects) {
  cache.receive({ type: "listing" });
  for (const object of objects) cache.receive({ type: "listed", object });
  cache.receive({ type: "synced", resourceVersion: String(version) });
}

function cacheOf(objects, selection = {}, passedOver = undefined) {
  const cache = new Cache(Secret, selection, { startWatch: () => list(cache, 5, ...objects), passedOver });
  void cache.loaded();
  return cache;
}

describe("a cache", () => {
  it("keeps our own write while the watch catches up, and reports it once", () => {
    const cache = cacheOf([secret(1)]);
    const heard = [];
    cache.subscribe((_, after) => heard.push(after?.metadata.resourceVersion));

    cache.wrote(secret(9));
    cache.receive({ type: "changed", object: secret(7) });
    expect(versionIn(cache)).toBe("9");
    cache.receive({ type: "changed", object: secret(9) });
    expect(heard).toEqual(["9"]);
  });

  it("is past another object's write only once its watch is, whatever we wrote meanwhile", () => {
    const cache = cacheOf([secret(1)]);
    const other = { metadata: { resourceVersion: "8" } };
    cache.wrote(secret(9));
    expect(cache.isPast(other)).toBe(false);
    cache.receive({ type: "changed", object: secret(9) });
    expect(cache.isPast(other)).toBe(true);
  });

  it("does not bring back an object whose deletion arrived before the answer to our write", () => {
    const cache = cacheOf([secret(1)]);
    cache.receive({ type: "deleted", object: secret(8) });
    cache.wrote(secret(7));
    expect(cache.get(ref)).toBeUndefined();
  });

  it("keeps the successor of an object that we deleted, whatever the watch still says of the old one", () => {
    const cache = cacheOf([secret(1)]);
    cache.removed(ref, "first");
    cache.receive({ type: "changed", object: secret(6) });
    expect(cache.get(ref)).toBeUndefined();

    cache.wrote(secret(8, { uid: "second" }));
    cache.receive({ type: "deleted", object: secret(7) });
    expect(cache.get(ref)?.metadata.uid).toBe("second");
  });

  it("drops what a new list lacks, unless we wrote it since", () => {
    const cache = cacheOf([secret(1, { name: "gone" })]);
    cache.receive({ type: "listing" });
    cache.wrote(secret(21));
    cache.receive({ type: "synced", resourceVersion: "20" });
    expect(cache.list().map((object) => object.metadata.name)).toEqual(["web"]);
  });

  it("believes a list that is older than what it held, as after etcd was restored", () => {
    const cache = cacheOf([secret(4)]);
    list(cache, 3, secret(2));
    expect(versionIn(cache)).toBe("2");
  });

  it("holds neither data nor other people's annotations when only metadata is wanted", () => {
    const annotations = { "cert-manager.io/certificate-name": "web", "example.test/large": "x".repeat(1000) };
    const cache = cacheOf([], { metadataOnly: true });
    cache.wrote(secret(9, { annotations, managedFields: [{ manager: "kubectl" }] }));

    expect(JSON.stringify(cache.get(ref))).not.toMatch(/dmFsdWU=|xxx|kubectl/);
    expect(cache.get(ref)?.metadata.annotations).toEqual({ "cert-manager.io/certificate-name": "web" });
  });

  it("holds once what objects have alike, and keeps apart what differs", () => {
    const teams = ["a", "a", "b"];
    const cache = cacheOf(teams.map((team, index) => secret(1, { name: `web-${index}`, labels: { team } })));
    const [first, second, third] = cache.list().map(({ metadata }) => metadata.labels);
    expect(second).toBe(first);
    expect([first, third]).toEqual([{ team: "a" }, { team: "b" }]);
  });

  it("holds once what its objects have alike with those of another cache", () => {
    const host = { values: new SharedValues(), startWatch() {}, passedOver() {} };
    const [first, second] = [new Cache(Secret, {}, host), new Cache(Secret, {}, host)];
    for (const cache of [first, second]) list(cache, 5, secret(1, { labels: { team: "a" } }));
    expect(first.get(ref).metadata.labels).toEqual({ team: "a" });
    expect(second.get(ref).metadata.labels).toBe(first.get(ref).metadata.labels);
  });

  it("finds an object once that is filed twice under one key, and not after its deletion", () => {
    const cache = cacheOf([secret(1)]);
    const byName = cache.index(({ metadata }) => [metadata.name, metadata.name]);
    expect(byName("web")).toHaveLength(1);
    cache.receive({ type: "deleted", object: secret(6) });
    expect(byName("web")).toEqual([]);
  });

  it("passes over an object that an index cannot cope with, and files the others", () => {
    const passedOver = [];
    const objects = [secret(1, { name: "odd" }), secret(2, { labels: { team: "a" } })];
    const cache = cacheOf(objects, {}, ({ metadata }) => passedOver.push(metadata.name));
    const byTeam = cache.index((object) => [object.metadata.labels.team]);
    expect([byTeam("a").length, passedOver]).toEqual([1, ["odd"]]);
  });

  it("finds the latest version of an object whose index key stays, also while listeners hear of it", () => {
    const cache = cacheOf([secret(1), secret(2, { name: "api" })]);
    const heard = [];
    cache.subscribe(() => heard.push(inNamespace("shop").map(({ metadata }) => metadata.resourceVersion)));
    const inNamespace = cache.index(({ metadata }) => [metadata.namespace]);
    cache.receive({ type: "changed", object: secret(6) });
    cache.receive({ type: "deleted", object: secret(7) });
    expect(heard).toEqual([["6", "2"], ["2"]]);
  });

  it("keeps an index up to date when a counter is made with the same function", () => {
    const cache = cacheOf([secret(1)]);
    const byNamespace = ({ metadata }) => [metadata.namespace];
    const inNamespace = cache.index(byNamespace);
    const countIn = cache.counter(byNamespace);
    cache.receive({ type: "changed", object: secret(6, { name: "api" }) });
    expect([inNamespace("shop").length, countIn("shop")]).toEqual([2, 2]);
  });

  it("refiles an object when its index key changes", () => {
    const cache = cacheOf([secret(1, { labels: { team: "a" } })]);
    const byTeam = cache.index((object) => [object.metadata.labels.team]);
    cache.receive({ type: "changed", object: secret(6, { labels: { team: "b" } }) });
    expect([byTeam("a").length, byTeam("b").length]).toEqual([0, 1]);
  });
});
