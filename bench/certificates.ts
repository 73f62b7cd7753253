import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import {
  type Certloom,
  type Cluster,
  cleanUp,
  nodeLts,
  startCluster,
  startOperator,
} from "../test/harness/index.js";
import { floorRate } from "./certificates/floor.js";
import { inRounds, reportShare } from "./certificates/rounds.js";
import { rsaOnOwnCores, rsaOnSharedCores } from "./certificates/rsa.js";
import {
  createCertificates,
  issue,
  namespaceWithIssuers,
  P256,
  total,
  writesHaveStopped,
} from "./certificates/workload.js";
import type { Bench, Scenarios } from "./frame/benchmark.js";

export const scenarios: Scenarios = {
  issuance,
  rsa: (bench) => rsaOnSharedCores(bench, process.execPath),
  "rsa-lts": (bench) => rsaOnSharedCores(bench, nodeLts()),
  "rsa-lts-apart": (bench) => rsaOnOwnCores(bench, nodeLts()),
  scale,
  "created-secrets": (bench) => unrelatedSecrets(bench, "create", 1_000_000),
  // kubectl copies the Secret into an annotation, which holds at most 256 KiB, so it can apply none larger.
  "applied-secrets": (bench) => unrelatedSecrets(bench, "apply", 190_000),
};

async function issuance({ small, report }: Bench): Promise<void> {
  const count = small ? 100 : 1000;
  const rounds = await inRounds(small, async (isFirst) => {
    const cluster = await startCluster({ realistic: true });
    const floorBefore = await floorRate(cluster, count);

    const namespace = await namespaceWithIssuers(cluster);
    await createCertificates(cluster, namespace, count, P256);
    let issued;
    const writes = await cluster.writesDuring(async () => {
      issued = await issue(cluster, namespace, count);
      await writesHaveStopped(cluster);
    });

    let { operator } = issued;
    if (isFirst) {
      report({ what: "API writes an issuance, Events included", value: total(writes) / count, atMost: 6 });
      for (const [resource, number] of Object.entries(writes))
        report({ what: `  ${resource}`, value: number / count });
      operator = await restAndRestart({ small, report }, cluster, operator);
    }
    await operator.stop();
    return { rate: count / issued.seconds, baseline: (floorBefore + (await floorRate(cluster, count))) / 2 };
  });

  reportShare(report, rounds, {
    baseline: "floor: a bare client, four writes a certificate",
    rate: `${count} P-256 Certificates from 10 CA issuers`,
    atLeast: 0.5,
  });
}

async function scale({ small, report }: Bench): Promise<void> {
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
  const many = await onNewCluster(small ? 300 : 10_000);
  report({ what: "  the one over the other", value: many.each / few.each, atMost: 1.3 });

  await writesHaveStopped(many.cluster);
  report({ what: "peak RSS while issuing", value: many.operator.memory().peak, unit: "MiB", atMost: 200 });
  const restarted = await restAndRestart({ small, report }, many.cluster, many.operator);
  report({ what: "peak RSS after a restart", value: restarted.memory().peak, unit: "MiB", atMost: 200 });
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

/** Counts the writes of an operator with nothing to do, and of the one that follows it. */
async function restAndRestart(
  { small, report }: Bench,
  cluster: Cluster,
  operator: Certloom,
): Promise<Certloom> {
  const rest = () => setTimeout(small ? 2000 : 20_000);
  report({
    what: "writes at rest, the Lease aside",
    value: total(await cluster.writesDuring(rest)),
    atMost: 0,
  });

  let restarted;
  const writes = await cluster.writesDuring(async () => {
    await operator.stop();
    restarted = await startOperator(cluster, [], { leaderElect: true });
    await rest();
  });
  report({ what: "writes across a restart, the Lease aside", value: total(writes), atMost: 0 });
  return restarted;
}
