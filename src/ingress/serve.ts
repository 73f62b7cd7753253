import { unlessAborted } from "../runtime/abort.js";
import type { Runtime } from "../runtime/runtime.js";
import { SECOND, sleep, systemClock } from "../time/clock.js";
import type { Layout } from "./haproxy/layout.js";
import { type ProxyMetrics, proxyMetrics } from "./haproxy/metrics.js";
import { HAProxy, type ProcessOptions } from "./haproxy/proxy.js";
import { registerTrafficMetrics } from "./haproxy/traffic-metrics.js";
import { generateFallbackCertificate } from "./inputs/certificates.js";
import type { Source } from "./inputs/source.js";
import type { Ports, Warn } from "./model/routing.js";
import type { SourceOptions } from "./options.js";
import { globalSource } from "./sources/global.js";
import { ingressSource } from "./sources/ingress.js";
import { tcpServicesSource } from "./sources/tcp-services.js";
import { Translation } from "./sources/translation.js";

/** How Ingresses are served. Times are in milliseconds, and 0 switches a wait or a period off. */
export interface ServeOptions {
  readonly sources: SourceOptions;
  readonly process: ProcessOptions;
  readonly layout: Layout;
  /** Sources beside those for Ingresses. */
  readonly moreSources?: readonly Source[];
  /** Called whenever HAProxy serves all that has been built. */
  readonly updated?: (ports: Ports) => void;
  /** Returns a port on 127.0.0.1 that receives the ACME challenges for every host. It is called once. */
  readonly challengePort?: () => Promise<number | undefined>;
  /** After a change, how long to wait for more changes before updating. */
  readonly waitBeforeUpdate: number;
  /** The least time from one update to the next. */
  readonly updateInterval: number;
  readonly syncPeriod: number;
  readonly processingPeriod: number;
  readonly responseTimeBuckets: readonly number[];
}

/**
 * Makes every replica serve traffic through HAProxy. `notReady` lists why this replica is not serving yet.
 */
export function serveIngresses(runtime: Runtime, options: ServeOptions): { notReady(): string[] } {
  const { log, events } = runtime;
  const metrics = proxyMetrics(runtime.metrics, options.responseTimeBuckets);
  let proxy: HAProxy | undefined;
  registerTrafficMetrics(runtime.metrics, async () => proxy?.reportTraffic());
  let changed = new AbortController();
  const wake = (): void => changed.abort(null);

  const warn: Warn = (object, reason, message) => {
    if (object) events.warning(object, reason, message);
    else log.warn({ reason }, message);
  };

  async function keepServing(translation: Translation, haproxy: HAProxy, signal: AbortSignal): Promise<void> {
    let lastUpdate = -Infinity;
    let started = false;
    while (!signal.aborted) {
      changed = new AbortController();
      translation.update();
      // A first configuration that lacks half its certificates is worse than none.
      started ||= translation.complete;
      const pause = started ? await step(haproxy, signal) : SECOND;
      await unlessAborted(signal, sleep(systemClock, pause, changed.signal));
      if (!changed.signal.aborted) {
        wake();
        continue;
      }

      const wait = Math.max(
        options.waitBeforeUpdate,
        lastUpdate + options.updateInterval - performance.now(),
      );
      if (started && wait > 0) await sleep(systemClock, wait, signal);
      lastUpdate = performance.now();
    }
  }

  /** Once HAProxy serves, no failure of ours, such as a full disk, is a reason to stop it. */
  async function step(haproxy: HAProxy, signal: AbortSignal): Promise<number> {
    try {
      const pause = await haproxy.step(signal);
      proxy = haproxy;
      const ports = haproxy.portsOnceCurrent;
      if (ports) options.updated?.(ports);
      return pause;
    } catch (error) {
      if (!proxy) throw error;
      log.error({ err: error }, "cannot update HAProxy; trying again");
      return SECOND;
    }
  }

  async function run(signal: AbortSignal): Promise<void> {
    const generatedCertificate = await generateFallbackCertificate(runtime.clock.now());
    const sources = [globalSource(generatedCertificate), ingressSource(options.sources), tcpServicesSource];
    const translation = new Translation(
      runtime,
      options.sources,
      [...sources, ...(options.moreSources ?? [])],
      warn,
      wake,
    );
    const framing = {
      layout: options.layout,
      generatedCertificate,
      challengePort: await options.challengePort?.(),
      warn,
    };
    const haproxy = new HAProxy(translation.model, { ...options.process, ...framing }, log, metrics, wake);

    const stopTimers = [
      every(options.syncPeriod, () => translation.resync()),
      every(options.processingPeriod, () => void countProcessing(haproxy, options.processingPeriod, metrics)),
    ];
    try {
      await unlessAborted(signal, translation.start());
      await keepServing(translation, haproxy, signal);
    } finally {
      for (const stop of stopTimers) stop();
      translation.stop();
      await haproxy.stop();
    }
  }

  runtime.task({ everyReplica: true, run });
  return { notReady: () => (proxy?.admin ? [] : ["HAProxy is not serving"]) };
}

function every(period: number, action: () => void): () => void {
  const timer = period > 0 ? setInterval(action, Math.min(period, 2 ** 31 - 1)) : undefined;
  return () => clearInterval(timer);
}

async function countProcessing({ admin }: HAProxy, period: number, metrics: ProxyMetrics): Promise<void> {
  const info = await admin?.ask(["show", "info"]).catch(() => "");
  const [, idle] = /^Idle_pct: (\d+)/m.exec(info ?? "") ?? [];
  if (idle) metrics.processing.inc((Math.max(0, 100 - Number(idle)) / 100) * (period / SECOND));
}
