import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { run, tempDir } from "../harness/index.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const readPackage = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** What `npm pack` makes of the project. It packs a copy, since other tests are running on `dist/`. */
async function packCertloom(): Promise<string> {
  const copy = tempDir();
  const { scripts: _, ...manifest } = readPackage(ROOT);
  writeFileSync(join(copy, "package.json"), JSON.stringify(manifest));
  const isBundle = (path: string) => path !== join(ROOT, "dist/types");
  cpSync(join(ROOT, "dist"), join(copy, "dist"), { recursive: true, filter: isBundle });

  const config = {
    extends: join(ROOT, "tsconfig.json"),
    compilerOptions: { outDir: "dist/types", noCheck: true, typeRoots: [join(ROOT, "node_modules/@types")] },
    include: ["index.ts", "testing/index.ts"].map((entry) => join(ROOT, "src/issuer-sdk", entry)),
  };
  writeFileSync(join(copy, "tsconfig.json"), JSON.stringify(config));
  await run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], { cwd: copy });
  return join(copy, (await run("npm", ["pack", "--silent", "--offline"], { cwd: copy })).trim());
}

/** Tests have no network, so what a package declares, and only that, is linked from our own modules. */
function linkDeclared(folder: string, names: string[]): void {
  for (const name of names) {
    const link = join(folder, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), link);
  }
}

/** Installs the example issuer against the packed tarball, and builds it. Resolves to its folder. */
export async function installExample(): Promise<string> {
  const example = tempDir();
  const isSource = (path: string) => !/external-issuer\/(node_modules|dist)$/.test(path);
  cpSync(join(ROOT, "examples/external-issuer"), example, { recursive: true, filter: isSource });

  const installed = join(example, "node_modules/certloom");
  mkdirSync(installed, { recursive: true });
  await run("tar", [
    "-xzf",
    await packCertloom(),
    "--strip-components=1",
    "--no-same-owner",
    "-C",
    installed,
  ]);
  linkDeclared(installed, Object.keys(readPackage(installed).dependencies));
  linkDeclared(example, Object.keys(readPackage(example).devDependencies));

  await run(process.execPath, ["node_modules/typescript/bin/tsc"], { cwd: example });
  return example;
}
