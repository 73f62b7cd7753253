import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { base64, ConfigMap, Namespace, Secret } from "../../src/api/kubernetes/core.js";
import { controllerReference } from "../../src/api/object.js";
import { describeProblem } from "../../src/store/folder/manifests/problem.js";
import { systemClock } from "../../src/time/clock.js";
import { eventually, makeFolder, tempDir } from "../harness/index.js";
import { yamlOf } from "../harness/manifests.js";
import { certificate, open, ref, selfSigned } from "./stores.js";

const names = async (store, kind = Certificate) =>
  (await store.list(kind)).map(({ metadata }) => metadata.name);
const problems = (store) => store.problems().map(describeProblem);

/** Opens the store, hands it to `work` and closes it, as one run of the program does. */
async function during(folder, work) {
  const store = await open(folder);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

it("gives the objects of one load the same age, however slow the load is", async () => {
  let now = Date.now();
  const slowClock = vi.spyOn(systemClock, "now").mockImplementation(() => {
    now += 1000;
    return new Date(now);
  });
  onTestFinished(() => slowClock.mockRestore());
  const exported = certificate("exported", {}, { creationTimestamp: "2020-01-01T00:00:00Z" });
  const folder = makeFolder({ "a.yaml": [certificate("a"), exported], "b.yaml": certificate("b") });

  const objects = await during(folder, (store) => store.list(Certificate));
  const [a, b, old] = objects.map(({ metadata }) => metadata.creationTimestamp);
  expect(a).toBe(b);
  expect(old).toBe("2020-01-01T00:00:00Z");
});

describe.concurrent("a folder of manifests", () => {
  it("is read at any depth, but for hidden folders and the state", async () => {
    const folder = makeFolder({
      "a.yaml": certificate("a"),
      "deep/er/b.YML": certificate("b"),
      "c.json": JSON.stringify(certificate("c")),
      ".git/d.yaml": certificate("d"),
      "e.yaml~": certificate("e"),
      "f.yaml": {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "f" },
        data: { "f.yaml": yamlOf(certificate("f")) },
      },
    });
    symlinkSync(".", join(folder.manifests, "loop"));
    const state = join(folder.manifests, "state");
    await (await open(folder, { state })).close();

    const store = await open(folder, { state });
    expect(await names(store)).toEqual(["a", "b", "c"]);
    expect(problems(store)).toEqual([]);
  });

  it("has a Namespace for as long as one is declared or in use", async () => {
    const team = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "team", labels: { trust: "yes" } },
    };
    const folder = makeFolder({ "ns.yaml": team, "a.yaml": certificate("a", {}, { namespace: "team" }) });
    const labels = () =>
      during(folder, async (store) => (await store.get(Namespace, { name: "team" }))?.metadata.labels);

    expect(await labels()).toEqual({ "kubernetes.io/metadata.name": "team", trust: "yes" });
    folder.remove("ns.yaml");
    expect(await labels()).toEqual({ "kubernetes.io/metadata.name": "team" });
    folder.remove("a.yaml");
    expect(await labels()).toBeUndefined();
  });

  it("keeps what controllers wrote through edits and restarts, and counts only the spec as a generation", async () => {
    const folder = makeFolder({
      "a.yaml": certificate("a", { duration: "48h" }, { annotations: { mine: "1" } }),
    });
    const first = await during(folder, async (store) => {
      await store.patch(Certificate, ref("a"), {
        metadata: { annotations: { theirs: "1" }, finalizers: ["a.test/f"] },
      });
      return store.patch(Certificate, ref("a"), { status: { revision: 4 } }, { subresource: "status" });
    });
    const reread = () => during(folder, (store) => store.get(Certificate, ref("a")));

    folder.remove("a.yaml");
    folder.write("moved.yaml", certificate("a", { duration: "48h" }));
    expect((await reread()).metadata).toEqual({
      ...first.metadata,
      annotations: { theirs: "1" },
      resourceVersion: expect.any(String),
    });

    folder.write("moved.yaml", certificate("a"));
    const edited = await reread();
    expect(edited).toMatchObject({
      metadata: { uid: first.metadata.uid, generation: 2 },
      status: { revision: 4 },
    });
    expect(edited.spec).toEqual(certificate("a").spec);
  });

  it("does not undo a renewal of a declared Secret when its labels are edited", async () => {
    const secret = (labels) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "s", labels },
      stringData: { k: "old" },
    });
    const folder = makeFolder({ "s.yaml": secret({}) });
    await during(folder, (store) => store.patch(Secret, ref("s"), { data: { k: base64("new") } }));
    folder.write("s.yaml", secret({ a: "b" }));

    expect((await during(folder, (store) => store.get(Secret, ref("s")))).metadata.labels).toEqual({
      a: "b",
    });
    expect(folder.secret("s")).toEqual({ k: "new" });
  });

  it("replaces one type of issuer by another", async () => {
    const folder = makeFolder({ "i.yaml": selfSigned });
    await during(folder, names);
    folder.write("i.yaml", { ...selfSigned, spec: { ca: { secretName: "ca" } } });
    expect((await during(folder, (store) => store.get(Issuer, ref("self")))).spec).toEqual({
      ca: { secretName: "ca" },
    });
  });

  it.each([
    ["stops parsing", "a: [", /a.yaml:1: not valid YAML/],
    ["turns invalid", certificate("a", { duration: "90 days" }), /Certificate default\/a: spec.duration/],
    ["misspells its kind", { ...certificate("a"), kind: "Certficate" }, /did you mean "Certificate"/],
    ["loses its name", certificate("a", {}, { name: "A" }), /metadata.name/],
    [
      "declares it twice",
      [certificate("a", { duration: "9h" }), certificate("a")],
      /also declared, differently, at .*a.yaml:1/,
    ],
  ])("keeps the last good object across a restart when its file %s", async (_name, broken, expected) => {
    const folder = makeFolder({ "a.yaml": certificate("a") });
    const good = await during(folder, (store) => store.get(Certificate, ref("a")));
    folder.write("a.yaml", broken);
    folder.write("b.yaml", certificate("b"));

    const store = await open(folder);
    expect(await store.get(Certificate, ref("a"))).toEqual(good);
    expect(await names(store)).toEqual(["a", "b"]);
    expect(problems(store)).toEqual([expect.stringMatching(expected)]);
  });

  it("adds and removes the neighbours of an invalid object", async () => {
    const invalid = certificate("bad", { duration: "soon" });
    const folder = makeFolder({ "a.yaml": [invalid, certificate("a")] });
    await during(folder, names);
    folder.write("a.yaml", [invalid, certificate("b")]);
    expect(await during(folder, names)).toEqual(["b"]);
  });

  it("deletes a removed object once its finalizer is gone, and then its dependents", async () => {
    const folder = makeFolder({ "a.yaml": certificate("a", {}, { finalizers: ["a.test/f"] }) });
    await during(folder, async (store) => {
      const ownerReferences = [controllerReference(await store.get(Certificate, ref("a")))];
      await store.create(Secret, {
        metadata: { ...ref("owned"), ownerReferences },
        data: { k: base64("v") },
      });
      await store.create(Secret, { metadata: ref("free") });
    });
    folder.remove("a.yaml");

    const store = await open(folder);
    expect((await store.get(Certificate, ref("a")))?.metadata.deletionTimestamp).toBeDefined();
    expect(folder.secret("owned")).toEqual({ k: "v" });
    await store.patch(Certificate, ref("a"), { metadata: { finalizers: null } });
    expect([await names(store), await names(store, Secret), folder.secret("owned")]).toEqual([
      [],
      ["free"],
      {},
    ]);
  });

  it("brings back an object that is declared again while it is being deleted", async () => {
    const folder = makeFolder({ "a.yaml": certificate("a") });
    const old = await during(folder, (store) =>
      store.patch(Certificate, ref("a"), { metadata: { finalizers: ["a.test/f"] } }),
    );
    folder.remove("a.yaml");
    await during(folder, names);
    folder.write("a.yaml", certificate("a"));

    const store = await open(folder);
    await store.patch(Certificate, ref("a"), { metadata: { finalizers: null } });
    await eventually(async () => expect(await names(store)).toEqual(["a"]));
    expect((await store.get(Certificate, ref("a")))?.metadata.uid).not.toBe(old.metadata.uid);
  });

  it("follows edits in place, editors' renames, new folders and removals", async () => {
    const folder = makeFolder({ "a.yaml": certificate("a") });
    const store = await open(folder, { watch: true });
    const file = join(folder.manifests, "a.yaml");
    const { uid } = (await store.get(Certificate, ref("a"))).metadata;
    const lasts = (duration) =>
      eventually(async () =>
        expect(await store.get(Certificate, ref("a"))).toMatchObject({
          metadata: { uid },
          spec: { duration },
        }),
      );

    writeFileSync(file, yamlOf(certificate("a", { duration: "2h" })));
    await lasts("2h");
    renameSync(file, `${file}~`);
    writeFileSync(file, yamlOf(certificate("a", { duration: "3h" })));
    await lasts("3h");
    folder.write("new/b.yaml", certificate("b"));
    folder.remove("a.yaml");
    await eventually(async () => expect(await names(store)).toEqual(["b"]));
  });

  it("follows a swapped link, and keeps everything while the folder is away", async () => {
    const settings = (level) =>
      yamlOf({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "c" }, data: { level } });
    const base = tempDir({ "one/c.yaml": settings("one"), "two/c.yaml": settings("two") });
    const manifests = join(base, "current");
    symlinkSync("one", manifests);
    const folder = makeFolder();
    const store = await open(folder, { manifests, watch: true });

    symlinkSync("two", join(base, "next"));
    renameSync(join(base, "next"), manifests);
    await eventually(() => expect(folder.configMap("c")).toEqual({ level: "two" }));

    renameSync(join(base, "two"), join(base, "away"));
    await eventually(() => expect(problems(store)).toEqual([expect.stringContaining("cannot be read")]));
    expect(await names(store, ConfigMap)).toEqual(["c"]);
    mkdirSync(join(base, "two"));
    await eventually(async () => expect(await names(store, ConfigMap)).toEqual([]));
  });
});
