import { HistoryBatch } from "../src/api/certloom/history-batch.js";
import { storeBatch } from "../src/authority/history/batch.js";
import { readHistory } from "../src/authority/history/read.js";
import { summaryOf } from "../src/authority/history/retention.js";
import { caIssuer, certificate, tenant } from "../test/certificates/objects.js";
import { certloom, eventually, makeCA, startCluster, startOperator } from "../test/harness/index.js";
import { sampleEntry } from "../test/history/entries.js";
import { inParallel, type Scenarios, secondsFor } from "./frame/benchmark.js";

/** As a burst writes them. Merging leaves such batches alone, so this is the slow case. */
const BATCH = 25;

export const scenarios: Scenarios = {
  async burst({ small, report }) {
    const count = small ? 100 : 1000;
    const cluster = await startCluster();
    const team = await tenant(cluster, caIssuer(await makeCA()));
    await startOperator(cluster);

    const writes = await cluster.writesDuring(async () => {
      await inParallel(count, 16, (index) => team.apply(certificate(`site-${index}`)));
      const isDone = async () => (await readHistory(cluster.store)).length >= count;
      await eventually(isDone, { timeout: 600_000, interval: 2000 });
    });
    report({
      what: `writes for each entry, in a burst of ${count}`,
      value: writes.historybatches / count,
      atMost: 0.1,
    });
  },

  async lookup({ small, report }) {
    const count = small ? 2000 : 100_000;
    const { store, kubeconfig } = await startCluster();
    await inParallel(count / BATCH, 8, (batch) =>
      storeBatch(
        store,
        Array.from({ length: BATCH }, (_, index) => sampleEntry(batch * BATCH + index)),
      ),
    );

    const wanted = sampleEntry(count / 2);
    const lookUp = (...filter: string[]) =>
      secondsFor(async () => {
        const args = ["history", "-A", "-o", "json", "--kubeconfig", kubeconfig, ...filter];
        const { stdout, stderr } = await certloom(args);
        const found = JSON.parse(stdout || "{}").certificates;
        if (found?.length !== 1 || found[0].serial !== wanted.serial) throw new Error(stdout + stderr);
      });

    const bare = await secondsFor(() => store.list(HistoryBatch));
    const bySerial = await lookUp("--serial", wanted.serial);
    const byHost = await lookUp("--host", `${wanted.certificate}.example.test`);
    const batches = (await store.list(HistoryBatch, { metadataOnly: true })).map(summaryOf);
    const size = batches.reduce((sum, { bytes }) => sum + bytes, 0);

    report({ what: `a lookup by serial among ${count}`, value: bySerial, unit: "s", atMost: 10 });
    report({ what: `a lookup by host among ${count}`, value: byHost, unit: "s", atMost: 10 });
    report({ what: "the first, against a bare list of the batches", value: bySerial / bare });
    report({ what: "stored for each entry", value: size / count, unit: "bytes" });
  },
};
