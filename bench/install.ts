import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CERTLOOM } from "../test/harness/certloom.js";
import { type Scenarios, secondsFor } from "./frame/benchmark.js";

const ROOT = join(CERTLOOM, "../..");

function bytesIn(folder: string): number {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}

export const scenarios: Scenarios = {
  async help({ report }) {
    const starts = (...args: string[]) =>
      secondsFor(async () => {
        for (let round = 0; round < 20; round++) execFileSync(process.execPath, args);
      });
    const ratio = (await starts(CERTLOOM, "--help")) / (await starts("--eval", ""));
    report({ what: "--help, against the start of bare Node", value: ratio, atMost: 2.5 });
  },

  /** What npm installs: dist/ with its types, and each package of the lock file that is not for development alone. */
  async size({ report }) {
    execFileSync("npx", ["tsc", "-p", "tsconfig.types.json"], { cwd: ROOT });
    const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
    const installed = Object.keys(packages).filter(
      (path) => path && !packages[path].dev && statSync(join(ROOT, path), { throwIfNoEntry: false }),
    );
    const bytes = ["dist", ...installed].reduce((sum, path) => sum + bytesIn(join(ROOT, path)), 0);
    report({ what: "files of an install", value: bytes / 1e6, unit: "MB", atMost: 50 });
  },
};
