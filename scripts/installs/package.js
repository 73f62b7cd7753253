import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "../setup/command.js";
import { doMainJob, output } from "./main-job.js";

/** Each library entry, and a function that it exports. */
const entries = {
  "certloom/issuer-sdk": "runIssuer",
  "certloom/secret-sync": "runSecretSync",
  "certloom/trust": "runPublisher",
};

/** Installs what `npm pack` makes of the checkout. */
export async function installFromTarball(folder) {
  await output(["npm", "pack", "--pack-destination", folder], root);
  const [tarball] = readdirSync(folder);
  await installAndUse(`./${tarball}`, folder);
}

/** Installs the last commit by its git URL, so that npm has to build it. */
export async function installFromGit(folder) {
  const commit = (await output(["git", "rev-parse", "HEAD"], root)).trim();
  await installAndUse(`git+${pathToFileURL(join(root, ".git"))}#${commit}`, folder);
}

async function installAndUse(source, folder) {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await output(["npm", "install", source], folder);

  const bin = join(folder, "node_modules/.bin");
  await doMainJob(["certloom"], folder, bin);
  assert.match(await output(["kubectl", "certloom", "status", "--state", "state"], folder, bin), /True/);
  await importEntries(folder);
}

/** A wrong call must be a type error, which it would not be if the types had decayed to `any`. */
async function importEntries(folder) {
  const lines = Object.entries(entries).flatMap(([entry, name]) => [
    `import { ${name} } from "${entry}";`,
    "// @ts-expect-error",
    `export const ${name}Wrongly = () => ${name}(1);`,
  ]);
  writeFileSync(join(folder, "use.ts"), lines.join("\n"));

  const nodeTypes = ["--typeRoots", join(root, "node_modules/@types"), "--types", "node"];
  const tsc = ["node", join(root, "node_modules/typescript/bin/tsc"), "--strict", "--skipLibCheck"];
  await output([...tsc, "--module", "nodenext", ...nodeTypes, "use.ts"], folder);
  await output(["node", "use.js"], folder);
}
