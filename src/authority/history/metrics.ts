import { Counter, Gauge, type Registry } from "prom-client";

/** How the history is doing. */
export interface HistoryMetrics {
  readonly failing: Gauge;
  readonly stored: Counter;
  readonly unstored: Counter;
  readonly evicted: Counter;
  readonly size: Gauge;
}

/** Registers the metrics of the history. */
export function historyMetrics(registry: Registry): HistoryMetrics {
  const named = (name: string, help: string) => ({
    name: `certloom_history_${name}`,
    help,
    registers: [registry],
  });
  return {
    failing: new Gauge(named("failing", "1 while the history cannot be stored.")),
    stored: new Counter(named("stored_entries_total", "Entries that were stored.")),
    unstored: new Counter(named("unstored_entries_total", "Entries that the store refused.")),
    evicted: new Counter(named("evicted_entries_total", "Entries dropped early, to keep within the size.")),
    size: new Gauge(named("size_bytes", "The size of the history when it was last measured.")),
  };
}
