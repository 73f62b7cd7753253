import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CERTLOOM } from "../harness/certloom.js";
import { tempDir, tempFile } from "../harness/index.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The shell blocks of a page, or of the part between one of its headings and the next. */
export function shellBlocks(page: string, heading?: string): string[] {
  const text = readFileSync(join(ROOT, page), "utf8");
  const part = heading
    ? text.split(/^(?=##+ )/m).find((each) => each.replace(/^#+ /, "").startsWith(`${heading}\n`))
    : text;
  const blocks = [...(part ?? "").matchAll(/^```sh\n(.*?)^```$/gms)].map(([, block]) => block);
  if (blocks.length === 0) throw new Error(`${page} has no shell block under ${heading}`);
  return blocks;
}

/**
 * The arguments and options for `run` that paste blocks into bash, in a new folder that looks like a clone.
 * The first command that fails ends it, and the programs that it left in the background are stopped.
 */
export function pasted(blocks: readonly string[], env: Record<string, string> = {}) {
  const [bin, cwd] = [tempDir(), tempDir()];
  symlinkSync(CERTLOOM, join(bin, "certloom"));
  for (const folder of ["examples", "deploy"]) symlinkSync(join(ROOT, folder), join(cwd, folder));
  const script = [
    "set -eo pipefail",
    "trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT",
    ...blocks,
  ].join("\n");
  return {
    script: tempFile(script),
    options: { cwd, env: { ...env, PATH: bin + delimiter + process.env.PATH } },
  };
}
