import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onCleanup } from "./cleanup.js";

/** A new folder, holding `files` by relative path. It is removed when the test file ends. */
export function tempDir(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "t-"));
  onCleanup(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The path of a new file that holds `content`. */
export function tempFile(content: string | Uint8Array, name = "file"): string {
  return join(tempDir({ [name]: content }), name);
}
