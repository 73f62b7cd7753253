import { setTimeout } from "node:timers/promises";
import { type Address, type ServedCluster, serveCluster } from "../test/harness/haproxy.js";
import { type Cluster, eventually, startCluster } from "../test/harness/index.js";
import { type Bench, inParallel, median, type Scenarios } from "./frame/benchmark.js";
import { changesOf } from "./ingress/changes.js";
import { hostObjects } from "./ingress/hosts.js";
import { requestRate, underLoad } from "./ingress/load.js";
import { startEndpoints, startPlainProxy } from "./ingress/plain.js";

interface Setting extends Bench {
  hosts: number;
  proxy: ServedCluster;
  endpoints: Address[];
}

const SAMPLES = 25;

async function reloadsOf(proxy: ServedCluster): Promise<number> {
  const metrics = await (await fetch(`${proxy.url}/metrics`)).text();
  return Number(/updates_total\{status="full"\} (\d+)/.exec(metrics)?.[1]);
}

/** Runs `measure` at each size, on one cluster that grows. */
async function atEachSize(bench: Bench, measure: (setting: Setting) => Promise<void>): Promise<void> {
  const cluster: Cluster = await startCluster({ crds: false, realistic: true });
  const endpoints = await startEndpoints(2);
  let made = 0;

  for (const hosts of bench.small ? [50, 250] : [1000, 5000]) {
    await inParallel(hosts - made, 16, async (index) =>
      cluster.apply(await hostObjects(made + index, endpoints[0])),
    );
    made = hosts;
    const proxy = await serveCluster(cluster, { flags: ["--update-status=false"] });
    await measure({ ...bench, hosts, proxy, endpoints });
    await proxy.program.stop();
  }
}

async function plainReloadTime({ hosts, endpoints }: Setting): Promise<number> {
  const plain = await startPlainProxy(hosts, endpoints[0]);
  const seconds = median([await plain.reload(), await plain.reload(), await plain.reload()]);
  await plain.program.stop();
  return seconds * 1000;
}

async function medianOf(change: (sample: number) => Promise<number>): Promise<number> {
  const times: number[] = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await setTimeout(100);
    times.push(await change(sample));
  }
  return median(times);
}

async function measureChanges(setting: Setting, smaller: { renewal: number; newHost: number } | undefined) {
  const { hosts, proxy, endpoints, report } = setting;
  const changes = changesOf(proxy, endpoints);
  const reload = await plainReloadTime(setting);
  const reloads = await reloadsOf(proxy);

  const renewal = await medianOf((sample) => changes.renew(sample));
  const newHost = await medianOf((sample) => changes.add(hosts + sample));
  const moved = await medianOf((sample) => changes.moveEndpoint(sample, smaller ? 0 : 1));
  const removed = await medianOf((sample) => changes.remove(hosts + sample));

  const at = `${hosts} hosts:`;
  report({ what: `${at} a plain reload`, value: reload, unit: "ms" });
  report({
    what: `${at} a renewal`,
    value: renewal,
    unit: "ms",
    atMost: smaller ? 2 * smaller.renewal : reload / 40,
  });
  report({
    what: `${at} a new host`,
    value: newHost,
    unit: "ms",
    atMost: smaller ? 2 * smaller.newHost : reload / 20,
  });
  report({ what: `${at} an endpoint replaced`, value: moved, unit: "ms" });
  report({ what: `${at} a host removed`, value: removed, unit: "ms" });
  report({
    what: `${at} reloads in these ${4 * SAMPLES} changes`,
    value: (await reloadsOf(proxy)) - reloads,
    atMost: 0,
  });
  report({ what: `${at} the controller's memory`, value: proxy.program.memory().rss, unit: "MiB" });
  return { renewal, newHost };
}

/** The loaded host's own certificate and endpoint are among the changes. */
async function measureFailures({ hosts, proxy, endpoints, small, report }: Setting): Promise<void> {
  const changes = changesOf(proxy, endpoints);
  const rounds = small ? 4 : 20;

  const { requests, failed } = await underLoad(proxy.httpsPort, async () => {
    for (let round = 1; round <= rounds; round++) {
      await changes.renew(0);
      await changes.moveEndpoint(0, 1);
      await changes.add(hosts + round);
      await changes.moveEndpoint(0, 0);
      await changes.remove(hosts + round);

      const reloads = await reloadsOf(proxy);
      await proxy.configure({ "timeout-client": `${50 + round}s` });
      await eventually(async () => (await reloadsOf(proxy)) > reloads, { timeout: 180_000 });
    }
  });
  report({
    what: `${hosts} hosts: requests through ${5 * rounds} changes and ${rounds} reloads`,
    value: requests,
  });
  report({ what: `${hosts} hosts: of those, failed`, value: failed, atMost: 0 });
}

/** The two take many short turns, so that whatever else the machine does falls on both. One turn can be a fifth off. */
async function measureThroughput({ hosts, proxy, endpoints, small, report }: Setting): Promise<void> {
  const plain = await startPlainProxy(1, endpoints[0]);
  const turns: { ours: number; minimal: number }[] = [];
  for (let turn = 0; turn < (small ? 5 : 75); turn++) {
    turns.push({ minimal: await requestRate(plain.port, 1), ours: await requestRate(proxy.httpsPort, 1) });
  }
  await plain.program.stop();

  const share = 100 * median(turns.map(({ ours, minimal }) => ours / minimal));
  report({ what: `${hosts} hosts: requests`, value: median(turns.map(({ ours }) => ours)), unit: "/s" });
  report({
    what: `${hosts} hosts: of a minimal configuration with one host`,
    value: share,
    unit: "%",
    atLeast: 90,
  });
}

export const scenarios: Scenarios = {
  async changes(bench) {
    let smaller;
    await atEachSize(bench, async (setting) => {
      smaller = await measureChanges(setting, smaller);
    });
  },
  throughput: (bench) => atEachSize(bench, measureThroughput),
  failures: (bench) => atEachSize(bench, measureFailures),
};
