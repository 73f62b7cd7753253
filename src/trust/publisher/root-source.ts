import { unwatchFile, watchFile } from "node:fs";
import { readFile } from "node:fs/promises";
import { refOf } from "../../api/object.js";
import { messageOf } from "../../runtime/log.js";
import { SECOND } from "../../time/clock.js";
import { parseRoots } from "../roots/roots.js";
import { SourceError } from "../roots/source-error.js";
import type { Feed } from "./publisher.js";
import { signerNameProblem } from "./signer.js";

/** Anything that has roots and can say when they changed. */
export interface RootSource {
  /** The current roots, in PEM. If this fails, it is asked again with backoff. */
  read(): string | Uint8Array | Promise<string | Uint8Array>;
  /** Calls `changed` whenever the roots may have changed. It may return a function that stops that. */
  subscribe(changed: () => void): (() => void) | undefined;
}

/** The roots in a file, which may be missing at first, or be replaced by way of a symbolic link. */
export function fileRoots(path: string): RootSource {
  return {
    read: () => readFile(path),

    subscribe(changed) {
      // Polling resolves symbolic links each time. A file watch would stay on the old file after the kubelet swaps it.
      const listener = (): void => changed();
      watchFile(path, { interval: SECOND / 2 }, listener);
      return () => unwatchFile(path, listener);
    },
  };
}

/** Feeds one signer from a source, which errors call `origin`. It throws if the signer's name is none. */
export function sourceFeed(signerName: string, source: RootSource, origin: string): Feed {
  const problem = signerNameProblem(signerName);
  if (problem) throw new Error(problem);

  async function read(): Promise<string | Uint8Array> {
    try {
      return await source.read();
    } catch (error) {
      throw new SourceError("SourceNotFound", `${origin} cannot be read: ${messageOf(error)}`);
    }
  }

  const signer = refOf(signerName);
  return {
    watches: [
      {
        loaded: () => Promise.resolve(),
        follow(wake) {
          wake(signer);
          const stop = source.subscribe(() => wake(signer));
          return typeof stop === "function" ? stop : () => {};
        },
      },
    ],
    sourcesOf: (name) =>
      name === signerName ? [{ roots: async () => ({ roots: parseRoots(await read(), origin) }) }] : [],
  };
}
