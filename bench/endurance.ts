import { Certificate } from "../src/api/cert-manager/certificate.js";
import { renewByHand } from "../test/certificates/objects.js";
import { Replicas } from "../test/faults/replicas.js";
import { onCleanup, startCluster } from "../test/harness/index.js";
import { createCertificates, issue, namespaceWithIssuers, P256 } from "./certificates/workload.js";
import { inParallel, type Scenarios, secondsFor } from "./frame/benchmark.js";

const ROUNDS = 20;
const LEASE_SECONDS = 15;

const mean = (values: number[]): number => values.reduce((sum, each) => sum + each) / values.length;

export const scenarios: Scenarios = {
  async renewals({ small, report }) {
    const count = small ? 20 : 1000;
    const cluster = await startCluster();
    const namespace = await namespaceWithIssuers(cluster);
    await createCertificates(cluster, namespace, count, P256);
    const { operator } = await issue(cluster, namespace, count);

    const revisions = new Map<string, number>();
    const stop = new AbortController();
    onCleanup(() => stop.abort());
    const note = ({ object }) => object && revisions.set(object.metadata.name, object.status.revision);
    void cluster.store.watch(Certificate, { namespace }, note, stop.signal);

    const sizes: number[] = [];
    for (let round = 1; round <= ROUNDS; round++) {
      await inParallel(count, 16, (index) => renewByHand(cluster, { namespace, name: `site-${index}` }));
      const renewed = () => [...revisions.values()].filter((each) => each > round).length === count;
      await operator.until(renewed, { timeout: 600_000 });
      sizes.push(operator.memory().rss);
    }

    // The first quarter fills what is bounded: the compiler's code, and the memory of recent Events.
    const [early, late] = [mean(sizes.slice(5, 10)), mean(sizes.slice(15))];
    report({ what: `RSS over renewals ${5 * count} to ${10 * count}`, value: early, unit: "MiB" });
    report({ what: `RSS over renewals ${15 * count} to ${20 * count}`, value: late, unit: "MiB" });
    report({ what: "  the one over the other", value: late / early, atMost: 1.05 });
  },

  async takeover({ report }) {
    const replicas = new Replicas(await startCluster(), [
      `--leader-election-lease-duration=${LEASE_SECONDS}s`,
    ]);
    await replicas.add();
    const takeoverAfter = async (end: "kill" | "stop") => {
      const leader = await replicas.leader();
      const standby = await replicas.add();
      await standby.waitForOutput("standing by");
      return secondsFor(async () => {
        await replicas.remove(leader, end);
        await standby.waitForOutput('"leading"', { interval: 5 });
      });
    };

    const [killed, stopped] = [await takeoverAfter("kill"), await takeoverAfter("stop")];
    report({ what: "takeover after kill -9, in Lease periods", value: killed / LEASE_SECONDS, atMost: 1 });
    report({
      what: "takeover after a clean stop, in Lease periods",
      value: stopped / LEASE_SECONDS,
      atMost: 0.1,
    });
  },
};
