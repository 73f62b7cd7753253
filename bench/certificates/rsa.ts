import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { type Cluster, run, startCluster } from "../../test/harness/index.js";
import { type Bench, median } from "../frame/benchmark.js";
import { measureFloor } from "./floor.js";
import { inRounds, type Round, reportShare } from "./rounds.js";
import { createCertificates, issue, namespaceWithIssuers } from "./workload.js";

const KEYS_SCRIPT = fileURLToPath(new URL("rsa-keys.js", import.meta.url));

const countFor = (small: boolean): number => (small ? 10 : 200);

/** Certificates with the default key, while the API server and etcd run on the same cores. */
export async function rsaOnSharedCores(
  { small, report }: Bench,
  node: string,
  atLeast?: number,
): Promise<void> {
  const count = countFor(small);
  const rounds = await inRounds(small, async () => {
    const cluster = await startCluster({ realistic: true });
    return {
      ...(await againstBareKeys(cluster, node, count)),
      floor: (await measureFloor(cluster, count)).rate,
    };
  });

  reportShare(report, rounds, await namesFor(node, count));
  // Making a key and then the floor's writes, one after the other on the same cores.
  const shares = rounds.map(({ rate, floor, baseline }) => rate * (1 / baseline + 1 / floor));
  report({
    what: "  as a share of bare keys followed by the floor's writes",
    value: median(shares),
    atLeast,
  });
}

/** The same as on a real cluster, where the control plane has other cores: it gets half of them here. */
export async function rsaOnOwnCores({ small, report }: Bench, node: string): Promise<void> {
  const count = countFor(small);
  const cores = await allowedCores();
  if (cores.length < 2) throw new Error("This benchmark needs two cores.");
  const half = cores.length >> 1;

  try {
    const rounds = await inRounds(small, async () => {
      await startProgramsOn(cores.slice(0, half));
      const cluster = await startCluster({ realistic: true });
      await startProgramsOn(cores.slice(half));
      return await againstBareKeys(cluster, node, count);
    });
    reportShare(report, rounds, await namesFor(node, count));
  } finally {
    await startProgramsOn(cores);
  }
}

async function againstBareKeys(cluster: Cluster, node: string, count: number): Promise<Round> {
  const namespace = await namespaceWithIssuers(cluster);
  await createCertificates(cluster, namespace, count);

  const env = { UV_THREADPOOL_SIZE: String(availableParallelism()) };
  const bareRate = async () => Number(await run(node, [KEYS_SCRIPT, String(count)], { env }));

  const before = await bareRate();
  const { operator, seconds } = await issue(cluster, namespace, count, { node });
  await operator.stop();
  return { rate: count / seconds, baseline: (before + (await bareRate())) / 2 };
}

async function namesFor(node: string, count: number) {
  const version = (await run(node, ["--version"])).trim();
  return {
    baseline: `bare RSA-2048 keys on the same cores, Node ${version}`,
    rate: `${count} Certificates with the default key`,
  };
}

async function allowedCores(): Promise<number[]> {
  const mask = (await run("taskset", ["--pid", String(process.pid)])).trim().split(" ").at(-1);
  const bits = [...BigInt(`0x${mask}`).toString(2)].reverse();
  return bits.flatMap((bit, core) => (bit === "1" ? [core] : []));
}

/** A program inherits its cores from the thread that starts it. */
async function startProgramsOn(cores: number[]): Promise<void> {
  await run("taskset", ["--pid", "--cpu-list", cores.join(), String(process.pid)]);
}
