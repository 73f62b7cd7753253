import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { Secret } from "../../src/api/kubernetes/core.js";
import { createLog } from "../../src/runtime/log.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { keyMatches, makeFolder } from "../harness/index.js";
import { certificate, issuer, slowCertificates } from "./objects.js";

/** Certificates in one namespace, with a self-signed issuer. */
const within = (namespace, certificates) =>
  [issuer("ca", { selfSigned: {} }), ...certificates].map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace },
  }));

it.concurrent("a flood of RSA-8192 keys holds up neither another tenant, nor its own deletion, nor a stop", async () => {
  const flood = within("flood", slowCertificates(40));
  const folder = makeFolder({ "flood.yaml": flood });
  const program = await folder.start();
  const pending = async () => Number(/^certloom_keys_pending (\d+)/m.exec(await program.metrics())[1]);
  const children = () => readFileSync(`/proc/${program.pid}/task/${program.pid}/children`, "utf8");
  // More than there are workers.
  await program.until(async () => (await pending()) > 32);

  const sizes = { p256: { algorithm: "ECDSA" }, rsa2048: {}, rsa3072: { size: 3072 } };
  const others = Object.entries(sizes).map(([name, privateKey]) => certificate(name, { privateKey }));
  folder.write("shop.yaml", within("shop", others));
  for (const name of Object.keys(sizes)) {
    const secret = await program.until(
      () => "tls.crt" in folder.secret(name, "shop") && folder.secret(name, "shop"),
    );
    expect(await keyMatches(secret["tls.crt"], secret["tls.key"])).toBe(true);
  }
  expect(await pending()).toBeGreaterThan(30);

  folder.remove("flood.yaml");
  await program.until(async () => expect([await pending(), children()]).toEqual([0, ""]));

  folder.write("flood.yaml", flood);
  await program.until(async () => (await pending()) > 30 && children() !== "");
  expect(await program.stop()).toMatchObject({ status: 0 });
});

it.concurrent("the limit on re-issues survives a restart", async () => {
  const folder = makeFolder({ "web.yaml": within("default", [certificate("web")]) });
  async function deleteSecret() {
    const store = await visitState({ state: folder.state, kinds: [Secret], log: createLog("silent") });
    await store.delete(Secret, { namespace: "default", name: "web" });
    await store.close();
  }

  const program = await folder.start();
  for (let revision = 1; revision <= 6; revision++) {
    await program.waitForOutput(`Issued revision ${revision}`);
    await deleteSecret();
  }
  await program.waitForOutput("RateLimited");
  await program.kill();

  expect(await folder.once()).toMatchObject({ status: 1, stdout: expect.stringContaining("RateLimited") });
  expect(folder.secret("web")).toEqual({});
});
