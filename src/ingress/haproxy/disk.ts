import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { adminSocket, type Layout } from "./layout.js";
import { section } from "./text.js";

/** Writes a file whole or not at all. The group may read it, for a HAProxy in a sidecar. */
function writeWhole(path: string, content: string): void {
  writeFileSync(`${path}.new`, content, { mode: 0o640 });
  renameSync(`${path}.new`, path);
}

/** HAProxy's files on disk. It writes only those that have changed. */
export class Disk {
  #written: ReadonlyMap<string, string> = new Map();
  readonly #layout: Layout;
  readonly #oldConfigsKept: number;

  constructor(layout: Layout, oldConfigsKept: number) {
    this.#layout = layout;
    this.#oldConfigsKept = oldConfigsKept;
    // After it drops privileges, HAProxy must still reach its sockets. It may use `empty` for its chroot.
    mkdirSync(join(layout.runFolder, "empty"), { recursive: true, mode: 0o751 });
    for (const folder of [dirname(layout.configFile), layout.dataFolder]) {
      mkdirSync(folder, { recursive: true, mode: 0o750 });
    }
  }

  /** Writes these files, and deletes all others. */
  write(files: ReadonlyMap<string, string>): void {
    const { configFile, dataFolder } = this.#layout;
    const before = this.#written;
    // Should a write fail, nothing is known of the files until all have been written again.
    this.#written = new Map();
    for (const [path, content] of files) {
      if (before.get(path) === content) continue;
      if (path === configFile) this.#keepOldConfig();
      writeWhole(path, content);
    }
    this.#written = files;

    for (const name of readdirSync(dataFolder)) {
      if (!files.has(join(dataFolder, name)))
        rmSync(join(dataFolder, name), { recursive: true, force: true });
    }
  }

  #keepOldConfig(): void {
    const { configFile } = this.#layout;
    if (this.#oldConfigsKept === 0 || !existsSync(configFile)) return;
    copyFileSync(configFile, `${configFile}.${new Date().toISOString().replace(/\D/g, "")}`);

    const folder = dirname(configFile);
    const old = readdirSync(folder).filter(
      (name) => name.startsWith(basename(configFile)) && /\.\d+$/.test(name),
    );
    for (const name of old.sort().slice(0, -this.#oldConfigsKept)) rmSync(join(folder, name));
  }
}

/** Writes a configuration that serves nothing, for a HAProxy in a sidecar to start with. */
export function writeFirstConfiguration(layout: Layout): void {
  const config = section("global", [`stats socket ${adminSocket(layout)} mode 660 level admin`]);
  new Disk(layout, 0).write(new Map([[layout.configFile, config]]));
}
