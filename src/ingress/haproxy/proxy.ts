import { type Logger, messageOf } from "../../runtime/log.js";
import { backoffDelay } from "../../time/backoff.js";
import { SECOND, sleep, systemClock } from "../../time/clock.js";
import { INNER_PORT } from "../model/listener.js";
import type { Model } from "../model/model.js";
import type { Ports } from "../model/routing.js";
import { Admin } from "./admin.js";
import { checkFile } from "./check.js";
import { Disk } from "./disk.js";
import type { FramingOptions } from "./framing.js";
import { adminSocket } from "./layout.js";
import type { Total } from "./live-traffic.js";
import { LONGEST_LOAD, Master } from "./master.js";
import type { ProxyMetrics } from "./metrics.js";
import { closeSessionsGradually } from "./old-workers.js";
import { ProxyPlan } from "./plan.js";
import type { TrafficReport } from "./traffic-metrics.js";
import { Worker } from "./worker.js";

/** How HAProxy is run. Times are in milliseconds. */
export interface ProcessOptions {
  /** Whether HAProxy runs in a sidecar. */
  readonly external: boolean;
  /** The least time from the end of one reload to the start of the next. */
  readonly reloadInterval: number;
  /** The longest wait before what has failed is tried again. */
  readonly reloadRetry: number;
  /** How long the runtime API may take to answer. */
  readonly commandTimeout: number;
  readonly validateConfig: boolean;
  readonly oldConfigsKept: number;
  readonly trackOldWorkers: boolean;
  /** How long a stop waits for open requests. */
  readonly gracePeriod: number;
}

/** Files are written once changes have paused. Rendering many hosts holds up changes, so it waits longer. */
const WRITE_AFTER_PAUSE = 500;
const PAUSE_PER_SITE = 1;
const WRITE_AT_LATEST = 30 * SECOND;
const UPKEEP_PERIOD = SECOND;
const RESTART_PAUSE = 250;

/**
 * Keeps a HAProxy serving a model. Its caller runs one `step` at a time, so reloads and runtime commands
 * share one queue: a command sent during a reload would go to the old worker and be lost.
 */
export class HAProxy {
  readonly #plan: ProxyPlan;
  readonly #disk: Disk;
  readonly #master: Master;
  readonly #totals = new Map<string, Total>();

  #worker: Worker | undefined;
  #frameId = "";
  /** HAProxy's state may differ from our record of it. Only a reload repairs that. */
  #diverged = false;
  /** At our start, a HAProxy that is already running may be listening on any port. */
  #inherited = false;
  #failures = 0;
  /** When each kind of work is next due, on the monotonic clock. */
  readonly #due = { reload: 0, restart: 0, upkeep: 0, ports: 0, write: Infinity, writeAtLatest: Infinity };
  readonly #options: ProcessOptions & FramingOptions;
  readonly #log: Logger;
  readonly #metrics: ProxyMetrics;

  constructor(
    model: Model,
    options: ProcessOptions & FramingOptions,
    log: Logger,
    metrics: ProxyMetrics,
    wake: () => void,
  ) {
    this.#options = options;
    this.#log = log;
    this.#metrics = metrics;
    const running = {
      holds: (port: number) => this.#worker?.ports.has(port) ?? this.#inherited,
      loaded: (path: string) => this.#worker?.certificates.contentOf(path),
    };
    this.#plan = new ProxyPlan(model, running, options);
    this.#disk = new Disk(options.layout, options.oldConfigsKept);
    this.#master = new Master(options.layout, options.external, log, wake);
  }

  /** The runtime API of the worker that serves, if one does. */
  get admin(): Admin | undefined {
    return this.#worker?.admin.closed === false ? this.#worker.admin : undefined;
  }

  /** The state of the ports. Missing while a part of the model still waits for a reload. */
  get portsOnceCurrent(): Ports | undefined {
    return this.#needsReload() ? undefined : this.#plan.ports;
  }

  /** The traffic so far, if a worker answers. */
  async reportTraffic(): Promise<TrafficReport | undefined> {
    return this.#worker?.reportTraffic().catch(() => undefined);
  }

  /**
   * Does the work that is due, and returns the milliseconds until more is due. It throws if HAProxy cannot
   * start.
   */
  async step(signal: AbortSignal): Promise<number> {
    const due = this.#due;
    if (!this.#worker)
      this.#inherited = this.#options.external || (await this.#master.processes()) !== undefined;
    if (this.#plan.waitsForPort && performance.now() >= due.ports) {
      this.#plan.reconsiderFrame();
      due.ports = performance.now() + this.#options.reloadRetry;
    }

    await this.#plan.update();
    await this.#applyPending();
    if (this.#needsReload() && performance.now() >= this.#reloadDue) await this.#reload(signal);
    if (performance.now() >= Math.min(due.write, due.writeAtLatest)) await this.#writeFiles();
    if (performance.now() >= due.upkeep) await this.#upkeep();

    const reload = this.#needsReload() ? this.#reloadDue : Infinity;
    return Math.min(reload, due.write, due.upkeep) - performance.now();
  }

  /** Writes HAProxy's current state to its files, then drains HAProxy unless it runs in a sidecar. */
  async stop(): Promise<void> {
    try {
      if (this.#worker && this.#due.write < Infinity) this.#disk.write(this.#worker.files());
    } finally {
      this.#worker?.admin.close();
      await this.#master.stop(this.#options.gracePeriod);
    }
  }

  /** A HAProxy that has died does not wait for the interval between reloads. */
  get #reloadDue(): number {
    return this.admin ? this.#due.reload : this.#due.restart;
  }

  #needsReload(): boolean {
    return (
      !this.admin || this.#diverged || this.#plan.frameId !== this.#frameId || this.#plan.pending.size > 0
    );
  }

  /** Applies what needs no reload. The rest stays pending. */
  async #applyPending(): Promise<void> {
    const { pending, sites } = this.#plan;
    const worker = this.#worker;
    const reloadsNow = this.#plan.frameId !== this.#frameId && performance.now() >= this.#due.reload;
    if (!worker || reloadsNow) return;

    const changesBefore = worker.admin.changes;
    for (const key of pending) {
      if (worker.admin.closed || !worker.canTake(key, sites.get(key))) continue;
      try {
        await worker.apply(key, sites.get(key));
      } catch (error) {
        this.#log.info({ site: key, err: error }, "a change takes a reload after all");
        this.#diverged = true;
        await this.#plan.suspect([key]);
      }
      pending.delete(key);
    }
    if (worker.admin.changes === changesBefore) return;

    this.#metrics.updates.inc({ status: "dynamic" });
    this.#due.write = performance.now() + WRITE_AFTER_PAUSE + sites.size * PAUSE_PER_SITE;
    this.#due.writeAtLatest = Math.min(this.#due.writeAtLatest, performance.now() + WRITE_AT_LATEST);
  }

  async #reload(signal: AbortSignal): Promise<void> {
    const { reloadInterval, reloadRetry, external } = this.#options;
    try {
      await this.#load(signal).catch(async (error: unknown) => {
        if (this.#worker) this.#disk.write(this.#worker.files());
        if (signal.aborted || !(await this.#plan.suspect([...this.#plan.sites.keys()]))) throw error;
        await this.#load(signal);
      });
      this.#failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      if (!this.#worker && !external) throw new Error(`HAProxy cannot start: ${messageOf(error)}`);
      this.#log.error({ err: error }, "HAProxy did not take the new configuration; trying again");
      this.#failures++;
      this.#due.write = 0;
      this.#plan.reconsiderFrame();
    }
    const retry = this.#failures > 0 ? backoffDelay({ first: 250, longest: reloadRetry }, this.#failures) : 0;
    this.#due.reload = performance.now() + Math.max(reloadInterval, retry);
    this.#due.restart = performance.now() + Math.max(RESTART_PAUSE, retry);
    this.#metrics.success.set(Number(this.#failures === 0));
  }

  async #load(signal: AbortSignal): Promise<void> {
    const { layout, trackOldWorkers } = this.#options;
    const start = performance.now();
    const configuration = this.#plan.render();
    this.#disk.write(configuration.files);
    const pid = await this.#master.load(signal);
    const admin = await this.#connect(pid, signal);

    const old = this.#worker;
    // Requests that the old worker finishes after this reading are not counted.
    await old?.reportTraffic().catch(() => undefined);
    old?.admin.close();
    const closing = trackOldWorkers && old?.frame.settings.closeSessions;
    if (closing) void closeSessionsGradually(this.#master, old.pid, closing, signal);

    this.#worker = new Worker(pid, admin, layout, configuration, this.#totals);
    this.#frameId = this.#plan.frameId;
    this.#diverged = false;
    this.#plan.pending.clear();
    this.#due.write = this.#due.writeAtLatest = Infinity;
    this.#metrics.updates.inc({ status: "full" });
    const ports = [...configuration.frame.listeners.keys()].filter((port) => port !== INNER_PORT);
    this.#log.info(
      { ports, milliseconds: Math.round(performance.now() - start) },
      old ? "HAProxy reloaded" : "HAProxy started",
    );
  }

  /**
   * For a moment after a reload, the old worker still takes connections. From HAProxy 3.1, the first worker
   * is listed while it is still reading its files.
   */
  async #connect(pid: number, signal: AbortSignal): Promise<Admin> {
    const timed = (command: string, seconds: number): void =>
      this.#metrics.responseTime.observe({ command }, seconds);
    const deadline = performance.now() + LONGEST_LOAD;
    for (let missed = 0; missed < 50 && !signal.aborted && performance.now() < deadline; ) {
      const admin = await Admin.open(
        adminSocket(this.#options.layout),
        timed,
        this.#options.commandTimeout,
      ).catch(() => undefined);
      const info = await admin?.ask(["show", "info"]).catch(() => "");
      if (admin && info?.includes(`\nPid: ${pid}\n`)) return admin;
      admin?.close();
      if ((await this.#master.processes())?.worker !== pid) missed++;
      await sleep(systemClock, 10);
    }
    throw new Error(this.#master.reason ?? "the new worker does not answer on its runtime API");
  }

  async #writeFiles(): Promise<void> {
    this.#due.write = this.#due.writeAtLatest = Infinity;
    if (!this.#worker) return;
    this.#disk.write(this.#worker.files());
    if (!this.#options.validateConfig) return;

    const reason = await checkFile(this.#options.layout.configFile);
    if (reason)
      this.#log.error(`the files that stand for the running HAProxy do not pass its check: ${reason}`);
    this.#metrics.success.set(Number(!reason && this.#failures === 0));
  }

  /** Deletes drained servers, and notices a worker that somebody else has replaced. */
  async #upkeep(): Promise<void> {
    this.#due.upkeep = performance.now() + UPKEEP_PERIOD;
    if (!this.#worker || !this.admin) return;
    const processes = await this.#master.processes();
    if (processes && processes.worker !== this.#worker.pid) this.admin?.close();
    else await this.#worker.backends.tidy().catch(() => undefined);
  }
}
