import { run, startProcess } from "../../test/harness/index.js";

const wrkArguments = (port: number, seconds: number) => [
  "-t1",
  "-c32",
  `-d${seconds}s`,
  "--latency",
  "--timeout",
  "30s",
  `https://localhost:${port}/`,
];

function readReport(report: string) {
  const socketErrors = /Socket errors:.*/.exec(report)?.[0].match(/\d+/g) ?? [];
  const badStatuses = /Non-2xx or 3xx responses: (\d+)/.exec(report)?.[1] ?? 0;
  const requests = Number(/(\d+) requests in/.exec(report)?.[1]);
  if (!(requests > 0)) throw new Error(`wrk made no requests:\n${report}`);
  const [, p99, unit] = /^ +99% +([\d.]+)(us|ms|s)/m.exec(report) ?? [];
  return {
    requests,
    p99: Number(p99) * { us: 0.001, ms: 1, s: 1000 }[unit as "us" | "ms" | "s"],
    perSecond: Number(/Requests\/sec:\s+([\d.]+)/.exec(report)?.[1]),
    failed: [...socketErrors, badStatuses].reduce((sum: number, count) => sum + Number(count), 0),
  };
}

/** HTTPS requests a second and their 99th percentile in milliseconds, on 32 connections that are kept alive. */
export async function measureLoad(port: number, seconds: number) {
  const { perSecond, p99, failed } = readReport(await run("wrk", wrkArguments(port, seconds)));
  if (failed > 0) throw new Error(`${failed} requests failed while the rate was measured`);
  return { perSecond, p99 };
}

/** The first of those alone. */
export async function requestRate(port: number, seconds: number): Promise<number> {
  return (await measureLoad(port, seconds)).perSecond;
}

/** Keeps that load up for as long as `work` takes. */
export async function underLoad(port: number, work: () => Promise<void>) {
  const wrk = startProcess("wrk", wrkArguments(port, 3600));
  await work();
  wrk.signal("SIGINT");
  return readReport((await wrk.ended).stdout);
}
