import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { ConfigMap, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { keyOf } from "../../src/api/object.js";
import {
  certloom,
  eventually,
  type Manifest,
  makeFolder,
  OPERATOR_USER,
  startCluster,
  startOperator,
  verifyChain,
} from "../harness/index.js";
import { fingerprints, leaf } from "../rotation/objects.js";
import {
  allReady,
  type Installation,
  inFolder,
  onCluster,
  rotationReaches,
  setSoak,
} from "./installation.js";
import { lostFacts, recordedReleases } from "./releases.js";
import { clusterFacts, folderFacts } from "./running-interface.js";
import { restoreCluster, restoreFolder } from "./snapshots.js";

/** The two rotations that are under way: the Secret of each new CA, and those that it signs or is copied to. */
const ROTATIONS = {
  mesh: { ca: "cert-manager/root", leaves: ["shop/web", "billing/web"] },
  billing: { ca: "billing/root", leaves: ["billing/api"] },
};

/** All that an issuance changes, by object. A rotation's record may change its form, but not its key. */
function issuedIn(objects: Manifest[]): Record<string, unknown> {
  const parts = {
    Secret: ({ data }) => (data?.["rotation.json"] ? [data["tls.crt"], data["tls.key"]] : data),
    ConfigMap: ({ data }) => data,
    Certificate: ({ status }) => [status?.revision, status?.notAfter, status?.renewalTime],
    CertificateRequest: ({ status }) => status?.certificate,
  };
  const known = objects.filter(({ kind }) => kind in parts);
  return Object.fromEntries(
    known.map((each) => [`${each.kind} ${keyOf(each.metadata)}`, parts[each.kind](each)]),
  );
}

async function issuedNow(installation: Installation): Promise<Record<string, unknown>> {
  const objects: Manifest[] = [];
  for (const kind of [Secret, ConfigMap, Certificate, CertificateRequest]) {
    objects.push(...(await installation.list(kind)).map((object) => ({ ...object, kind: kind.kind })));
  }
  return issuedIn(objects);
}

/** Has a new Certificate issued. It queues behind the stored ones, so they have been looked at by then. */
async function expectOnlyNewIssuance(installation: Installation, name: string, before: object) {
  await installation.apply(leaf(name, { name: "office" }));
  await allReady(installation, name);
  const now = await issuedNow(installation);
  expect(now).toMatchObject(before);
  const added = Object.keys(now).filter((key) => key.startsWith("CertificateRequest") && !(key in before));
  expect(added).toEqual([expect.stringContaining(`default/${name}`)]);
}

async function secretFiles(installation: Installation, key: string) {
  const secret = (await installation.list(Secret)).find(({ metadata }) => keyOf(metadata) === key);
  return { cert: secretText(secret, "tls.crt"), cas: secretText(secret, "ca.crt") };
}

async function expectRotationToEnd(installation: Installation, manifests: Manifest[], name: string) {
  const { ca, leaves } = ROTATIONS[name];
  const { cert: newRoot } = await secretFiles(installation, ca);
  expect(fingerprints((await secretFiles(installation, leaves[0])).cas)).toHaveLength(2);

  await setSoak(installation, manifests, name, "0s");
  await rotationReaches(installation, name, /^Idle/);
  for (const key of leaves) {
    const { cert, cas } = await secretFiles(installation, key);
    expect(cas).toBe(newRoot);
    expect(await verifyChain(cert, newRoot)).toBe("OK");
  }
  if (name !== "mesh") return;
  const bundle = (await installation.list(ConfigMap)).find(
    ({ metadata }) => keyOf(metadata) === "shop/roots",
  );
  expect(fingerprints(bundle.data["ca.crt"])).toEqual(fingerprints(newRoot));
}

describe.each(recordedReleases())("what release $version stored", (release) => {
  const manifests = release.objects("manifests.jsonl");

  describe("in a state folder", () => {
    const entries = release.objects("state-folder.jsonl");
    function restored() {
      const folder = makeFolder();
      restoreFolder(folder.state, entries);
      return { folder, installation: inFolder(folder, manifests) };
    }

    it("opens with nothing issued anew, and its rotations go on to their end", async () => {
      const records = entries.filter(({ path, latin1 }) => path.startsWith("objects/") && latin1);
      const before = issuedIn(records.map(({ latin1 }) => JSON.parse(latin1).object));
      const { folder, installation } = restored();

      expect((await folder.command("status", "-A")).status).toBe(0);
      expect(await folder.once()).toMatchObject({ status: 0, stderr: "" });
      expect(await issuedNow(installation)).toMatchObject(before);
      const local = await folder.start();
      await expectOnlyNewIssuance(installation, "new", before);

      await expectRotationToEnd(installation, manifests, "mesh");
      await expectRotationToEnd(installation, manifests, "billing");
      await local.stop();
    });

    it("gives the same metrics, routes and JSON fields", async () => {
      expect(lostFacts(release.lines("folder-interface.txt"), await folderFacts(restored().folder))).toEqual(
        [],
      );
    });
  });

  describe("on a cluster", () => {
    const entries = release.objects("cluster.jsonl");
    const chart = release.objects("chart.jsonl");
    let cluster;
    let operator;

    beforeAll(async () => {
      cluster = await startCluster({ crds: chart.filter(({ kind }) => /^(Custom|Validating)/.test(kind)) });
      await restoreCluster(cluster, entries);
    });

    it("opens under that release's CRDs and rights with nothing issued anew, and a rotation ends", async () => {
      const roles = chart.filter(({ kind }) => kind.includes("Role"));
      await cluster.apply(roles, "cert-manager");
      for (const { metadata, rules } of roles.filter(({ metadata }) => metadata.name === "certloom")) {
        if (rules) await eventually(() => cluster.allows(OPERATOR_USER, rules.at(-1), metadata.namespace));
      }
      const { args } = chart.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0];
      const flags = args.slice(1).filter((arg) => !/\$\(|^--listen/.test(arg));
      const kubeconfig = await cluster.serviceAccountKubeconfig("cert-manager", "certloom");
      operator = await startOperator(cluster, flags, { kubeconfig });

      const before = issuedIn(entries.map(({ object }) => object));
      await expectOnlyNewIssuance(onCluster(cluster), "new", before);
      await expectRotationToEnd(onCluster(cluster), manifests, "mesh");
    });

    it("opens under today's CRDs and rights with nothing issued anew, and the other rotation ends", async () => {
      await operator?.stop();
      const before = await issuedNow(onCluster(cluster));
      await cluster.apply((await certloom(["crds"])).stdout);
      operator = await startOperator(cluster);

      await expectOnlyNewIssuance(onCluster(cluster), "newer", before);
      await expectRotationToEnd(onCluster(cluster), manifests, "billing");
    });

    it("gives the same metrics, routes and JSON fields", async () => {
      const today = await clusterFacts(cluster, operator);
      expect(lostFacts(release.lines("cluster-interface.txt"), today)).toEqual([]);
    });
  });
});
