import { eventually, startOperator } from "../harness/index.js";
import { isLong } from "./chance.js";

/** The long run has the default. */
export const LEASE_SECONDS = isLong ? 15 : 6;

/** Replicas of the operator. */
export class Replicas {
  running = [];

  constructor(
    readonly cluster,
    readonly flags: string[],
    readonly kubeconfig?: string,
  ) {}

  async add() {
    const options = { kubeconfig: this.kubeconfig, leaderElect: true };
    const replica = await startOperator(this.cluster, this.flags, options);
    this.running.push(replica);
    return replica;
  }

  async remove(replica, how: "kill" | "stop"): Promise<void> {
    this.running = this.running.filter((each) => each !== replica);
    await replica[how]();
  }

  /** Stops every replica but this one. */
  async keepOnly(replica): Promise<void> {
    for (const other of this.running.filter((each) => each !== replica)) await this.remove(other, "stop");
  }

  /** Waits for a replica other than `except` to lead. */
  leader(except?) {
    return eventually(
      async () => {
        for (const replica of this.running.filter((each) => each !== except)) {
          if (/^certloom_leader 1$/m.test(await replica.metrics())) return replica;
        }
        return false;
      },
      { timeout: 180_000, interval: 500 },
    );
  }
}
