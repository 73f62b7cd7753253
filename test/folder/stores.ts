import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { definedKinds } from "../../src/api/definitions.js";
import { ConfigMap, Event, Secret } from "../../src/api/kubernetes/core.js";
import { type FolderOptions, openFolderStore } from "../../src/store/folder/folder-store.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { onCleanup } from "../harness/cleanup.js";
import type { Folder } from "../harness/folder.js";

const kinds = [...definedKinds, Secret, ConfigMap, Event];
const log = pino({ level: "silent" });

/** Opens a folder's store in this process, with no controllers. */
export async function open({ manifests, state }: Folder, options: Partial<FolderOptions> = {}) {
  const store = await openFolderStore({ manifests, state, kinds, log, ...options });
  onCleanup(() => store.close());
  return store;
}

/** Opens a folder's state as a command for people does. */
export async function visit({ state }: Folder, visitKinds: FolderOptions["kinds"] = kinds) {
  const store = await visitState({ state, kinds: visitKinds, log });
  onCleanup(() => store.close());
  return store;
}

export const ref = (name: string, namespace = "default") => ({ name, namespace });

export const certificate = (name: string, spec = {}, metadata = {}) => ({
  apiVersion: "cert-manager.io/v1",
  kind: "Certificate",
  metadata: { name, ...metadata },
  spec: {
    secretName: name,
    dnsNames: [`${name}.test`],
    privateKey: { algorithm: "ECDSA" },
    issuerRef: { name: "self" },
    ...spec,
  },
});

export const selfSigned = {
  apiVersion: "cert-manager.io/v1",
  kind: "Issuer",
  metadata: { name: "self" },
  spec: { selfSigned: {} },
};

/** Everything under `folder` but the lock, with what a write would change. */
export function snapshot(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (path) => !path.startsWith("lock"),
  );
  return paths.sort().map((path) => {
    const stats = lstatSync(join(folder, path));
    return { path, ino: stats.ino, changed: stats.ctimeMs, mode: stats.isSymbolicLink() ? 0 : stats.mode };
  });
}
