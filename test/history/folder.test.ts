import { X509Certificate } from "node:crypto";
import { beforeAll, describe, expect, it } from "vitest";
import { HistoryBatch } from "../../src/api/certloom/history-batch.js";
import { storeBatch } from "../../src/authority/history/batch.js";
import { pruneHistory } from "../../src/authority/history/prune.js";
import { readHistory } from "../../src/authority/history/read.js";
import { createLog } from "../../src/runtime/log.js";
import { openFolderStore } from "../../src/store/folder/folder-store.js";
import { DAY, later, timestamp } from "../../src/time/clock.js";
import { caIssuer, certificate, issuer } from "../certificates/objects.js";
import { makeCA, makeFolder } from "../harness/index.js";
import { sampleEntry } from "./entries.js";

const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);

/** Runs `work` on the store of a folder that nothing else runs on. */
async function inStore({ manifests, state }, work) {
  const store = await openFolderStore({
    manifests,
    state,
    kinds: [HistoryBatch],
    log: createLog("error"),
    watch: false,
  });
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

describe.concurrent("certloom history", () => {
  const folder = makeFolder();
  let web;

  const listed = async (...flags) => {
    const { stdout, stderr } = await folder.command("history", "-o", "json", ...flags);
    expect(stderr).toBe("");
    return JSON.parse(stdout).certificates;
  };

  beforeAll(async () => {
    folder.write("all.yaml", [
      ...caIssuer(await makeCA()),
      issuer("self", { selfSigned: {} }, "ClusterIssuer"),
      certificate("web", { dnsNames: ["*.web.test"] }),
      certificate("api", { issuerRef: { name: "self", kind: "ClusterIssuer" } }, { namespace: "shop" }),
    ]);
    expect((await folder.once()).status).toBe(0);
    web = new X509Certificate(folder.secret("web")["tls.crt"]);

    const denial = { outcome: "Denied", time: "2001-02-03T10:00:00Z", serial: undefined, namespace: "old" };
    const hostile = {
      requester: '=HYPERLINK("http://a.test","b")',
      decision: { by: "@a", message: "one\n-two" },
    };
    const digits = { time: "2001-02-04T10:00:00Z", serial: "401234567890123456789e12", namespace: "old" };
    await inStore(folder, (store) =>
      storeBatch(store, [sampleEntry(1, { ...denial, ...hostile }), sampleEntry(2, digits)]),
    );
  });

  it("shows a certificate as OpenSSL reads it", async () => {
    expect(await listed()).toEqual([
      expect.objectContaining({
        serial: web.serialNumber.toLowerCase(),
        fingerprint: web.fingerprint256.replaceAll(":", "").toLowerCase(),
        names: ["DNS:*.web.test"],
        keyType: "ECDSA 256",
        notAfter: timestamp(new Date(web.validTo)),
        signingCa: expect.objectContaining({ subject: web.issuer }),
      }),
    ]);
  });

  it.each([
    [["-A"], ["site-2", "api", "web"]],
    [["-n", "shop"], ["api"]],
    [["-A", "web"], ["web"]],
    [["-A", "--issuer", "clusterissuer/self"], ["api"]],
    [["-A", "--host", "www.web.test"], ["web"]],
    [["--serial", "40:12:34:56:78:90:12:34:56:78:9E:12"], ["site-2"]],
    [["-A", "--since", "2001-02-04", "--until", "2001-02-04"], ["site-2"]],
    [
      ["-A", "--since", "1d"],
      ["api", "web"],
    ],
  ])("with %j finds %j", async (flags, names) => {
    expect((await listed(...flags)).map((entry) => entry.certificate).sort()).toEqual(names.sort());
  });

  it("prints a table, oldest first", async () => {
    const { stdout } = await folder.command("history", "-n", "old");
    expect(stdout).toMatch(
      /^TIME +OUTCOME.*\n2001-02-03\S+ +Denied +old +site-1 .*\n2001-02-04\S+ +Issued .* 4012\w+ .*\n$/,
    );
  });

  it("prints CSV whose cells a spreadsheet neither runs nor rounds", async () => {
    const { stdout } = await folder.command("history", "-n", "old", "-o", "csv");
    const [heading, denied, issued] = stdout.split("\r\n");
    expect(heading).toMatch(
      /^time,outcome,namespace,certificate,serial,.*,requester,decidedBy,decisionMessage$/,
    );
    expect(denied).toContain(`,"'=HYPERLINK(""http://a.test"",""b"")",'@a,"one\n-two"`);
    expect(issued).toContain(",site-2,'401234567890123456789e12,");
  });

  it.each([
    ["--serial", "xyz"],
    ["--since", "2030-02-30"],
  ])("refuses %s %s", async (flag, value) => {
    expect(await folder.command("history", flag, value)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(flag),
    });
  });

  it("names a damaged batch, and shows the others", async () => {
    const other = makeFolder();
    await inStore(other, async (store) => {
      await storeBatch(store, [sampleEntry(1)]);
      await store.create(HistoryBatch, { metadata: { name: "torn" }, spec: { entries: "H4sI" } });
    });
    expect(await other.command("history", "-A")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("site-1"),
      stderr: expect.stringContaining("HistoryBatch torn is damaged"),
    });
  });
});

describe.concurrent("retention", () => {
  const expired = (index, days) =>
    sampleEntry(index, { notAfter: timestamp(later(new Date(), -days * DAY)) });

  it("drops what expired longer ago than the flag says, and merges what is left in a later run", async () => {
    const folder = makeFolder();
    await inStore(folder, async (store) => {
      await storeBatch(store, [expired(0, 40)]);
      await storeBatch(store, [expired(1, 40), expired(2, 20)]);
      for (const index of range(60, 3)) await storeBatch(store, [sampleEntry(index)]);
    });
    expect((await folder.once("--history-retention=720h")).status).toBe(0);

    await inStore(folder, async (store) => {
      const names = (await readHistory(store)).map((entry) => entry.certificate);
      expect(names.sort()).toEqual(
        range(61, 2)
          .map((index) => `site-${index}`)
          .sort(),
      );
      expect(await store.list(HistoryBatch)).toHaveLength(61);

      await pruneHistory(
        store,
        { keepFor: 30 * DAY, maxSize: 2 ** 20 },
        new Date(),
        new AbortController().signal,
      );
      expect(await store.list(HistoryBatch)).toHaveLength(1);
      expect(await readHistory(store)).toHaveLength(61);
    });
  });

  it("keeps within the size at the cost of the namespace that floods it", async () => {
    await inStore(makeFolder(), async (store) => {
      await storeBatch(
        store,
        range(80).map((index) => expired(index, 1)),
      );
      for (const batch of range(10, 1)) {
        await storeBatch(
          store,
          range(200, batch * 200).map((index) => sampleEntry(index, { namespace: "flood" })),
        );
      }

      const retention = { keepFor: 30 * DAY, maxSize: 100_000 };
      const { size, evicted } = await pruneHistory(
        store,
        retention,
        new Date(),
        new AbortController().signal,
      );
      const left = await readHistory(store);
      expect(size).toBeLessThanOrEqual(100_000);
      expect(size).toBeGreaterThan(80_000);
      expect(left).toHaveLength(2080 - evicted);
      expect(left.filter(({ namespace }) => namespace !== "flood")).toHaveLength(80);
    });
  });
});
