// Records what this checkout's release stores and promises. docs/design/testing.md tells when and how to run it.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  certloom,
  cleanUp,
  makeFolder,
  objectsIn,
  renderChart,
  startCluster,
  startOperator,
} from "../harness/index.js";
import { chartValues, commandFacts, exportFacts } from "./declared-interface.js";
import {
  allReady,
  type Installation,
  inFolder,
  onCluster,
  rotationReaches,
  setSoak,
} from "./installation.js";
import { ENDLESS_SOAK, manifestsToRecord } from "./manifests.js";
import { Release, ROOT } from "./releases.js";
import { clusterFacts, folderFacts } from "./running-interface.js";
import { listCluster, listFolder } from "./snapshots.js";

const release = new Release(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version);
const manifests = manifestsToRecord();

function saveFacts(file: string, facts: string[]): void {
  release.saveLines(file, [...new Set(facts)].sort());
}

/** Leaves `mesh` soaking in the step Trust, and `billing` in the step Retire. */
async function rotateHalfway(installation: Installation): Promise<void> {
  await allReady(installation, "site");
  for (const name of ["mesh", "billing"]) {
    await rotationReaches(installation, name, /^Idle/);
    const { status, stderr } = await certloom([
      "rotate",
      name,
      "-n",
      "billing",
      "--no-wait",
      ...installation.flags,
    ]);
    assert.equal(status, 0, stderr);
    await rotationReaches(installation, name, /^Trust: .*soaking/);
  }
  await setSoak(installation, manifests, "billing", "8s");
  await rotationReaches(installation, "billing", /^Retire/);
  await setSoak(installation, manifests, "billing", ENDLESS_SOAK);
  await rotationReaches(
    installation,
    "billing",
    new RegExp(`^Retire: .*soaking until (?!${new Date().getFullYear()})`),
  );
  await allReady(installation, "site");
}

async function recordFolder(): Promise<void> {
  const folder = makeFolder();
  const installation = inFolder(folder, manifests);
  const local = await folder.start();
  await rotateHalfway(installation);
  await local.stop();
  release.saveObjects("state-folder.jsonl", listFolder(folder.state));
  saveFacts("folder-interface.txt", await folderFacts(folder));
}

async function recordCluster(): Promise<void> {
  const cluster = await startCluster();
  await cluster.apply(manifests);
  const operator = await startOperator(cluster);
  await rotateHalfway(onCluster(cluster));
  release.saveObjects("cluster.jsonl", await listCluster(cluster));
  saveFacts("cluster-interface.txt", await clusterFacts(cluster, operator));
}

async function recordDeclarations(): Promise<void> {
  const chart = await renderChart("certloom", "cert-manager", {
    operator: { signerNames: ["example.com/*"] },
  });
  const withoutProse = (key: string, value: unknown) =>
    key === "description" && typeof value === "string" ? undefined : value;
  release.saveLines(
    "chart.jsonl",
    objectsIn(chart).map((object) => JSON.stringify(object, withoutProse)),
  );
  release.saveObjects("chart-values.jsonl", [chartValues()]);
  release.saveObjects("manifests.jsonl", manifests);
  saveFacts("commands.txt", await commandFacts());
  saveFacts("exports.txt", await exportFacts());
}

assert.ok(!existsSync(release.path("")), `${release.path("")} exists; a release is recorded only once`);
try {
  await recordDeclarations();
  await Promise.all([recordFolder(), recordCluster()]);
} finally {
  await cleanUp();
}
