import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { base64, Secret } from "../../src/api/kubernetes/core.js";
import { encodeCertificates, encodePrivateKey } from "../../src/pki/index.js";
import { KeptKeys } from "../../src/store/folder/state/kept-keys.js";
import { secret } from "../harness/haproxy.js";
import {
  eventually,
  type Folder,
  makeCA,
  makeCertificate,
  makeFolder,
  verifyChain,
  yamlOf,
} from "../harness/index.js";
import { issueCA } from "../pki/issue.js";
import { listFolder, restoreFolder } from "../promises/snapshots.js";
import { caIssuer, leaf, root, staged } from "../rotation/objects.js";
import { open, ref, snapshot } from "./stores.js";

const OWNED = "--enable-certificate-owner-ref";
const ROOT_RECORD = "objects/secrets/default/root";
const [self, rootCertificate] = root("default", { duration: "87600h" });
const signed = [self, caIssuer("Issuer", "ca", "root"), leaf("web", { name: "ca" })];
const placeholder = { ...secret("root", { "tls.crt": "", "tls.key": "" }), type: "kubernetes.io/tls" };

const kept = ({ state }: Folder) => new KeptKeys(state, console).list();
const keptKeys = (folder: Folder) => kept(folder).map(({ files }) => String(files.get("tls.key")));
const pairOf = ({ cert, key }) => ({ "tls.crt": base64(cert), "tls.key": base64(key) });

/** Issues once, and gives copies of the result. */
function issuedOnce(files: Record<string, object>, ...flags: string[]): () => Promise<Folder> {
  let entries;
  return async () => {
    entries ??= (async () => {
      const first = makeFolder(files);
      expect(await first.once(...flags)).toMatchObject({ status: 0, stderr: "" });
      return listFolder(first.state);
    })();
    const folder = makeFolder(files);
    restoreFolder(folder.state, await entries);
    return folder;
  };
}

const plain = issuedOnce({ "root.yaml": rootCertificate, "rest.yaml": signed });
const declared = issuedOnce({ "root.yaml": [placeholder, rootCertificate], "rest.yaml": signed });
const owned = issuedOnce({ "root.yaml": rootCertificate, "rest.yaml": signed }, OWNED);

function editRecord(folder: Folder, edit: (object) => unknown): void {
  const file = join(folder.state, ROOT_RECORD);
  const record = JSON.parse(readFileSync(file, "utf8"));
  edit(record.object);
  writeFileSync(file, JSON.stringify(record));
}

/** Changes one bit inside a PEM block, which stays well-formed. */
const flipBit = (key: string, offset: number) => (folder: Folder) =>
  editRecord(folder, ({ data }) => {
    const [begin, ...lines] = atob(data[key]).trim().split("\n");
    const end = lines.pop();
    const der = Buffer.from(lines.join(""), "base64");
    der[(offset + der.length) % der.length] ^= 1;
    data[key] = btoa(`${begin}\n${der.toString("base64")}\n${end}\n`);
  });

describe.concurrent("a slip in the manifests", () => {
  const cutShort = yamlOf(rootCertificate)
    .replace(/ {2}privateKey:\n.*\n/, "")
    .replace(/ {2}isCA[\s\S]*/, "");

  it.each([
    ["a manifest that is cut short", plain, cutShort, []],
    ["an emptied manifest that declares the Secret", declared, "", []],
    ["an emptied manifest whose Certificate owns the Secret", owned, "", [OWNED]],
  ])("loses no CA by %s, and the command in the log brings it back", async (_name, issued, slip, flags) => {
    const folder = await issued();
    const before = folder.secret("root");
    const manifest = readFileSync(join(folder.manifests, "root.yaml"), "utf8");
    const local = await folder.start(...flags);

    folder.write("root.yaml", slip);
    await local.waitForOutput("certloom ca-keys restore");
    folder.write("root.yaml", manifest);
    await eventually(async () => {
      expect((await folder.command("status")).status).toBe(0);
      expect(await verifyChain(folder.secret("root")["tls.crt"], folder.secret("root")["ca.crt"])).toBe("OK");
    });
    expect(folder.secret("root")["tls.key"]).not.toBe(before["tls.key"]);

    const { msg } = local.logs().find(({ level, secret }) => level === "error" && secret === "default/root");
    const command = /certloom (ca-keys restore \S+)/.exec(msg)[1].split(" ");
    expect(await folder.command(...command)).toMatchObject({ status: 0 });
    expect((await folder.command("renew", "web", "--wait")).status).toBe(0);
    await local.stop();
    expect(await folder.once(...flags)).toMatchObject({ status: 0, stderr: "" });
    expect(folder.secret("root")).toEqual(before);
    expect(await verifyChain(folder.secret("web")["tls.crt"], before["tls.crt"])).toBe("OK");
    expect(local.output).not.toContain(before["tls.key"].split("\n")[1]);
  });

  it("is reported by a single run, and its key is restored while nothing runs, listed and purged", async () => {
    const folder = await plain();
    const before = folder.secret("root");
    await folder.command("renew", "root");
    const renewal = await folder.once();
    expect(renewal).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("default/root is being replaced"),
    });
    const unwanted = folder.secret("root")["tls.key"];

    const [{ id, subject }] = JSON.parse((await folder.command("ca-keys", "-o", "json")).stdout).keys;
    expect(subject).toBe("CN=root");
    expect((await folder.command("ca-keys", "restore", id)).status).toBe(0);
    expect((await folder.once()).status).toBe(0);
    expect(folder.secret("root")).toEqual(before);

    const other = kept(folder).find((each) => each.id !== id).id;
    expect((await folder.command("ca-keys", "purge", other, "../objects")).status).toBe(2);
    expect(keptKeys(folder)).toContain(unwanted);
    expect((await folder.command("ca-keys", "purge", other)).stdout).toBe(`Purged ${other}\n`);
    const everything = JSON.stringify(listFolder(folder.state));
    expect(everything).not.toContain(unwanted.split("\n")[1]);
    expect(everything).not.toContain(base64(unwanted));
  });
});

describe.concurrent("a CA whose files are whole", () => {
  const remove = (path: string) => (folder: Folder) => rmSync(join(folder.state, path), { recursive: true });

  it.each([
    ["is deleted", remove(ROOT_RECORD)],
    ["is cut short", (folder) => writeFileSync(join(folder.state, ROOT_RECORD), '{"object":')],
    ["has a wrong bit in the private key", flipBit("tls.key", 45)],
    ["has a wrong bit in the certificate's signature", flipBit("tls.crt", -1)],
    ["has a wrong bit in ca.crt", flipBit("ca.crt", 0)],
    ["has no data", (folder) => editRecord(folder, (object) => delete object.data)],
    [
      "has a number for a key",
      (folder) => editRecord(folder, ({ data }) => Object.assign(data, { "tls.key": 1 })),
    ],
    [
      "has another kind",
      (folder) => editRecord(folder, (object) => Object.assign(object, { kind: "Secrat" })),
    ],
    [
      "has another name",
      (folder) => editRecord(folder, ({ metadata }) => Object.assign(metadata, { name: "ront" })),
    ],
  ])("gets its record back when that %s", async (_name, harm) => {
    const folder = await plain();
    const before = folder.secret("root");
    harm(folder);
    await (await open(folder)).close();

    const { data } = JSON.parse(readFileSync(join(folder.state, ROOT_RECORD), "utf8")).object;
    expect(Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]))).toEqual(
      before,
    );
    expect(folder.secret("root")).toEqual(before);
  });

  it.each([
    ["its record", plain, ROOT_RECORD, []],
    ["every record", plain, "objects", []],
    ["the record of a Secret that is declared empty", declared, ROOT_RECORD, []],
    ["the record of the Certificate that owns it", owned, "objects/certificates.cert-manager.io", [OWNED]],
  ])("is not made anew after the loss of %s", async (_name, issued, path, flags) => {
    const folder = await issued();
    const before = folder.secret("root");
    remove(path)(folder);

    const { status, stderr } = await folder.once(...flags);
    expect([status, stderr.includes("made it again")]).toEqual([0, flags.length === 0]);
    expect(folder.secret("root")).toEqual(before);
    expect(kept(folder)).toEqual([]);
    expect(await verifyChain(folder.secret("web")["tls.crt"], before["tls.crt"])).toBe("OK");
  });

  it("has its copy made again as a copy, when the copy's record is lost", async () => {
    const folder = await plain();
    const spec = { secret: ref("root"), namespaceSelector: {} };
    const sync = {
      apiVersion: "certloom.dev/v1alpha1",
      kind: "SecretSync",
      metadata: { name: "root" },
      spec,
    };
    folder.write("copy.yaml", [sync, { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } }]);
    await folder.once();
    remove("objects/secrets/shop/root")(folder);

    expect(await folder.once()).toMatchObject({ status: 0, stderr: "" });
    expect(existsSync(join(folder.state, "objects/secrets/shop/root"))).toBe(true);
  });

  it("goes on with a staged rotation after the loss of every record, and the old key is kept", async () => {
    const [first, second] = await Promise.all([makeCA(), makeCA()]);
    const all = ({ cert, key }, soak: string) => [
      secret("root", { "tls.crt": cert, "tls.key": key }),
      caIssuer("Issuer", "ca", "root", staged(soak)),
      leaf("web", { name: "ca" }),
    ];
    const folder = makeFolder({ "all.yaml": all(first, "1h") });
    await folder.once();
    folder.write("all.yaml", all(second, "1h"));
    await (await open(folder)).close();

    remove("objects")(folder);
    await folder.start();
    await eventually(async () => expect(folder.secret("web")["ca.crt"]).toContain(second.cert));
    expect(await verifyChain(folder.secret("web")["tls.crt"], first.cert)).toBe("OK");
    folder.write("all.yaml", all(second, "0s"));
    await eventually(() => expect(folder.secret("web")["ca.crt"]).toBe(second.cert));
    expect(keptKeys(folder)).toContain(first.key);
  });
});

describe.concurrent("the folder store", () => {
  let ca;
  let other;
  beforeAll(async () => {
    [ca, other] = await Promise.all([makeCA(), makeCA()]);
  });

  async function holding(data: Record<string, string>) {
    const folder = makeFolder();
    const store = await open(folder);
    await store.create(Secret, { metadata: ref("s"), data });
    return { folder, store };
  }

  it.each([
    ["another CA takes its place", () => pairOf(other)],
    ["only the key is replaced", () => ({ "tls.key": base64(other.key) })],
    ["only the certificate is removed", () => ({ "tls.crt": null })],
    ["the key is emptied", () => ({ "tls.key": "" })],
  ])("keeps a CA, for its owner alone, when %s", async (_name, change) => {
    const { folder, store } = await holding(pairOf(ca));
    await store.patch(Secret, ref("s"), { data: change() });
    expect(keptKeys(folder)).toEqual([ca.key]);
    expect(snapshot(folder.state).filter(({ mode }) => mode & 0o077)).toEqual([]);
  });

  it("keeps a CA under any file names, but no leaf, and nothing for a change beside the CA", async () => {
    const { folder, store } = await holding({ "ca-cert.pem": base64(ca.cert), "ca-key.pem": base64(ca.key) });
    const data = { ...pairOf(await makeCertificate({ issuer: ca })), "ca.crt": base64(ca.cert) };
    await store.create(Secret, { metadata: ref("leaf"), data });
    await store.delete(Secret, ref("leaf"));
    await store.patch(Secret, ref("s"), { data: { note: base64("x") } });
    expect(kept(folder)).toEqual([]);

    await store.delete(Secret, ref("s"));
    expect(kept(folder).map(({ files }) => String(files.get("ca-key.pem")))).toEqual([ca.key]);
  });

  it("keeps a CA that was copied over the files, before it restores them", async () => {
    const { folder, store } = await holding(pairOf(ca));
    await store.close();
    writeFileSync(folder.secretFile("s", "tls.crt"), other.cert);
    writeFileSync(folder.secretFile("s", "tls.key"), other.key);
    await open(folder);
    expect([folder.secret("s")["tls.key"], keptKeys(folder)]).toEqual([ca.key, [other.key]]);
  });

  it("refuses the write when the key cannot be kept", async () => {
    const { folder, store } = await holding(pairOf(ca));
    writeFileSync(join(folder.state, "kept-ca-keys"), "in the way");
    await expect(store.patch(Secret, ref("s"), { data: pairOf(other) })).rejects.toThrow(/cannot write/);
    await expect(store.delete(Secret, ref("s"))).rejects.toThrow(/cannot write/);
    expect(folder.secret("s")["tls.key"]).toBe(ca.key);
  });

  it("removes a kept key once its certificate has expired, and closes the others", async () => {
    const { folder, store } = await holding(pairOf(ca));
    await store.delete(Secret, ref("s"));
    await store.close();
    const [{ folder: lasting }] = kept(folder);
    chmodSync(join(lasting, "tls.key"), 0o644);
    const expired = await issueCA("Expired", { expiresIn: -1000 });
    const place = join(dirname(lasting), "expired");
    mkdirSync(place);
    writeFileSync(join(place, "tls.crt"), encodeCertificates([expired.certificate]));
    writeFileSync(join(place, "tls.key"), encodePrivateKey(expired.key));

    await open(folder);
    expect([keptKeys(folder), existsSync(place)]).toEqual([[ca.key], false]);
    expect(statSync(join(lasting, "tls.key")).mode & 0o777).toBe(0o600);
  });
});
