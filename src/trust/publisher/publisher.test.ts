import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { issueCA } from "../../../test/pki/issue.js";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { Lease } from "../../api/kubernetes/core.js";
import { encodeCertificates } from "../../pki/index.js";
import { createLog } from "../../runtime/log.js";
import { Runtime } from "../../runtime/runtime.js";
import { openFolderStore } from "../../store/folder/folder-store.js";
import { addPublisher } from "./publisher.js";
import { sourceFeed } from "./root-source.js";
import { clusterTrustBundleName } from "./signer.js";

const signerName = "example.com/signer";
const lease = { namespace: "default", name: "publisher" };
const eventually = (attempt) => vi.waitFor(attempt, { timeout: 60_000, interval: 5 });
const rootNamed = async (name) => encodeCertificates([(await issueCA(name)).certificate]);

async function startPublisher(read) {
  const state = mkdtempSync(join(tmpdir(), "certloom-"));
  const log = createLog("silent");
  const store = await openFolderStore({ state, kinds: [ClusterTrustBundle, Lease], log });
  const runtime = new Runtime({ store, log, election: { lease, retryPeriod: 50 } });
  addPublisher(runtime, [sourceFeed(signerName, { read, subscribe: () => undefined }, "the source")]);

  const stop = new AbortController();
  const running = runtime.run(stop.signal);
  onTestFinished(async () => {
    stop.abort();
    await running;
    await store.close();
    rmSync(state, { recursive: true });
  });
  return { store, runtime };
}

it("does not put its last good roots in the place of those that another leader has published since", async () => {
  const [older, newer] = [await rootNamed("older"), await rootNamed("newer")];
  const read = vi.fn(() => older);
  const { store, runtime } = await startPublisher(read);
  const published = async () => (await store.list(ClusterTrustBundle)).map(({ spec }) => spec.trustBundle);
  await eventually(async () => expect(await published()).toEqual([older]));

  await store.patch(Lease, lease, { spec: { holderIdentity: "another", leaseDurationSeconds: 3600 } });
  await eventually(() => expect(runtime.leading).toBe(false));
  read.mockReturnValue("no longer PEM");
  await store.create(ClusterTrustBundle, {
    metadata: { name: clusterTrustBundleName(signerName, newer) },
    spec: { signerName, trustBundle: newer },
  });
  await store.delete(ClusterTrustBundle, { name: clusterTrustBundleName(signerName, older) });

  await store.patch(Lease, lease, { spec: { holderIdentity: null } });
  await eventually(() => expect(runtime.leading).toBe(true));
  // Once the source is read a second time, a whole sync has ended in the new term.
  read.mockClear();
  await eventually(() => expect(read.mock.calls.length).toBeGreaterThan(1));
  expect(await published()).toEqual([newer]);
});
