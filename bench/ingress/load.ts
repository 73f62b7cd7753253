import { run, startProcess } from "../../test/harness/index.js";

const wrkArguments = (port: number, seconds: number) => [
  "-t1",
  "-c32",
  `-d${seconds}s`,
  "--timeout",
  "30s",
  `https://localhost:${port}/`,
];

function readReport(report: string) {
  const socketErrors = /Socket errors:.*/.exec(report)?.[0].match(/\d+/g) ?? [];
  const badStatuses = /Non-2xx or 3xx responses: (\d+)/.exec(report)?.[1] ?? 0;
  const requests = Number(/(\d+) requests in/.exec(report)?.[1]);
  if (!(requests > 0)) throw new Error(`wrk made no requests:\n${report}`);
  return {
    requests,
    perSecond: Number(/Requests\/sec:\s+([\d.]+)/.exec(report)?.[1]),
    failed: [...socketErrors, badStatuses].reduce((sum: number, count) => sum + Number(count), 0),
  };
}

/** HTTPS requests a second, on 32 connections that are kept alive. */
export async function requestRate(port: number, seconds: number): Promise<number> {
  const { perSecond, failed } = readReport(await run("wrk", wrkArguments(port, seconds)));
  if (failed > 0) throw new Error(`${failed} requests failed while the rate was measured`);
  return perSecond;
}

/** Keeps that load up for as long as `work` takes. */
export async function underLoad(port: number, work: () => Promise<void>) {
  const wrk = startProcess("wrk", wrkArguments(port, 3600));
  await work();
  wrk.signal("SIGINT");
  return readReport((await wrk.ended).stdout);
}
