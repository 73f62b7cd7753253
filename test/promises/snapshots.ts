import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { type Cluster, eventually, type Manifest } from "../harness/index.js";

/** All that is in a folder, parents first. It is kept as a list, since git keeps no modes or empty folders. */
export function listFolder(folder: string, parent = ""): Manifest[] {
  return readdirSync(join(folder, parent)).flatMap((name) => {
    const path = join(parent, name);
    const stats = lstatSync(join(folder, path));
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) return { path, link: readlinkSync(join(folder, path)) };
    if (stats.isDirectory()) return [{ path, mode }, ...listFolder(folder, path)];
    return { path, mode, latin1: readFileSync(join(folder, path), "latin1") };
  });
}

/** The reverse of `listFolder`. */
export function restoreFolder(folder: string, entries: Manifest[]): void {
  mkdirSync(folder, { mode: 0o700 });
  for (const { path, link, mode, latin1 } of entries) {
    if (link) symlinkSync(link, join(folder, path));
    else if (latin1 === undefined) mkdirSync(join(folder, path), { mode });
    else writeFileSync(join(folder, path), latin1, { mode, encoding: "latin1" });
  }
}

/** The built-in resources that are recorded, and the folder of each in etcd. */
const BUILT_IN = {
  "/api/v1/namespaces": "namespaces",
  "/api/v1/secrets": "secrets",
  "/api/v1/configmaps": "configmaps",
  "/apis/networking.k8s.io/v1/ingresses": "ingress",
  "/apis/certificates.k8s.io/v1beta1/clustertrustbundles": "clustertrustbundles",
};

/** The objects of a cluster, each with its key in etcd. What the API server makes by itself is left out. */
export async function listCluster(cluster: Cluster): Promise<Manifest[]> {
  const crds = await cluster.send("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
  const custom = crds.items.map(({ spec: { group, names, versions } }) => [
    `/apis/${group}/${versions.find(({ storage }) => storage).name}/${names.plural}`,
    `${group}/${names.plural}`,
  ]);

  const entries: Manifest[] = [];
  for (const [path, folder] of [...Object.entries(BUILT_IN), ...custom]) {
    const { apiVersion, kind, items } = await cluster.send("GET", path);
    for (const item of items) {
      const { resourceVersion: _, ...metadata } = item.metadata;
      if (/^kube-/.test(metadata.namespace ?? metadata.name) || metadata.name === "default") continue;
      const key = ["/registry", folder, metadata.namespace, metadata.name].filter(Boolean).join("/");
      entries.push({ key, object: { apiVersion, kind: kind.replace(/List$/, ""), ...item, metadata } });
    }
  }
  return entries;
}

/**
 * The reverse of `listCluster`. It writes to the cluster's etcd: through the API, each object would get
 * another uid, generation and field manager, as in a restore from a backup and unlike in an upgrade.
 */
export async function restoreCluster(cluster: Cluster, entries: Manifest[]): Promise<void> {
  for (const { key, object } of entries) {
    const value = Buffer.from(JSON.stringify(object)).toString("base64");
    const body = JSON.stringify({ key: btoa(key), value });
    const response = await fetch(`${cluster.etcdUrl}/v3/kv/put`, { method: "POST", body });
    if (!response.ok) throw new Error(`etcd refused ${key}: ${await response.text()}`);
  }
  for (const { object } of entries) {
    await eventually(async () => cluster.send("GET", await cluster.pathOf(object)));
  }
}
