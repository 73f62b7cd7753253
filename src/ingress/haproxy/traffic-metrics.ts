import { Counter, Gauge, type Registry } from "prom-client";
import { SECOND } from "../../time/clock.js";
import { STATUS_CLASSES, type StatRow, type Total } from "./live-traffic.js";
import { type BackendUse, NAME_FIELDS, type TrafficNames, trafficKey } from "./traffic-names.js";

/** The traffic of all backends that routes use. */
export interface TrafficReport {
  readonly totals: readonly Total[];
  readonly backends: readonly {
    readonly names: TrafficNames;
    readonly uses: readonly BackendUse[];
    readonly row: StatRow;
  }[];
}

/** Whether a backend's requests are reported. */
export function countsTraffic({ uses }: TrafficReport["backends"][number]): boolean {
  return uses.some((use) => use.countsTraffic);
}

/** The stages of a request, and HAProxy's column for the mean time of each. */
const STAGES = { queue: "qtime", connect: "ctime", response: "rtime", total: "ttime" };

type Sample = readonly [names: TrafficNames, value: number, extra?: Record<string, string>];

/** If several backends have the same names, the worst value is reported. */
function worst(samples: readonly Sample[], choose: (a: number, b: number) => number): Sample[] {
  const kept = new Map<string, Sample>();
  for (const [names, value, extra = {}] of samples) {
    const key = `${trafficKey(names)} ${Object.values(extra)}`;
    kept.set(key, [names, choose(value, kept.get(key)?.[1] ?? value), extra]);
  }
  return [...kept.values()];
}

interface Definition {
  readonly name: string;
  readonly help: string;
  readonly label?: string;
  samples(report: TrafficReport): readonly Sample[];
}

const definitions: readonly Definition[] = [
  {
    name: "requests_total",
    help: "Requests that were answered, by the class of their status.",
    label: "code",
    samples: ({ totals }) =>
      totals
        .filter(({ isHttp }) => isHttp)
        .flatMap(({ names, counts }) =>
          STATUS_CLASSES.map((code): Sample => [names, counts[`hrsp_${code}`], { code }]),
        ),
  },
  {
    name: "connections_total",
    help: "Connections to TCP services and passthrough hosts.",
    samples: ({ totals }) =>
      totals.filter(({ isHttp }) => !isHttp).map(({ names, counts }) => [names, counts.stot]),
  },
  {
    name: "received_bytes_total",
    help: "Bytes from clients.",
    samples: ({ totals }) => totals.map(({ names, counts }) => [names, counts.bin]),
  },
  {
    name: "sent_bytes_total",
    help: "Bytes to clients.",
    samples: ({ totals }) => totals.map(({ names, counts }) => [names, counts.bout]),
  },
  {
    name: "latency_seconds",
    help: "The mean time of each stage, over about the last 1024 requests that reached an endpoint.",
    label: "stage",
    samples: ({ backends }) =>
      worst(
        backends
          .filter(countsTraffic)
          .filter(({ row }) => Number(row("stot")) > 0)
          .flatMap(({ names, row }) =>
            Object.entries(STAGES).map(
              ([stage, column]): Sample => [names, Number(row(column)) / SECOND, { stage }],
            ),
          ),
        Math.max,
      ),
  },
  {
    name: "healthy_endpoints",
    help: "Endpoints that take a route's traffic. A closed route has none.",
    samples: ({ backends }) =>
      worst(
        backends.flatMap(({ uses, row }) =>
          uses.filter((use) => use.needsEndpoints).map((use): Sample => [use, Number(row("act"))]),
        ),
        Math.min,
      ),
  },
];

/** Registers the metrics of the traffic. They are read from HAProxy at a scrape, so requests pay nothing. */
export function registerTrafficMetrics(
  registry: Registry,
  read: () => Promise<TrafficReport | undefined>,
): void {
  // A scrape collects all metrics at once, and they share one reading.
  let reading: Promise<TrafficReport | undefined> | undefined;
  const shared = (): Promise<TrafficReport | undefined> => {
    reading ??= read().finally(() => {
      reading = undefined;
    });
    return reading;
  };

  for (const { name, help, label, samples } of definitions) {
    const options = {
      name: `certloom_proxy_${name}`,
      help,
      labelNames: [...NAME_FIELDS, ...(label ? [label] : [])],
      registers: [registry],
      async collect(): Promise<void> {
        const report = await shared();
        if (!report) return;
        metric.reset();
        for (const [{ namespace, kind, route, service }, value, extra] of samples(report))
          metric.inc({ namespace, kind, route, service, ...extra }, value);
      },
    };
    const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
  }
}
