import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import pLimit from "p-limit";
import { SECOND } from "../../../time/clock.js";
import { formatDuration } from "../../../time/duration.js";
import type { Job, JobResult } from "./jobs.js";

/** A Secret that names an absent token must not make the keys of all others wait for one restart after another. */
const SHORTEST_LIFE = 3 * SECOND;

/** How long a process that was told to end may take to close its sessions. */
const TIME_TO_END = 5 * SECOND;

interface Running {
  readonly child: ChildProcess;
  readonly since: number;
  /** Many modules see a token that has come back only after they are loaded again. */
  isSuspect: boolean;
}

/**
 * A child process that has loaded a PKCS#11 module, and does one job at a time. A module that blocks, hangs
 * or crashes then costs the operator one signature. It is started for the first job, and again after a fault.
 */
export class ModuleProcess {
  readonly #module: string;
  readonly #timeout: number;
  readonly #inTurn = pLimit(1);
  #running: Running | undefined;

  /** A job that takes longer than `timeout` fails. */
  constructor(module: string, timeout: number) {
    this.#module = module;
    this.#timeout = timeout;
  }

  run(job: Job): Promise<JobResult> {
    return this.#inTurn(async () => {
      const { isSuspect, since = 0 } = this.#running ?? {};
      if (isSuspect && performance.now() - since > SHORTEST_LIFE) this.#stop();
      const running = this.#running?.child.connected ? this.#running : this.#start();
      this.#running = running;

      const answer = await this.#ask(running.child, job);
      if ("fault" in answer && answer.fault === "token") running.isSuspect = true;
      return answer;
    });
  }

  /** Ends the process once the jobs so far are done. A later job starts another. */
  release(): Promise<void> {
    return this.#inTurn(() => this.#stop());
  }

  #start(): Running {
    const program = createRequire(import.meta.url).resolve("#pkcs11-process");
    const child = fork(program, [this.#module], {
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    // A job in hand has a listener of its own, and a timer that keeps the operator alive.
    child.on("error", () => {}).unref();
    child.channel?.unref();
    return { child, since: performance.now(), isSuspect: false };
  }

  #stop(): void {
    const child = this.#running?.child;
    this.#running = undefined;
    if (child?.connected) child.disconnect();
    if (child) setTimeout(() => child.kill("SIGKILL"), TIME_TO_END).unref();
  }

  #ask(child: ChildProcess, job: Job): Promise<JobResult> {
    return new Promise((resolve) => {
      const finish = (answer: JobResult): void => {
        clearTimeout(timer);
        child.off("message", finish).off("exit", ended).off("error", failed);
        resolve(answer);
      };
      const giveUp = (message: string): void => {
        child.kill("SIGKILL");
        this.#running = undefined;
        finish({ fault: "token", message });
      };
      const ended = (code: number | null, signal: string | null): void =>
        giveUp(`the module's process ended with ${signal ?? `status ${code}`}`);
      const failed = ({ message }: Error): void => giveUp(`the module's process failed: ${message}`);
      const timer = setTimeout(
        () => giveUp(`no answer within ${formatDuration(this.#timeout)}`),
        this.#timeout,
      );

      child.on("message", finish).on("exit", ended).on("error", failed).send(job);
    });
  }
}
