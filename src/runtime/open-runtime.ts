import type { Kind } from "../api/kind.js";
import type { Store } from "../store/store.js";
import { type Clock, systemClock } from "../time/clock.js";
import { terminationSignal } from "./abort.js";
import { parseListenAddress, serveHealth } from "./health-server.js";
import { createLog, type Logger, type LogLevel } from "./log.js";
import { Runtime } from "./runtime.js";

/** Where and how a library's controllers run. */
export interface RunOptions {
  /** A kubeconfig file. Otherwise `KUBECONFIG`, the Pod's ServiceAccount and `~/.kube/config` are tried. */
  readonly kubeconfig?: string;
  readonly context?: string;
  /** The state folder of a `certloom local`, to work on in place of a cluster. */
  readonly state?: string;
  /** The only namespace to look at. */
  readonly namespace?: string;
  /** Whether replicas on a cluster share a Lease, or which. By default they do, in their own namespace. */
  readonly leaderElection?: boolean | { readonly name?: string; readonly namespace?: string };
  /** `HOST:PORT` for `/metrics`, `/healthz` and `/readyz`. Without it nothing listens. */
  readonly listen?: string;
  readonly logLevel?: LogLevel;
  readonly clock?: Clock;
  /** Stops the controllers. Without it, SIGTERM and SIGINT do. */
  readonly signal?: AbortSignal;
}

/** What a library runs. */
export interface Program {
  /** The name of its Lease. */
  readonly name: string;
  /** The kinds that a folder must hold for it. */
  readonly kinds: readonly Kind[];
  setUp(runtime: Runtime, where: { readonly cluster: boolean }): void | Promise<void>;
}

type OpenStore = Store & { readonly defaultNamespace?: string };

async function openStore(
  { state, kubeconfig, context }: RunOptions,
  kinds: readonly Kind[],
  log: Logger,
): Promise<OpenStore> {
  if (state === undefined) {
    const { openKubernetesStore } = await import("../store/kubernetes/kubernetes-store.js");
    return await openKubernetesStore({ kubeconfig, context, log });
  }
  if (kubeconfig || context) throw new Error("state names a folder: leave out kubeconfig and context");
  const { visitState } = await import("../store/folder/visit-state.js");
  return await visitState({ state, kinds, log });
}

/** Opens the cluster or the state folder that `options` name, for as long as `work` runs. */
export async function withRuntimeStore(
  options: RunOptions,
  kinds: readonly Kind[],
  log: Logger,
  work: (store: OpenStore) => Promise<void>,
): Promise<void> {
  const store = await openStore(options, kinds, log);
  try {
    await work(store);
  } finally {
    await store.close();
  }
}

/** Runs a library's controllers, on a cluster or on a state folder. It resolves once they have stopped. */
export async function runProgram(program: Program, options: RunOptions): Promise<void> {
  const { namespace, leaderElection = true, clock = systemClock } = options;
  const address = options.listen === undefined ? undefined : parseListenAddress(options.listen);
  const cluster = options.state === undefined;
  const log = createLog(options.logLevel);

  await withRuntimeStore(options, program.kinds, log, async (store) => {
    const chosen = typeof leaderElection === "object" ? leaderElection : {};
    const lease = {
      name: chosen.name ?? program.name,
      namespace: chosen.namespace ?? namespace ?? store.defaultNamespace ?? "default",
    };
    const election = cluster && leaderElection ? { lease } : undefined;
    const runtime = new Runtime({ store, log, clock, namespace, election });
    await program.setUp(runtime, { cluster });
    if (address) runtime.task({ everyReplica: true, run: (signal) => serveHealth(runtime, address, signal) });
    await runtime.run(options.signal ?? terminationSignal());
  });
}
