import { rootCertificates } from "node:tls";
import { ConfigMap, Secret } from "../src/api/kubernetes/core.js";
import { Bundle } from "../src/api/trust/bundle.js";
import { type Cluster, eventually, makeCA, startCluster, startOperator } from "../test/harness/index.js";
import { bundle, secret, TRUST } from "../test/trust/objects.js";
import { inParallel, median, type Scenarios, secondsFor } from "./frame/benchmark.js";
import { type CpuCost, countCpu, reportCpu } from "./frame/cpu.js";

const NAME = "roots";
const SOURCE = { secret: { name: "root", key: "ca.crt" } };
const TARGET = { configMap: { key: "ca.crt" }, namespaceSelector: { matchLabels: { bench: "trust" } } };
const PATIENCE = { timeout: 600_000, interval: 20 };
const IN_FLIGHT = 16;
const ROUNDS = 3;

const namespaceOf = (index: number) => `team-${index}`;
const total = (writes: Record<string, number>) =>
  Object.values(writes).reduce((sum, count) => sum + count, 0);

/** A cluster with `count` namespaces, and a Bundle of one root that has reached them all. */
async function startSetting(count: number) {
  const cluster = await startCluster({ realistic: true });
  await cluster.namespace(TRUST);
  await inParallel(count, IN_FLIGHT, (index) => cluster.namespace(namespaceOf(index), { bench: "trust" }));
  await cluster.apply(secret(TRUST, "root", { "ca.crt": (await makeCA()).cert }));
  const operator = await startOperator(cluster);
  await syncBundle(cluster, [SOURCE]);
  return { cluster, operator };
}

async function syncBundle(cluster: Cluster, sources: object[]): Promise<void> {
  const [{ metadata }] = await cluster.apply(bundle(NAME, sources, TARGET));
  await eventually(async () => {
    const [synced] = (await cluster.store.get(Bundle, metadata))?.status?.conditions ?? [];
    return synced?.status === "True" && synced.observedGeneration === metadata.generation;
  }, PATIENCE);
}

/** Seconds from the start of `change` until a watch has seen `count` ConfigMaps called `name` change. */
async function secondsToReach(cluster: Cluster, name: string, count: number, change: () => unknown) {
  const stop = new AbortController();
  const changed = new Set<string | undefined>();
  let synced = false;
  const watching = cluster.store.watch(
    ConfigMap,
    { fields: { "metadata.name": name }, metadataOnly: true },
    (event) => {
      if (event.type === "synced") synced = true;
      if (event.type === "changed") changed.add(event.object.metadata.namespace);
    },
    stop.signal,
  );
  await eventually(() => synced, PATIENCE);
  const seconds = await secondsFor(async () => {
    await change();
    await eventually(() => changed.size === count, PATIENCE);
  });
  stop.abort();
  await watching;
  return seconds;
}

/** Starts the operator, waits until it has looked at every target, and stops it. */
async function restart(cluster: Cluster): Promise<void> {
  const reads = async () => {
    const metrics: string = await cluster.send("GET", "/metrics");
    return Number(
      /^apiserver_request_total\{code="200".*resource="configmaps".*verb="GET".*\} (\d+)/m.exec(
        metrics,
      )?.[1] ?? 0,
    );
  };
  const targets = await cluster.store.list(ConfigMap, {
    fields: { "metadata.name": NAME },
    metadataOnly: true,
  });
  const expected = (await reads()) + targets.length;
  const operator = await startOperator(cluster);
  await eventually(async () => (await reads()) >= expected, { ...PATIENCE, interval: 500 });
  await operator.stop();
}

export const scenarios: Scenarios = {
  async "fan-out"({ small, report }) {
    const count = small ? 100 : 1000;
    const { cluster, operator } = await startSetting(count);
    const writeBare = (pem: string) =>
      inParallel(count, IN_FLIGHT, (index) => {
        const ref = { namespace: namespaceOf(index), name: "bare" };
        return cluster.store.apply(ConfigMap, ref, { data: { "ca.crt": pem } }, { fieldOwner: "bare" });
      });
    await writeBare((await makeCA()).cert);

    const timeRound = async (name: string, change: () => unknown) => {
      let cpuSince: (count: number) => CpuCost;
      const seconds = await secondsToReach(cluster, name, count, () => {
        cpuSince = countCpu(cluster, operator);
        return change();
      });
      return { rate: count / seconds, cpu: cpuSince(count) };
    };

    const bare: { rate: number; cpu: CpuCost }[] = [];
    const ours: typeof bare = [];
    let writes = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const { cert } = await makeCA();
      const change = () =>
        cluster.store.patch(Secret, { namespace: TRUST, name: "root" }, { data: { "ca.crt": btoa(cert) } });
      bare.push(await timeRound("bare", () => writeBare(cert)));
      const made = await cluster.writesDuring(async () => ours.push(await timeRound(NAME, change)));
      // Less the change of the source, and the Bundle's one record of its last good roots.
      writes += total(made) - made.secrets - 1;
    }
    const [bareRate, ourRate] = [bare, ours].map((rounds) => median(rounds.map(({ rate }) => rate)));
    report({ what: "a bare client's applies", value: bareRate, unit: "/s" });
    report({ what: `a changed root, to ${count} namespaces`, value: ourRate, unit: "/s" });
    report({ what: "share of the bare client's rate", value: ourRate / bareRate, atLeast: 0.85 });
    report({ what: "writes for each namespace", value: writes / ROUNDS / count, atMost: 1 });
    reportCpu(
      report,
      "bare",
      bare.map(({ cpu }) => cpu),
    );
    reportCpu(
      report,
      "ours",
      ours.map(({ cpu }) => cpu),
    );

    await operator.stop();
    report({
      what: "writes on a restart",
      value: total(await cluster.writesDuring(() => restart(cluster))),
      atMost: 0,
    });
  },

  async memory({ small, report }) {
    const count = small ? 100 : 1000;
    const { cluster, operator } = await startSetting(count);
    const before = operator.memory().rss;
    await syncBundle(cluster, [SOURCE, { useDefaultCAs: true }]);
    const growth = operator.memory().rss - before;
    const written = (rootCertificates.join("\n").length * count) / 2 ** 20;

    report({ what: `the public roots in ${count} namespaces`, value: written, unit: "MiB" });
    report({ what: "growth of the operator's memory", value: growth, unit: "MiB" });
    report({ what: "growth as a share of what was written", value: growth / written, atMost: 0.5 });
  },
};
