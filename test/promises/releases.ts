import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Manifest } from "../harness/index.js";

/** The top of the checkout. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const RELEASES = join(ROOT, "test/promises/releases");

/** The files that were recorded from one release. */
export class Release {
  constructor(readonly version: string) {}

  path(file: string): string {
    return join(RELEASES, this.version, file);
  }

  lines(file: string): string[] {
    return readFileSync(this.path(file), "utf8").trimEnd().split("\n");
  }

  /** The objects of a file that has one on each line. */
  objects(file: string): Manifest[] {
    return this.lines(file).map((line) => JSON.parse(line));
  }

  saveLines(file: string, lines: readonly string[]): void {
    mkdirSync(this.path(""), { recursive: true });
    writeFileSync(this.path(file), `${lines.join("\n")}\n`);
  }

  saveObjects(file: string, objects: readonly object[]): void {
    this.saveLines(
      file,
      objects.map((object) => JSON.stringify(object)),
    );
  }
}

/** Every release that has been recorded. */
export function recordedReleases(): Release[] {
  return readdirSync(RELEASES).map((version) => new Release(version));
}

/** The facts of a release that do not hold today. */
export function lostFacts(recorded: readonly string[], today: readonly string[]): string[] {
  if (recorded.length === 0) throw new Error("No facts were recorded, so nothing would be checked");
  const holding = new Set(today);
  return recorded.filter((fact) => !holding.has(fact));
}
