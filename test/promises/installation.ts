import assert from "node:assert/strict";
import { pino } from "pino";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import type { Kind } from "../../src/api/kind.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { type Cluster, eventually, type Folder, type Manifest } from "../harness/index.js";

/** A folder or a cluster, so that one test serves for both. */
export interface Installation {
  /** The flags that point a command at it. */
  readonly flags: string[];
  list(kind: Kind): Promise<Manifest[]>;
  /** Adds an object, or replaces the manifest of the same kind and name. */
  apply(manifest: Manifest): Promise<unknown>;
}

/** Writes `manifests` into the folder. */
export function inFolder(folder: Folder, manifests: Manifest[]): Installation {
  const idOf = ({ kind, metadata }: Manifest) => `${kind} ${metadata.namespace} ${metadata.name}`;
  const declared = new Map(manifests.map((manifest) => [idOf(manifest), manifest]));
  const write = () => folder.write("all.yaml", [...declared.values()]);
  write();
  return {
    flags: ["--state", folder.state],
    async list(kind) {
      const store = await visitState({ state: folder.state, kinds: [kind], log: pino({ level: "silent" }) });
      return store.list(kind).finally(() => store.close());
    },
    async apply(manifest) {
      declared.set(idOf(manifest), manifest);
      write();
    },
  };
}

export function onCluster(cluster: Cluster): Installation {
  return {
    flags: ["--kubeconfig", cluster.kubeconfig],
    list: (kind) => cluster.store.list(kind),
    apply: (manifest) => cluster.apply(manifest),
  };
}

/** Changes the soak of the staged issuer that has this name among `manifests`. */
export function setSoak(installation: Installation, manifests: Manifest[], name: string, soak: string) {
  const issuer = structuredClone(manifests.find(({ spec, metadata }) => spec?.ca && metadata.name === name));
  issuer.metadata.annotations["certloom.dev/rotation-soak"] = soak;
  return installation.apply(issuer);
}

/** Waits until an issuer's `Rotating` condition, as `REASON: MESSAGE`, matches. */
export function rotationReaches(installation: Installation, name: string, expected: RegExp) {
  return eventually(async () => {
    const issuers = [...(await installation.list(Issuer)), ...(await installation.list(ClusterIssuer))];
    const issuer = issuers.find(({ metadata }) => metadata.name === name);
    const { reason, message } = conditionOf(issuer, "Rotating") ?? {};
    assert.match(`${reason}: ${message}`, expected);
    return true;
  });
}

/** Waits until all Certificates are Ready and at rest, with one of this name among them. */
export function allReady(installation: Installation, including: string) {
  return eventually(async () => {
    const certificates = await installation.list(Certificate);
    const busy = certificates.filter((each) => !isTrue(each, "Ready") || isTrue(each, "Issuing"));
    assert.deepEqual(
      busy.map(({ metadata, status }) => [metadata.name, status?.conditions]),
      [],
    );
    assert.ok(certificates.some(({ metadata }) => metadata.name === including));
    return true;
  });
}
