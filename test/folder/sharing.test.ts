import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import type { Kind } from "../../src/api/kind.js";
import { base64, Secret } from "../../src/api/kubernetes/core.js";
import { CERTLOOM } from "../harness/certloom.js";
import { eventually, makeFolder, startProcess, tempDir } from "../harness/index.js";
import { certificate, open, ref, visit } from "./stores.js";

const pair = (text: string) => ({ "tls.crt": base64(text), "tls.key": base64(text) });

async function startedOnce(files = { "a.yaml": certificate("a") }) {
  const folder = makeFolder(files);
  await (await open(folder)).close();
  return folder;
}

describe.concurrent("the lock", () => {
  it("goes to exactly one of many that start together, also under a very long path", async () => {
    const folder = makeFolder();
    const state = join(tempDir(), "long".repeat(50), "state");
    const tries = await Promise.allSettled(Array.from({ length: 6 }, () => open(folder, { state })));

    const refusals = tries.flatMap((each) => (each.status === "rejected" ? each.reason.message : []));
    expect(refusals).toEqual(Array(5).fill(expect.stringContaining(`in use by process ${process.pid}`)));
    const sockets = readdirSync(join(state, "lock")).map(
      (name) => statSync(join(state, "lock", name)).mode & 0o777,
    );
    expect(sockets).toEqual([0o600]);
  });

  it("refuses a second `certloom local`", async () => {
    const folder = makeFolder();
    await open(folder);
    expect(await folder.once()).toMatchObject({ status: 1, stderr: expect.stringContaining("is locked") });
  });
});

describe.concurrent("a visitor", () => {
  it("writes when nothing runs, makes way for the owner, and watches through both", async () => {
    const folder = await startedOnce();
    const visitor = await visit(folder);
    const stop = new AbortController();
    let revision;
    const hear = (event) => {
      revision = event.object?.status?.revision ?? revision;
    };
    const watching = visitor.watch(Certificate, {}, hear, stop.signal);
    const reaches = async (writer, next) => {
      await eventually(() =>
        writer.patch(Certificate, ref("a"), { status: { revision: next } }, { subresource: "status" }),
      );
      await eventually(() => revision === next);
    };

    await reaches(visitor, 1);
    await reaches(await visit(folder), 2);
    expect(await visitor.isAttended()).toBe(false);

    const owner = await open(folder);
    expect((await owner.get(Certificate, ref("a")))?.status).toEqual({ revision: 2 });
    await reaches(owner, 3);
    await reaches(visitor, 4);
    expect(await visitor.isAttended()).toBe(true);

    await owner.close();
    await reaches(visitor, 5);
    stop.abort();
    await watching;
  });

  it("gets the store's refusals with their reasons", async () => {
    const visitor = await visit(await startedOnce());
    await expect(visitor.patch(Certificate, ref("none"), {})).rejects.toMatchObject({ reason: "NotFound" });
    await expect(visitor.delete(Certificate, ref("a"), { uid: "other" })).rejects.toMatchObject({
      reason: "Conflict",
    });
    expect(await visitor.get(Certificate, ref("none"))).toBeUndefined();
  });

  it("has its own kind read from the manifests, and kept while it is away", async () => {
    const Widget: Kind = {
      group: "a.test",
      versions: ["v1"],
      kind: "Widget",
      plural: "widgets",
      namespaced: true,
    };
    const folder = makeFolder({
      "w.yaml": { apiVersion: "a.test/v1", kind: "Widget", metadata: { name: "w" } },
    });
    const owner = await open(folder);
    const first = await visit(folder, [Widget]);
    const widget = await first.patch(Widget, ref("w"), { status: { seen: true } }, { subresource: "status" });
    await first.close();
    await owner.close();

    await open(folder);
    expect(await (await visit(folder, [Widget])).get(Widget, ref("w"))).toEqual(widget);
  });
});

describe.concurrent("`certloom local`", () => {
  it("leaves a key with its certificate, and no lock, when it is killed among writes", async () => {
    const folder = makeFolder();
    for (const writesBeforeKill of [5, 12, 23]) {
      const local = await folder.start();
      const visitor = await visit(folder);
      const write = (text) => visitor.apply(Secret, ref("s"), { data: pair(text) }, { fieldOwner: "test" });
      const writes = Array.from({ length: 300 }, (_, i) =>
        write(`${writesBeforeKill}-${i}`).catch(() => "lost"),
      );

      for (const written of writes.slice(0, writesBeforeKill)) {
        await written;
        // A version that two writes have overtaken is gone, and the reader starts again.
        const [key, crt] = await eventually(() => {
          const version = realpathSync(folder.secretFile("s", "..data"));
          return ["tls.key", "tls.crt"].map((name) => readFileSync(join(version, name), "utf8"));
        });
        expect(key).toBe(crt);
      }
      await local.kill();
      await Promise.all(writes);
      await visitor.close();
      expect(folder.secret("s")["tls.key"]).toMatch(`${writesBeforeKill}-`);
      expect(folder.secret("s")["tls.key"]).toBe(folder.secret("s")["tls.crt"]);
    }

    const secret = await (await open(folder)).get(Secret, ref("s"));
    expect(secret?.data).toEqual(pair(folder.secret("s")["tls.key"]));
    expect(readdirSync(join(folder.state, "lock"))).toHaveLength(1);
  });

  it("changes nothing, on disk or in memory, when the disk takes no more", async () => {
    const folder = makeFolder({
      "s.yaml": { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, data: pair("one") },
    });
    const args = [process.execPath, CERTLOOM, "local", folder.manifests, "--state", folder.state];
    const local = startProcess("bash", ["-c", 'ulimit -f 10 && exec "$@"', "bash", ...args]);
    await local.until(() => expect(folder.secret("s")["tls.key"]).toBe("one"));
    const visitor = await visit(folder);
    const before = await visitor.get(Secret, ref("s"));

    // The first is too large for a key's file, the second only for the record that holds both keys.
    for (const size of [20_000, 6_000]) {
      const write = visitor.patch(Secret, ref("s"), { data: pair("x".repeat(size)) });
      await expect(write).rejects.toMatchObject({
        reason: "Unavailable",
        message: expect.stringContaining("EFBIG"),
      });
      expect(await visitor.get(Secret, ref("s"))).toEqual(before);
      expect(folder.secret("s")).toEqual({ "tls.crt": "one", "tls.key": "one" });
    }
    await visitor.patch(Secret, ref("s"), { data: pair("two") });
    expect(folder.secret("s")["tls.key"]).toBe("two");
  });
});
