import { type ChildProcess, spawn } from "node:child_process";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Logger } from "../../runtime/log.js";
import { MINUTE, SECOND, sleep, systemClock } from "../../time/clock.js";
import { reasonIn } from "./check.js";
import type { Layout } from "./layout.js";

const POLL = 10;
const STOP_POLL = 50;
const LONGEST_SILENCE = 3 * SECOND;
export const LONGEST_LOAD = 5 * MINUTE;

/** What the master says of itself. */
export interface Processes {
  readonly master: number;
  readonly reloads: number;
  readonly lastFailed: boolean;
  /** The newest worker. */
  readonly worker: number | undefined;
}

/** Sends a signal, and says whether the process was there. */
function signalled(pid: number | undefined, signal: NodeJS.Signals | 0): boolean {
  try {
    return pid !== undefined && process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** HAProxy's master process: our child, or one in a sidecar. */
export class Master {
  #child: ChildProcess | undefined;
  /** The process ID of the master that last answered. */
  #pid: number | undefined;
  #alerts: string[] = [];
  readonly #layout: Layout;
  readonly #external: boolean;
  readonly #log: Logger;
  readonly #exited: () => void;

  constructor(
    layout: Layout,
    /** Whether HAProxy runs in a sidecar, so that we neither start nor stop it. */
    external: boolean,
    log: Logger,
    exited: () => void,
  ) {
    this.#layout = layout;
    this.#external = external;
    this.#log = log;
    this.#exited = exited;
  }

  /** Sends a command to the master. Returns nothing if there is no master, or it is restarting. */
  ask(command: string, timeout = LONGEST_LOAD): Promise<string> {
    const socket = connect(this.#layout.masterSocket);
    socket.setTimeout(timeout, () => socket.destroy()).end(`${command}\n`);
    return text(socket).catch(() => "");
  }

  async processes(timeout?: number): Promise<Processes | undefined> {
    const answer = await this.ask("show proc", timeout);
    const [, master, reloads, failed] = /^(\d+) +master +(\d+) \[failed: ?(\d+)\]/m.exec(answer) ?? [];
    const [, worker] = /^# workers\n(\d+) /m.exec(answer) ?? [];
    if (!master) return undefined;
    this.#pid = Number(master);
    return {
      master: Number(master),
      reloads: Number(reloads),
      lastFailed: failed !== "0",
      worker: Number(worker) || undefined,
    };
  }

  /** Makes a new worker read the files, and starts HAProxy if needed. Returns the worker's process ID. */
  async load(signal: AbortSignal): Promise<number> {
    this.#alerts = [];
    const before = await this.processes();
    if (before) await this.ask("reload");
    else if (this.#external) throw new Error(`no HAProxy answers at ${this.#layout.masterSocket}`);
    else if (!this.#child) this.#start();

    // The master answers a reload with nothing, whether it works or not.
    const isOurChild = this.#child !== undefined;
    const deadline = performance.now() + LONGEST_LOAD;
    while (!signal.aborted && performance.now() < deadline && (this.#child || !isOurChild)) {
      const now = await this.processes();
      const isDone = now && (now.master !== before?.master || now.reloads !== before.reloads);
      if (isDone && now.lastFailed) break;
      if (isDone && now.worker) return now.worker;
      await sleep(systemClock, POLL);
    }
    throw new Error(reasonIn(this.#alerts.join("\n")));
  }

  /** What HAProxy has complained of since the last load began, if anything. */
  get reason(): string | undefined {
    return this.#alerts.length > 0 ? reasonIn(this.#alerts.join("\n")) : undefined;
  }

  /** Stops HAProxy, after giving its open requests at most `grace` milliseconds to finish. */
  async stop(grace: number): Promise<void> {
    if (this.#external) return;
    const deadline = performance.now() + grace;
    // Send SIGUSR1 only once. A second one kills a worker that is already exiting, and the master then kills
    // the older workers too, with their requests. The master can miss a signal while it re-executes itself,
    // so wait until it answers before sending it.
    let signalledAtReload: number | undefined;
    while (this.#child || (await this.#adoptedRuns())) {
      const timeLeft = Math.ceil(deadline - performance.now());
      if (timeLeft > 0) {
        const processes = await this.processes(timeLeft);
        if (processes && processes.reloads !== signalledAtReload) {
          if (!this.#signal("SIGUSR1")) return;
          signalledAtReload = processes.reloads;
        }
      } else if (!this.#signal("SIGTERM")) {
        return;
      }
      await sleep(systemClock, STOP_POLL);
    }
  }

  /** Signals the master, and says whether it was there. */
  #signal(signal: NodeJS.Signals): boolean {
    return this.#child ? this.#child.kill(signal) : signalled(this.#pid, signal);
  }

  /**
   * Whether a master left by an earlier run is still alive. It does not answer while it re-executes itself.
   */
  async #adoptedRuns(): Promise<boolean> {
    const deadline = performance.now() + LONGEST_SILENCE;
    while (!(await this.processes())) {
      if (!signalled(this.#pid, 0) || performance.now() > deadline) return false;
      await sleep(systemClock, POLL);
    }
    return true;
  }

  #start(): void {
    const { masterSocket, configFile } = this.#layout;
    const child = spawn("haproxy", ["-W", "-S", `${masterSocket},mode,600`, "-f", configFile], {
      stdio: ["ignore", "inherit", "pipe"],
    });
    this.#child = child;
    createInterface({ input: child.stderr }).on("line", (line) => {
      const isAlert = line.startsWith("[ALERT]");
      if (isAlert && this.#alerts.length < 10) this.#alerts.push(line);
      this.#log[isAlert ? "warn" : "debug"]({ from: "haproxy" }, line);
    });
    child.on("error", (error) => this.#alerts.push(error.message));
    child.on("close", () => {
      this.#child = undefined;
      this.#pid = undefined;
      this.#exited();
    });
  }
}
