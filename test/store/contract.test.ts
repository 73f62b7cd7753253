import { join } from "node:path";
import { pino } from "pino";
import { beforeAll, describe } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { ClusterIssuer } from "../../src/api/cert-manager/issuer.js";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { openFolderStore } from "../../src/store/folder/folder-store.js";
import { onCleanup, startCluster, tempDir } from "../harness/index.js";
import { readContract } from "./contract/reads.js";
import type { Subject } from "./contract/subject.js";
import { writeContract } from "./contract/writes.js";

const stores: Record<string, () => Promise<Subject>> = {
  async cluster() {
    const cluster = await startCluster({ controllerManager: true });
    return { store: cluster.store, namespace: () => cluster.namespace() };
  },

  async folder() {
    const store = await openFolderStore({
      state: join(tempDir(), "state"),
      kinds: [Secret, ConfigMap, Certificate, ClusterIssuer],
      log: pino({ level: "silent" }),
    });
    onCleanup(() => store.close());
    let namespaces = 0;
    return { store, namespace: async () => `test-${++namespaces}` };
  },
};

describe.concurrent.each(Object.keys(stores))("the store of a %s", (name) => {
  let subject: Subject;
  beforeAll(async () => {
    subject = await stores[name]();
  });

  const fresh = async () => ({ store: subject.store, namespace: await subject.namespace() });
  writeContract(fresh);
  readContract(fresh);
});
