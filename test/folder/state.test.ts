import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { base64, ConfigMap, Event, Secret } from "../../src/api/kubernetes/core.js";
import { controllerReference } from "../../src/api/object.js";
import { eventually, makeFolder, tempDir } from "../harness/index.js";
import { certificate, open, ref, snapshot } from "./stores.js";

const pair = (text: string) => ({ "tls.crt": base64(text), "tls.key": base64(text) });
const texts = (text: string) => ({ "tls.crt": text, "tls.key": text });

async function folderWithSecret() {
  const folder = makeFolder({ "a.yaml": certificate("a") });
  const store = await open(folder);
  await store.create(Secret, { metadata: ref("s"), data: pair("one") });
  return { folder, store };
}

describe.concurrent("the state folder", () => {
  it("shows Secrets and ConfigMaps as files for their owner alone", async () => {
    const { folder, store } = await folderWithSecret();
    await store.create(ConfigMap, {
      metadata: ref("c"),
      data: { a: "text" },
      binaryData: { b: base64("bytes") },
    });
    await store.patch(Secret, ref("s"), { data: { "tls.key": null, extra: base64("x") } });

    expect(folder.secret("s")).toEqual({ "tls.crt": "one", extra: "x" });
    expect(folder.configMap("c")).toEqual({ a: "text", b: "bytes" });
    expect(snapshot(folder.state).filter(({ mode }) => mode & 0o077)).toEqual([]);
  });

  it("keeps no earlier key after it is closed, and is not written to by a restart", async () => {
    const { folder, store } = await folderWithSecret();
    await store.patch(Secret, ref("s"), { data: pair("two") });
    await store.close();
    const before = snapshot(folder.state);
    expect(
      readdirSync(dirname(folder.secretFile("s", "tls.key"))).filter((name) => name.startsWith("..v")),
    ).toHaveLength(1);

    await (await open(folder)).close();
    expect(snapshot(folder.state)).toEqual(before);
  });

  it.each([
    ["a deleted key", (file) => rmSync(file)],
    ["an edited key", (file) => writeFileSync(file, "eno")],
    ["a key opened to others", (file) => chmodSync(file, 0o644)],
    [
      "a record opened to others",
      (file) => chmodSync(join(file, "../../../../objects/secrets/default/s"), 0o644),
    ],
    ["a deleted folder", (file) => rmSync(dirname(file), { recursive: true })],
  ])("restores %s, while it runs and at its start", async (_name, harm) => {
    const { folder, store } = await folderWithSecret();
    const isWhole = () => {
      expect(folder.secret("s")).toEqual(texts("one"));
      expect(snapshot(folder.state).filter(({ mode }) => mode & 0o077)).toEqual([]);
    };
    harm(folder.secretFile("s", "tls.key"));
    await eventually(isWhole);

    await store.close();
    harm(folder.secretFile("s", "tls.key"));
    await open(folder);
    isWhole();
  });

  it("works from a copy that has files in place of links", async () => {
    const { folder, store } = await folderWithSecret();
    await store.close();
    const copy = makeFolder();
    cpSync(folder.state, copy.state, { recursive: true, dereference: true });

    await (await open(copy)).patch(Secret, ref("s"), { data: pair("two") });
    expect([folder.secret("s"), copy.secret("s")]).toEqual([texts("one"), texts("two")]);
  });

  it.each([
    [{ metadata: ref("../../x") }],
    [{ metadata: ref("x", "..") }],
    [{ metadata: { name: "x" } }],
    [{ metadata: ref("x"), data: { "../y": "" } }],
    [{ metadata: ref("x"), data: { ".": "" } }],
  ])("refuses %j and writes nothing", async (secret) => {
    const { folder, store } = await folderWithSecret();
    const before = snapshot(dirname(folder.state)).filter(({ path }) => !path.includes("lock"));
    await expect(store.create(Secret, secret)).rejects.toMatchObject({ reason: "Invalid" });
    expect(snapshot(dirname(folder.state)).filter(({ path }) => !path.includes("lock"))).toEqual(before);
  });

  it("holds the longest name and key", async () => {
    const { folder, store } = await folderWithSecret();
    const long = "a".repeat(253);
    await store.create(Secret, { metadata: ref(long), data: { [long]: base64("x") } });
    expect(folder.secret(long)).toEqual({ [long]: "x" });
  });

  it("refuses a newer format, and a folder with somebody else's secrets", async () => {
    const folder = makeFolder();
    const newer = tempDir({ "certloom-state.json": '{"format":2}' });
    await expect(open(folder, { state: newer })).rejects.toThrow(/format 2, from a newer Certloom/);
    await expect(open(folder, { state: tempDir({ "secrets/mine": "x" }) })).rejects.toThrow(/not Certloom's/);
  });

  it("makes a damaged record again from its manifest, but stops at a Secret's", async () => {
    const { folder, store } = await folderWithSecret();
    await store.close();
    writeFileSync(join(folder.state, "objects/certificates.cert-manager.io/default/a"), "");
    const reopened = await open(folder);
    expect(await reopened.get(Certificate, ref("a"))).toBeDefined();
    await reopened.close();

    writeFileSync(join(folder.state, "objects/secrets/default/s"), '{"object":');
    await expect(open(folder)).rejects.toThrow(/secrets\/default\/s is damaged; restore it/);
    expect(folder.secret("s")).toEqual(texts("one"));
  });

  it("clears away at its start what a crash left half done", async () => {
    const { folder, store } = await folderWithSecret();
    const owner = await store.create(ConfigMap, { metadata: ref("owner") });
    await store.patch(Secret, ref("s"), { metadata: { ownerReferences: [controllerReference(owner)] } });
    await store.close();
    rmSync(join(folder.state, "objects/configmaps/default/owner"));
    mkdirSync(folder.secretFile("unborn", "..vabcdef"), { recursive: true });

    expect(await (await open(folder)).list(Secret)).toEqual([]);
    expect(readdirSync(join(folder.state, "secrets/default"))).toEqual([]);
  });

  it("keeps the latest thousand Events", async () => {
    const { store } = await folderWithSecret();
    const about = {
      involvedObject: { apiVersion: "v1", kind: "Secret", name: "s" },
      type: "Normal",
      reason: "R",
      message: "m",
    };
    for (let i = 0; i < 1005; i++) await store.create(Event, { metadata: ref(`s.${i}`), ...about });

    expect(await store.list(Event)).toHaveLength(1000);
    expect(await store.get(Event, ref("s.4"))).toBeUndefined();
    expect(await store.get(Event, ref("s.5"))).toBeDefined();
  });

  it("stops writing, and says so, when it is removed while in use", async () => {
    const { folder, store } = await folderWithSecret();
    rmSync(folder.state, { recursive: true });
    await expect(store.patch(Secret, ref("s"), { data: pair("two") })).rejects.toThrow(
      /removed while in use/,
    );
    await eventually(() => store.lost.aborted);
    expect(existsSync(folder.state)).toBe(false);
  });
});
