import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Certificate } from "../src/api/cert-manager/certificate.js";
import { renewByHand } from "../test/certificates/objects.js";
import {
  type Certloom,
  type Cluster,
  cleanUp,
  nodeLts,
  startCluster,
  startOperator,
} from "../test/harness/index.js";
import { measureFloor } from "./certificates/floor.js";
import { inRounds, reportShare } from "./certificates/rounds.js";
import { rsaOnOwnCores, rsaOnSharedCores } from "./certificates/rsa.js";
import { keepScraping, timeScrape } from "./certificates/scrapes.js";
import {
  createCertificates,
  issue,
  LONGEST_RUN,
  namespaceWithIssuers,
  P256,
  total,
  writesHaveStopped,
} from "./certificates/workload.js";
import { type Bench, inParallel, median, type Scenarios } from "./frame/benchmark.js";
import { reportCpu } from "./frame/cpu.js";

export const scenarios: Scenarios = {
  issuance,
  writes,
  rsa: (bench) => rsaOnSharedCores(bench, process.execPath),
  "rsa-lts": (bench) => rsaOnSharedCores(bench, nodeLts(), 0.85),
  "rsa-lts-apart": (bench) => rsaOnOwnCores(bench, nodeLts()),
  scale,
  "created-secrets": (bench) => unrelatedSecrets(bench, "create", 1_000_000),
  // kubectl copies the Secret into an annotation, which holds at most 256 KiB, so it can apply none larger.
  "applied-secrets": (bench) => unrelatedSecrets(bench, "apply", 190_000),
};

async function issuance({ small, report }: Bench): Promise<void> {
  const count = small ? 100 : 1000;
  const rounds = await inRounds(small, async () => {
    const cluster = await startCluster({ realistic: true });
    const floorBefore = await measureFloor(cluster, count);

    const namespace = await namespaceWithIssuers(cluster);
    await createCertificates(cluster, namespace, count, P256);
    const issued = await issue(cluster, namespace, count);
    await writesHaveStopped(cluster);
    await issued.operator.stop();
    const floorAfter = await measureFloor(cluster, count);
    const baseline = (floorBefore.rate + floorAfter.rate) / 2;
    return {
      rate: count / issued.seconds,
      baseline,
      cpu: issued.cpu,
      floorCpu: [floorBefore.cpu, floorAfter.cpu],
    };
  });

  reportShare(report, rounds, {
    baseline: "floor: a bare client, four writes a certificate",
    rate: `${count} P-256 Certificates from 10 CA issuers`,
    atLeast: 0.65,
  });
  reportCpu(
    report,
    "floor",
    rounds.flatMap(({ floorCpu }) => floorCpu),
  );
  reportCpu(
    report,
    "ours",
    rounds.map(({ cpu }) => cpu),
  );
}

/** Counts, which do not depend on how fast the machine is. */
async function writes(bench: Bench): Promise<void> {
  const { small, report } = bench;
  const count = small ? 100 : 1000;
  const cluster = await startCluster({ realistic: true });
  const namespace = await namespaceWithIssuers(cluster);
  await createCertificates(cluster, namespace, count, P256);

  async function countWrites(what: string, atMost: number, work: () => Promise<void>): Promise<void> {
    const made = await cluster.writesDuring(async () => {
      await work();
      await writesHaveStopped(cluster);
    });
    report({ what, value: total(made) / count, atMost });
    for (const [resource, number] of Object.entries(made))
      report({ what: `  ${resource}`, value: number / count });
  }

  let operator: Certloom;
  await countWrites(`API writes for each of ${count}, all counted`, 4.2, async () => {
    ({ operator } = await issue(cluster, namespace, count));
  });
  await operator.stop();

  await inParallel(count, 16, (index) => renewByHand(cluster, { namespace, name: `site-${index}` }));
  await countWrites("API writes for the renewal of each", 5.2, async () => {
    operator = await startOperator(cluster);
    const isRenewed = ({ status }) => status.revision === 2;
    const allRenewed = async () => (await cluster.store.list(Certificate, { namespace })).every(isRenewed);
    await operator.until(allRenewed, { timeout: LONGEST_RUN, interval: 5000 });
  });
  await restAndRestart(bench, cluster, operator);
}

async function scale(bench: Bench): Promise<void> {
  const { small, large, report } = bench;
  const count = small ? 300 : large ? 100_000 : 10_000;
  const onNewCluster = async (count: number) => {
    await cleanUp();
    const cluster = await startCluster({ realistic: true });
    const namespace = await namespaceWithIssuers(cluster);
    await createCertificates(cluster, namespace, count, P256);
    const { operator, seconds } = await issue(cluster, namespace, count);
    report({ what: `time a certificate, at ${count}`, value: (seconds * 1000) / count, unit: "ms" });
    return { cluster, operator, each: seconds / count };
  };

  const few = await onNewCluster(small ? 30 : 1000);
  const many = await onNewCluster(count);
  report({ what: "  the one over the other", value: many.each / few.each, atMost: 1.3 });

  await writesHaveStopped(many.cluster);
  const scrapes = [];
  for (let round = 0; round < 3; round++) scrapes.push(await timeScrape(many.operator));
  const stall = median(scrapes.map((each) => each.stall));
  const scrape = median(scrapes.map((each) => each.seconds));
  report({
    what: `a scrape of /metrics, of ${Math.round(scrapes[0].bytes / 1e6)} MB`,
    value: scrape,
    unit: "s",
  });
  report({ what: "  the longest stall of the event loop by it", value: stall * 1000, unit: "ms" });
  report({
    what: "  the one in the other, so many times",
    value: scrape / stall,
    atLeast: large ? 50 : undefined,
  });

  const memory = { unit: "MiB", atMost: large ? 450 : 200 };
  report({
    what: "peak RSS while issuing, scraped every 30 s",
    value: many.operator.memory().peak,
    ...memory,
  });
  report({
    what: "the operator's CPU for each",
    value: (many.operator.cpuSeconds() * 1000) / count,
    unit: "ms",
  });
  const stored = await (await fetch(`${many.cluster.etcdUrl}/metrics`)).text();
  const etcdBytes = Number(/^etcd_mvcc_db_total_size_in_bytes (\S+)/m.exec(stored)?.[1]);
  report({ what: "the size of etcd's file", value: etcdBytes / 2 ** 20, unit: "MiB" });
  report({ what: "the API server's peak RSS", value: many.cluster.apiServer.memory().peak, unit: "MiB" });

  const { restarted, secretReads } = await restAndRestart(bench, many.cluster, many.operator);
  report({
    what: "requests for Secrets on a restart, for each 100",
    value: (secretReads * 100) / count,
    atMost: 1,
  });
  report({ what: "peak RSS after a restart", value: restarted.memory().peak, ...memory });
}

async function unrelatedSecrets({ small, report }: Bench, verb: string, bytes: number): Promise<void> {
  const count = small ? 20 : 300;
  const cluster = await startCluster({ realistic: true });
  const namespace = await namespaceWithIssuers(cluster);
  const settledMemory = async (operator: Certloom) => {
    await setTimeout(small ? 1000 : 15_000);
    return operator.memory().rss;
  };

  const operator = await startOperator(cluster);
  const without = await settledMemory(operator);
  report({ what: "RSS without them", value: without, unit: "MiB" });

  const data = { blob: randomBytes(bytes).toString("base64") };
  for (let made = 0; made < count; made += 20) {
    const items = Array.from({ length: 20 }, (_, index) => {
      return {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { namespace, name: `other-${made + index}` },
        data,
      };
    });
    await cluster.kubectl(
      [verb, "--validate=false", "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );
  }

  const what = `more RSS after kubectl ${verb} of ${count} Secrets of ${bytes / 1000} kB`;
  report({ what, value: (await settledMemory(operator)) - without, unit: "MiB", atMost: 15 });
  await operator.stop();
  const restarted = await settledMemory(await startOperator(cluster));
  report({
    what: "  and when it starts with them there",
    value: restarted - without,
    unit: "MiB",
    atMost: 15,
  });
}

/** Counts the writes of an operator with nothing to do, and the requests of the one that follows it. */
async function restAndRestart({ small, large, report }: Bench, cluster: Cluster, operator: Certloom) {
  const rest = () => setTimeout(small ? 2000 : 20_000);
  report({
    what: "writes at rest, the Lease aside",
    value: total(await cluster.writesDuring(rest)),
    atMost: 0,
  });

  const readsOfSecrets = async () => (await cluster.requestCounts(["GET", "LIST"])).secrets;
  const readsBefore = await readsOfSecrets();
  let restarted: Certloom;
  const writes = await cluster.writesDuring(async () => {
    await operator.stop();
    restarted = await startOperator(cluster, [], { leaderElect: true, ready: false });
    await restarted.ready({ timeout: LONGEST_RUN });
    void keepScraping(restarted);
    // An hour after their issuance, 100,000 Certificates take a few percent of a core for their revocation checks.
    await hasComeToRest(restarted, large ? 0.1 : 0.02);
    report({ what: "the operator's CPU for a restart", value: restarted.cpuSeconds(), unit: "s" });
    await rest();
  });
  report({ what: "writes across a restart, the Lease aside", value: total(writes), atMost: 0 });
  for (const [resource, value] of Object.entries(writes)) report({ what: `  ${resource}`, value });
  return { restarted, secretReads: (await readsOfSecrets()) - readsBefore };
}

/** Waits until an operator has used no more than a share of a core for five seconds. */
async function hasComeToRest(operator: Certloom, share: number): Promise<void> {
  for (let before = -1; operator.cpuSeconds() - before > 5 * share; await setTimeout(5000))
    before = operator.cpuSeconds();
}
