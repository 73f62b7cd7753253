import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ModuleProcess } from "../../src/authority/keys/pkcs11/module-process.js";
import { run, tempDir, tempFile } from "../harness/index.js";
import { SOFTHSM, softHsmToken } from "./devices.js";

const job = {
  ...{ kind: "sign", label: Buffer.from("key"), algorithm: "ECDSA", data: Buffer.alloc(32, 1) },
  ...{ token: { token: "our ca" }, pin: "pin-of-the-ca", isKnownPin: false },
} as const;

it("gives up a module that hangs while the event loop goes on, and loads it again for the next job", async () => {
  await (await softHsmToken()).makeKey("key", "ec");
  // Loading a pipe that nobody writes to blocks for ever.
  const path = join(tempDir(), "module.so");
  await run("mkfifo", [path]);
  const module = new ModuleProcess(path, 4000);
  expect(await module.run(job)).toEqual({ fault: "token", message: "no answer within 4s" });

  symlinkSync(SOFTHSM, `${path}.new`);
  renameSync(`${path}.new`, path);
  await expect.poll(() => module.run(job), { timeout: 60_000 }).toMatchObject({ results: [{ length: 64 }] });
  await module.release();
});

it("says why a file is no module", async () => {
  const module = new ModuleProcess(tempFile("text"), 60_000);
  expect(await module.run(job)).toMatchObject({
    message: expect.stringContaining("--pkcs11-module cannot be used"),
  });
  await module.release();
});
