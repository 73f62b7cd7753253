import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { onCleanup } from "./cleanup.js";
import { eventually, Hopeless, type Patience } from "./eventually.js";

/** The unit of the times in /proc, on every Linux. */
const TICKS_PER_SECOND = 100;

export interface ProcessOptions {
  cwd?: string;
  /** Added to the environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
  /** What to call it in a failure's report. */
  name?: string;
  /** Leaves it out of the output shown when a test fails. */
  quiet?: boolean;
}

/** How a program ended. `status` is null if a signal ended it. */
export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

const reported: Process[] = [];

/** A running program. It ends with the test file at the latest, and with this process whatever happens. */
export class Process {
  readonly name: string;
  /** Resolves when it has ended. */
  readonly ended: Promise<Outcome>;
  stdout = "";
  stderr = "";
  /** Both streams, in order of arrival. */
  output = "";
  lastHeard = 0;
  running = true;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(program: string, args: readonly string[], options: ProcessOptions = {}) {
    this.name = options.name ?? basename(program);
    this.#child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], {
      cwd: options.cwd,
      env: { ...process.env, ...options.env },
      detached: true,
    });
    for (const stream of ["stdout", "stderr"] as const) {
      this.#child[stream].setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
        this.output += text;
        this.lastHeard = Date.now();
      });
    }
    // A program may end without reading its input.
    this.#child.stdin.on("error", () => {}).end(options.input);

    this.ended = new Promise((resolve, reject) => {
      this.#child.once("error", reject);
      this.#child.once("exit", (status) => {
        this.running = false;
        const settle = () => resolve({ status, stdout: this.stdout, stderr: this.stderr });
        // Children that outlive it hold its streams open. Timers run before reads, so allow one more read.
        const timer = setTimeout(() => setImmediate(settle), 2000);
        this.#child.once("close", () => {
          clearTimeout(timer);
          settle();
        });
      });
    });
    if (!options.quiet) reported.push(this);
    onCleanup(() => this.#killGroup());
  }

  get pid(): number {
    return this.#child.pid as number;
  }

  /** Sends a signal to the program alone, not to its children. */
  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  /** Asks it to end, with SIGTERM. */
  stop(): Promise<Outcome> {
    this.signal("SIGTERM");
    return this.ended;
  }

  /** Ends it as a crash would. */
  kill(): Promise<Outcome> {
    this.signal("SIGKILL");
    return this.ended;
  }

  /** Like `eventually`, but fails at once, with the program's last words, if it ends. */
  until<T>(attempt: () => T | Promise<T>, patience?: Patience): Promise<Exclude<T, false>> {
    return eventually(async () => {
      if (this.running) return attempt();
      const { status } = await this.ended;
      throw new Hopeless(`${this.name} ended with status ${status}:\n${this.tail()}`);
    }, patience);
  }

  /** Waits until it has printed something. */
  async waitForOutput(expected: string | RegExp, patience?: Patience): Promise<void> {
    const printed = () =>
      typeof expected === "string" ? this.output.includes(expected) : expected.test(this.output);
    await this.until(() => {
      if (!printed()) throw new Error(`${this.name} has not printed ${expected}:\n${this.tail()}`);
      return true;
    }, patience).catch((error) => {
      if (!printed()) throw error;
    });
  }

  /** Its resident memory now and at its highest, in MiB. */
  memory(): { rss: number; peak: number } {
    const status = readFileSync(`/proc/${this.pid}/status`, "utf8");
    const mebibytes = (field: string) => Number(status.match(`${field}:\\s+(\\d+)`)?.[1]) / 1024;
    return { rss: mebibytes("VmRSS"), peak: mebibytes("VmHWM") };
  }

  /** The CPU time that it has used so far, its own and the kernel's for it, in seconds. */
  cpuSeconds(): number {
    const fields = readFileSync(`/proc/${this.pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  }

  tail(lines = 25): string {
    return this.output.trimEnd().split("\n").slice(-lines).join("\n");
  }

  async #killGroup(): Promise<void> {
    // Once its streams have closed nothing of it is left, and its number may be another's.
    if (!this.running && this.#child.stdout.closed) return;
    try {
      process.kill(-this.pid, "SIGKILL");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
    await this.ended;
  }
}

/** Starts a program that keeps running. */
export function startProcess(program: string, args: readonly string[], options?: ProcessOptions): Process {
  return new Process(program, args, options);
}

/** Runs a program to its end, whatever its status. */
export function tryRun(program: string, args: readonly string[], options?: ProcessOptions): Promise<Outcome> {
  return new Process(program, args, { quiet: true, ...options }).ended;
}

/** Runs a program that must succeed. Resolves to what it printed. */
export async function run(
  program: string,
  args: readonly string[],
  options?: ProcessOptions,
): Promise<string> {
  const { status, stdout, stderr } = await tryRun(program, args, options);
  if (status !== 0)
    throw new Error(`${program} ${args.join(" ")} ended with status ${status}:\n${stderr}${stdout}`);
  return stdout;
}

/** The last words of each program that has spoken since `time`. */
export function recentOutput(time: number): string {
  return reported
    .filter(({ lastHeard }) => lastHeard >= time)
    .map((program) => `--- ${program.name} (${program.running ? "running" : "ended"})\n${program.tail()}`)
    .join("\n");
}
