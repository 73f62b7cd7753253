import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

import { promisify } from "node:util";
import { root } from "../setup/command.js";

/** Runs a command in `cwd`, with `first` ahead on PATH. Resolves to what it printed. */
export async function output([program, ...args], cwd, first) {
  // `npm run` puts the checkout's own tools on PATH, and they would hide one that a package forgot.
  const rest = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const env = { ...process.env, PATH: [first ?? [], rest].flat().join(delimiter) };
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** Has `command` issue the quickstart's certificates into `folder`, and openssl read each of them. */
export async function doMainJob(command, folder, first) {
  const state = join(folder, "state");
  const manifests = join(root, "examples/quickstart");
  await output([...command, "local", manifests, "--once", "--state", state], folder, first);

  const secrets = join(state, "secrets/default");
  const names = readdirSync(secrets).filter((name) => !name.startsWith("."));
  assert.notEqual(names.length, 0, "no Secret was written");
  for (const name of names) {
    await output(
      ["openssl", "x509", "-noout", "-checkend", "60", "-in", join(secrets, name, "tls.crt")],
      folder,
    );
  }
}
