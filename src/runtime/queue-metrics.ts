import type { Registry } from "prom-client";
import { type Sample, sampledGauge } from "./metrics.js";

/** What the metrics know of one controller's queue. */
export interface QueueState {
  readonly spec: { readonly name: string };
  readonly backlog: number;
  readonly oldestAge: number;
}

/** Registers the depth and the age of each controller's queue. Controllers that share a name count as one. */
export function queueMetrics(registry: Registry, controllers: readonly QueueState[]): void {
  const byName = (value: (namesakes: QueueState[]) => number): Sample[] =>
    [...new Set(controllers.map(({ spec }) => spec.name))].map((controller) => ({
      labels: { controller },
      value: value(controllers.filter(({ spec }) => spec.name === controller)),
    }));

  sampledGauge(
    registry,
    "certloom_workqueue_depth",
    "Objects that wait for a controller or are being reconciled.",
    () => byName((namesakes) => namesakes.reduce((sum, { backlog }) => sum + backlog, 0)),
  );
  sampledGauge(
    registry,
    "certloom_workqueue_oldest_item_age_seconds",
    "How long the oldest object has waited for a controller or been reconciled.",
    () => byName((namesakes) => Math.max(...namesakes.map(({ oldestAge }) => oldestAge)) / 1000),
  );
}
