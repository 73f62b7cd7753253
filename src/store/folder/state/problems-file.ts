import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonOf } from "../../../api/json.js";
import type { ManifestProblem } from "../manifests/problem.js";
import { PRIVATE_FILE } from "./format.js";

/** It is there only while the manifests have problems, so that commands can tell of them after `local` has ended. */
const PROBLEMS_FILE = "manifest-problems.json";

/** What was wrong in the manifests when `certloom local` last read them. */
export function readManifestProblems(state: string): ManifestProblem[] {
  const file = join(state, PROBLEMS_FILE);
  const problems = existsSync(file) ? jsonOf(readFileSync(file, "utf8")) : undefined;
  return Array.isArray(problems) ? problems : [];
}

/** Notes what is wrong in the manifests now. */
export function writeManifestProblems(state: string, problems: readonly ManifestProblem[]): void {
  const file = join(state, PROBLEMS_FILE);
  const text = JSON.stringify(problems);
  if (problems.length === 0) rmSync(file, { force: true });
  else if (text !== JSON.stringify(readManifestProblems(state))) {
    writeFileSync(`${file}.new`, text, PRIVATE_FILE);
    renameSync(`${file}.new`, file);
  }
}
