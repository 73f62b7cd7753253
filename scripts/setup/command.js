import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The top of the repository. */
export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Runs a program in the repository, showing its output, and throws if it fails. */
export function runCommand(program, args, env = {}) {
  const { status, error } = spawnSync(program, args, {
    cwd: root,
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  if (status !== 0)
    throw new Error(`${program} ${args.join(" ")} failed: ${error?.message ?? `status ${status}`}`);
}

/** Where a program is on a search path, if it is. */
export function findProgram(name, path = process.env.PATH ?? "") {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Installs the libraries if a fresh clone has none, and builds the program. */
export function installAndBuild() {
  if (!existsSync(join(root, "node_modules"))) runCommand("npm", ["ci", "--ignore-scripts", "--include=dev"]);
  runCommand(process.execPath, ["scripts/build.js"]);
}

/** Runs a script's body. It ends with the status that the body gives, or with the message of what it throws. */
export async function main(body) {
  try {
    process.exitCode = await body();
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
