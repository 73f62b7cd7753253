import { setImmediate as nextTurn } from "node:timers/promises";
import { Counter, Gauge, type Registry } from "prom-client";

/** How often each controller reconciled, and how often that failed. */
export interface SyncMetrics {
  readonly calls: Counter<"controller">;
  readonly errors: Counter<"controller">;
}

/** Registers the counts of reconciles, under cert-manager's names. */
export function syncMetrics(registry: Registry): SyncMetrics {
  const counter = (name: string, help: string): Counter<"controller"> =>
    new Counter({ name, help, labelNames: ["controller"], registers: [registry] });

  return {
    calls: counter("certmanager_controller_sync_call_count", "Reconciles made by a controller."),
    errors: counter("certmanager_controller_sync_error_count", "Reconciles that ended in an error."),
  };
}

/** One series of a gauge. */
export interface Sample {
  readonly labels: Record<string, string>;
  readonly value: number;
}

/** The series of a gauge. `undefined` stands for an object that has none: looking at it took time all the same. */
export type Samples = Iterable<Sample | undefined>;

/** Gives the series of a gauge. With many objects it should be a generator, which is then run in slices. */
export type Sampler = () => Samples | Promise<Samples>;

class SampledGauge extends Gauge {
  readonly sample: Sampler;

  constructor(registry: Registry, name: string, help: string, sample: Sampler) {
    super({ name, help, registers: [registry] });
    this.sample = sample;
  }

  override async get(): ReturnType<Gauge["get"]> {
    const values = [...(await this.sample())].filter((sample) => sample !== undefined);
    return { ...(await super.get()), values };
  }
}

/**
 * Registers a gauge that is worked out at each scrape. It holds nothing between scrapes,
 * and the series of a deleted object cannot linger.
 */
export function sampledGauge(registry: Registry, name: string, help: string, sample: Sampler): void {
  new SampledGauge(registry, name, help, sample);
}

/** The samples of each object in turn. They are worked out only as they are taken. */
export function* samplesOf<T>(
  objects: Iterable<T>,
  sample: (object: T) => Sample | readonly Sample[] | undefined,
): Samples {
  for (const object of objects) {
    const found = sample(object);
    if (!found || "value" in found) yield found;
    else if (found.length === 0) yield undefined;
    else yield* found;
  }
}

/** One series for each status that a condition can have, of which one is 1. */
export function conditionSamples(labels: Sample["labels"], status: string): Sample[] {
  return ["True", "False", "Unknown"].map((condition) => ({
    labels: { ...labels, condition },
    value: Number(condition === status),
  }));
}

const SERIES_PER_SLICE = 500;

/** The text of `/metrics`, in slices. Other work runs between them, so a large scrape cannot cost the Lease. */
export async function* metricsText(registry: Registry): AsyncIterable<string> {
  for (const metric of registry.getMetricsAsArray()) {
    const { name, help } = metric;
    if (!(metric instanceof SampledGauge)) {
      yield `${await registry.getSingleMetricAsString(name)}\n\n`;
      continue;
    }

    let slice = `# HELP ${name} ${help}\n# TYPE ${name} gauge\n`;
    let count = 0;
    for (const sample of await metric.sample()) {
      if (sample) slice += seriesLine(name, sample);
      if (++count % SERIES_PER_SLICE > 0) continue;
      if (slice) yield slice;
      slice = "";
      await nextTurn();
    }
    yield `${slice}\n`;
  }
}

/** A large scrape has a million of these, so it makes no array and no closure. */
function seriesLine(name: string, { labels, value }: Sample): string {
  let pairs = "";
  for (const label in labels) pairs += `${pairs ? "," : ""}${label}="${escaped(String(labels[label]))}"`;
  return pairs ? `${name}{${pairs}} ${value}\n` : `${name} ${value}\n`;
}

const SPECIAL = /["\\\n]/;

function escaped(text: string): string {
  if (!SPECIAL.test(text)) return text;
  return text.replaceAll("\\", "\\\\").replaceAll('"', '\\"').replaceAll("\n", "\\n");
}
