import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Certloom, certloom, startCertloom } from "./certloom.js";
import { type Manifests, yamlOf } from "./manifests.js";
import { freePort } from "./network.js";
import type { Outcome } from "./process.js";
import { tempDir, tempFile } from "./scratch.js";

/** A folder of manifests and its state folder, for `certloom local`. */
export class Folder {
  readonly manifests = tempDir();
  readonly state = join(tempDir(), "state");

  /** Writes a manifest file, whole at once. */
  write(name: string, manifests: Manifests): void {
    const file = join(this.manifests, name);
    mkdirSync(dirname(file), { recursive: true });
    renameSync(tempFile(yamlOf(manifests)), file);
  }

  remove(name: string): void {
    rmSync(join(this.manifests, name));
  }

  /** Runs `certloom local --once`. */
  once(...flags: string[]): Promise<Outcome> {
    const args = ["local", this.manifests, "--state", this.state, "--once", ...flags];
    return certloom(args, { quiet: false });
  }

  /** Starts `certloom local`, and waits until it is ready. */
  start(...flags: string[]): Promise<Certloom> {
    const listen = `127.0.0.1:${freePort()}`;
    return startCertloom([
      "local",
      this.manifests,
      "--state",
      this.state,
      "--listen",
      listen,
      ...flags,
    ]).ready();
  }

  /** Runs another command, such as `status`, on the state folder. */
  command(...args: string[]): Promise<Outcome> {
    return certloom([...args, "--state", this.state]);
  }

  /** The path of one key of a Secret. */
  secretFile(name: string, key: string, namespace = "default"): string {
    return join(this.state, "secrets", namespace, name, key);
  }

  /** A Secret's files as text, by key: `{}` if there is no such Secret. */
  secret(name: string, namespace = "default"): Record<string, string> {
    return textsIn(join(this.state, "secrets", namespace, name));
  }

  /** A ConfigMap's files as text, by key. */
  configMap(name: string, namespace = "default"): Record<string, string> {
    return textsIn(join(this.state, "configmaps", namespace, name));
  }
}

/** A new folder that holds these manifest files. */
export function makeFolder(files: Record<string, Manifests> = {}): Folder {
  const folder = new Folder();
  for (const [name, manifests] of Object.entries(files)) folder.write(name, manifests);
  return folder;
}

function textsIn(folder: string): Record<string, string> {
  const keys = existsSync(folder) ? readdirSync(folder).filter((key) => !key.startsWith("..")) : [];
  return Object.fromEntries(keys.map((key) => [key, readFileSync(join(folder, key), "utf8")]));
}
