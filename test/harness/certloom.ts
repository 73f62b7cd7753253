import { fileURLToPath } from "node:url";
import { podIdentity, type Release } from "./chart.js";
import type { Cluster } from "./cluster.js";
import type { Patience } from "./eventually.js";
import type { Manifest } from "./manifests.js";
import { freePort } from "./network.js";
import { type Outcome, Process, type ProcessOptions } from "./process.js";

/** The built program. */
export const CERTLOOM = fileURLToPath(new URL("../../dist/certloom.js", import.meta.url));

export interface CertloomOptions extends ProcessOptions {
  /** The Node to run it on, if not this one. */
  node?: string;
  nodeFlags?: string[];
}

export interface OperatorOptions extends CertloomOptions {
  /** Whose rights it runs with, if not those of the chart's ServiceAccount. */
  kubeconfig?: string;
  /** The chart's values under `operator`. */
  values?: Manifest;
  /** Off unless asked for, so that a restart need not wait for a Lease. */
  leaderElect?: boolean;
  /** `false` resolves without waiting for `/readyz`. */
  ready?: boolean;
}

/** The path of the current LTS of Node. */
export function nodeLts(): string {
  const path = process.env.CERTLOOM_TEST_NODE_LTS;
  if (!path) throw new Error("The LTS of Node is provided by `npm test` and `npm run bench`.");
  return path;
}

/** A running `certloom`. */
export class Certloom extends Process {
  /** Where `/metrics`, `/healthz` and `/readyz` are, if it was given `--listen`. */
  readonly url: string;

  constructor(
    args: readonly string[],
    { node = process.execPath, nodeFlags = [], ...options }: CertloomOptions = {},
  ) {
    // A test must never reach the cluster of whoever runs it.
    const env = { KUBECONFIG: "/nonexistent/kubeconfig", ...options.env };
    super(node, [...nodeFlags, CERTLOOM, ...args], { name: `certloom ${args[0]}`, ...options, env });
    this.url = `http://${args[args.indexOf("--listen") + 1]}`;
  }

  /** Waits until `/readyz` says so. */
  async ready(patience?: Patience): Promise<this> {
    await this.until(async () => {
      const response = await fetch(`${this.url}/readyz`);
      const reason = await response.text();
      if (!response.ok) throw new Error(`${this.name} is not ready: ${reason}\n${this.tail()}`);
      return true;
    }, patience);
    return this;
  }

  /** The text of `/metrics`. */
  async metrics(): Promise<string> {
    return (await fetch(`${this.url}/metrics`)).text();
  }

  /** The lines of its log that are JSON. */
  logs(): Record<string, unknown>[] {
    return [this.stdout, this.stderr]
      .flatMap((stream) => stream.split("\n").slice(0, -1))
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line));
  }
}

/** Runs `certloom` to its end, whatever its status. */
export function certloom(args: readonly string[], options?: CertloomOptions): Promise<Outcome> {
  return new Certloom(args, { quiet: true, ...options }).ended;
}

/** Starts a `certloom` command that keeps running, with exactly these arguments. */
export function startCertloom(args: readonly string[], options?: CertloomOptions): Certloom {
  return new Certloom(args, options);
}

/** With `--namespace`, it is the chart's single-namespace mode. Signers under the example domains are allowed. */
function operatorRelease(flags: readonly string[], values: Manifest = {}): Release {
  const only = /(?:^| )--namespace[ =](\S+)/.exec(flags.join(" "))?.[1];
  const operator = only ? values : { signerNames: ["example.com/*", "example.test/*"], ...values };
  return {
    component: "operator",
    name: "certloom",
    namespace: only ?? "cert-manager",
    values: { singleNamespace: Boolean(only), operator },
  };
}

/** Starts `certloom run` on a cluster as the chart would, with more `flags`, and waits until it is ready. */
export async function startOperator(
  cluster: Cluster,
  flags: readonly string[] = [],
  { kubeconfig, values, leaderElect = false, ready = true, ...options }: OperatorOptions = {},
): Promise<Certloom> {
  const pod = await podIdentity(cluster, operatorRelease(flags, values), kubeconfig);
  const args = ["run", ...pod.args, "--kubeconfig", pod.kubeconfig, "--listen", `127.0.0.1:${freePort()}`];
  if (!leaderElect) args.push("--leader-elect=false");
  const operator = new Certloom([...args, ...flags], options);
  return ready ? operator.ready() : operator;
}
