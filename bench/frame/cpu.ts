import type { Cluster } from "../../test/harness/index.js";
import { type Bench, median } from "./benchmark.js";

/** Milliseconds of CPU for one unit of work, by who spent them. */
export type CpuCost = Record<string, number>;

interface Program {
  cpuSeconds(): number;
}

const benchmark: Program = {
  cpuSeconds: () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6,
};

/** Starts counting CPU time. The function that it returns gives the cost of each of `count` units since then. */
export function countCpu(cluster: Cluster, operator?: Program): (count: number) => CpuCost {
  const programs = Object.entries({
    "API server": cluster.apiServer,
    etcd: cluster.etcd,
    ...(operator && { operator }),
    "benchmark's own client": benchmark,
  }).map(([name, program]) => ({ name, program, before: program.cpuSeconds() }));

  return (count) =>
    Object.fromEntries(
      programs.map(({ name, program, before }) => [name, ((program.cpuSeconds() - before) * 1000) / count]),
    );
}

/** Reports where the CPU went, as medians of several rounds. On shared cores, the sums decide the share. */
export function reportCpu(report: Bench["report"], whose: string, rounds: CpuCost[]): void {
  for (const name of Object.keys(rounds[0]))
    report({
      what: `CPU for each, ${whose}: ${name}`,
      value: median(rounds.map((cost) => cost[name])),
      unit: "ms",
    });
}
