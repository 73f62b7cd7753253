import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { keyMatches } from "../../../pki/index.js";
import { systemClock, timestamp } from "../../../time/clock.js";
import { type CaPair, caPairsIn, holdsPair } from "./ca-pairs.js";
import {
  type DataFiles,
  discard,
  foldersIn,
  makePrivate,
  objectFoldersIn,
  readFiles,
} from "./data-folder.js";
import { KEPT_KEYS_FOLDER, PRIVATE_FILE, PRIVATE_FOLDER } from "./format.js";
import type { FolderLog } from "./state-folder.js";

/** The files that a Secret had before a CA in it was replaced or deleted. */
export interface KeptKey extends CaPair {
  /** `NAMESPACE/NAME/FINGERPRINT`, which is also its path under the folder of kept keys. */
  readonly id: string;
  readonly folder: string;
  readonly files: DataFiles;
}

const FINGERPRINT_DIGITS = 16;

/** The CA keys that a state folder keeps aside until their certificates expire. */
export class KeptKeys {
  readonly #state: string;
  readonly #root: string;
  readonly #log: FolderLog;

  constructor(state: string, log: FolderLog) {
    this.#state = state;
    this.#root = join(state, KEPT_KEYS_FOLDER);
    this.#log = log;
  }

  /** Files that hold no CA any more are not listed, and so are never removed. */
  list(): KeptKey[] {
    return objectFoldersIn(this.#root).flatMap((secret) => this.#of(secret));
  }

  /**
   * Keeps each of the `versions` of a Secret that has a CA which `next` has not.
   * It is on the disk when this returns. If this throws, the Secret must stay as it is.
   */
  keep(secret: string, versions: readonly DataFiles[], next: DataFiles | undefined): void {
    const now = systemClock.now();
    for (const [index, files] of versions.entries()) {
      if (index > 0 && isDeepStrictEqual(files, versions[0])) continue;
      const lost = caPairsIn(files).filter(
        (pair) => pair.certificate.notAfter > now && !holdsPair(next, pair),
      );
      const pair = lost.find((each) => !this.#of(secret).some((kept) => holdsPair(kept.files, each)));
      if (pair) this.#write(secret, pair, files);
      // The first version is the record's. Its CA may be here already, if it was restored and is now lost again.
      const announced = pair ?? (index === 0 ? lost[0] : undefined);
      if (announced) this.#announce(secret, announced, next ? "replaced" : "deleted");
    }
  }

  /** Destroys a kept key, wherever it is kept. Returns the ids that went. */
  purge({ key }: KeptKey): string[] {
    const copies = this.list().filter((kept) => keyMatches(kept.key, key));
    for (const { folder } of copies) discard(folder);
    return copies.map(({ id }) => id);
  }

  /** Removes the keys whose certificates have expired, and closes the others to all but their owner. */
  audit(): void {
    try {
      for (const { id, folder, files, certificate } of this.list()) {
        if (certificate.notAfter <= systemClock.now()) {
          discard(folder);
          this.#log.info({ id }, "removed a kept CA key, since its certificate has expired");
        } else if ([".", ...files.keys()].filter((name) => makePrivate(join(folder, name))).length > 0) {
          this.#log.warn({ folder }, "closed a kept CA key that was open to others");
        }
      }
    } catch (error) {
      this.#log.error(
        { folder: this.#root, cause: (error as Error).message },
        "cannot check the kept CA keys",
      );
    }
  }

  #of(secret: string): KeptKey[] {
    return foldersIn(join(this.#root, secret)).flatMap((name) => {
      const folder = join(this.#root, secret, name);
      const files = readFiles(folder);
      const [pair] = caPairsIn(files);
      return pair ? [{ ...pair, id: `${secret}/${name}`, folder, files }] : [];
    });
  }

  #write(secret: string, pair: CaPair, files: DataFiles): void {
    const folder = join(this.#root, keptId(secret, pair));
    const draft = join(this.#root, ".draft");
    discard(draft);
    mkdirSync(draft, PRIVATE_FOLDER);
    try {
      for (const [name, bytes] of files)
        writeFileSync(join(draft, name), bytes, { ...PRIVATE_FILE, flush: true });
      mkdirSync(dirname(folder), PRIVATE_FOLDER);
      // Only a damaged copy can be in the way.
      discard(folder);
      renameSync(draft, folder);
    } finally {
      discard(draft);
    }
  }

  /** As an error, so that `--once` and a quiet log show it too. */
  #announce(secret: string, pair: CaPair, what: "replaced" | "deleted"): void {
    const kept = this.#of(secret).find(({ files }) => holdsPair(files, pair));
    if (!kept) return;
    const until = timestamp(kept.certificate.notAfter);
    this.#log.error(
      { secret, folder: kept.folder },
      `the CA key in Secret ${secret} is being ${what}, and is kept until ${until}. If that was not meant, put the manifests right and run: certloom ca-keys restore ${kept.id} --state ${this.#state}`,
    );
  }
}

function keptId(secret: string, { certificate }: CaPair): string {
  return `${secret}/${certificate.fingerprint.slice(0, FINGERPRINT_DIGITS)}`;
}
