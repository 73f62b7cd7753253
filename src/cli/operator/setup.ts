import { type Command, Option, type OptionValues } from "commander";
import { collectDefaultMetrics } from "prom-client";
import { JointApprovals } from "../../issuer-sdk/joint-approvals.js";
import { type ListenAddress, parseListenAddress, serveHealth } from "../../runtime/health-server.js";
import { tuneHeap } from "../../runtime/heap.js";
import { LOG_LEVELS, type LogLevel } from "../../runtime/log.js";
import { sampledGauge } from "../../runtime/metrics.js";
import { Runtime, type RuntimeOptions } from "../../runtime/runtime.js";
import { flagValue, UsageError } from "../exit.js";
import { addNamespaceFlags, type NamespaceFlags } from "../flags/namespace-flags.js";
import { listFlag } from "../flags/value-flags.js";
import type { Mode, Setting } from "./feature.js";
import { type AuthorityFlags, createAuthority } from "./features/authority.js";
import { features } from "./features.js";

/** The flags that `run` and `local` share. Those of the features come beside them. */
export interface OperatorFlags extends OptionValues, NamespaceFlags, AuthorityFlags {
  readonly namespace?: string;
  readonly controllers: string[];
  readonly listen?: ListenAddress;
  readonly metricsListenAddress?: ListenAddress;
  readonly logLevel?: LogLevel;
}

/** Adds the shared flags, and those of every feature. */
export function addOperatorFlags(command: Command, mode: Mode): Command {
  const address = flagValue(parseListenAddress);
  addNamespaceFlags(command)
    .option("--namespace <name>", "look at this namespace only, and serve no ClusterIssuer")
    .addOption(
      listFlag("controllers", "the controllers to run: * for all, and a leading - to leave one out", "*"),
    )
    .option("--listen <host:port>", "serve /metrics, /healthz and /readyz", address)
    .addOption(
      new Option("--metrics-listen-address <host:port>", "cert-manager's name for --listen")
        .argParser(address)
        .conflicts("listen"),
    )
    .addOption(
      new Option("--log-level <level>", "how much to log (default: info)")
        .choices(LOG_LEVELS)
        .argParser(flagValue(parseLogLevel)),
    );

  for (const flag of features.flatMap((feature) => feature.flags?.(mode) ?? [])) command.addOption(flag);
  return command;
}

/** Above this backlog, let the heap grow so that the burst is handled faster. */
const BURST_SIZE = 100;

/** A runtime with every feature set up on it, ready to run. */
export async function setUpOperator(
  options: Pick<RuntimeOptions, "store" | "log" | "election" | "predecessor">,
  flags: OperatorFlags,
  place: Omit<Setting, "approvals" | "authority" | "clusterResourceNamespace" | "trustNamespace">,
): Promise<Runtime> {
  const { namespace, clusterResourceNamespace, trustNamespace, controllers } = flags;
  const runtime = new Runtime({
    ...options,
    namespace: namespace || undefined,
    enabled: (name) => isEnabled(name, controllers),
  });
  const setting = {
    ...place,
    approvals: new JointApprovals(runtime),
    clusterResourceNamespace,
    trustNamespace,
    authority: createAuthority(runtime, flags),
  };
  for (const feature of features) await feature.setUp(runtime, flags, setting);

  const known = runtime.controllerNames;
  const unknown = controllers.find((entry) => entry !== "*" && !known.includes(entry.replace(/^-/, "")));
  if (unknown)
    throw new UsageError(
      `--controllers names "${unknown}", which is none of: ${known.toSorted().join(", ")}`,
    );

  const isBurst = (): boolean => runtime.backlog > BURST_SIZE;
  runtime.task({ everyReplica: true, run: (signal) => tuneHeap(isBurst, signal) });

  const address = flags.listen ?? flags.metricsListenAddress;
  if (address) {
    addProcessMetrics(runtime);
    runtime.task({ everyReplica: true, run: (signal) => serveHealth(runtime, address, signal) });
  }
  return runtime;
}

/** trust-manager's levels are numbers, from 1 to 5. */
function parseLogLevel(text: string): LogLevel {
  if (/^\d+$/.test(text)) return Number(text) >= 4 ? "debug" : "info";
  const level = LOG_LEVELS.find((name) => name === text);
  if (!level) throw new Error(`Allowed choices are ${LOG_LEVELS.join(", ")}.`);
  return level;
}

/** A list that has only exclusions starts from all controllers. */
function isEnabled(name: string, list: readonly string[]): boolean {
  const startsFromAll = list.includes("*") || list.every((entry) => entry.startsWith("-"));
  return !list.includes(`-${name}`) && (startsFromAll || list.includes(name));
}

function addProcessMetrics(runtime: Runtime): void {
  const gauge = (name: string, help: string, value: () => number): void =>
    sampledGauge(runtime.metrics, name, help, () => [{ labels: {}, value: value() }]);

  collectDefaultMetrics({ register: runtime.metrics, eventLoopMonitoringPrecision: 100 });
  gauge("certloom_leader", "1 on the replica that holds the Lease.", () => Number(runtime.leading));
  for (const name of ["certmanager_clock_time_seconds", "certmanager_clock_time_seconds_gauge"]) {
    gauge(name, "The time by this process's clock, in Unix time.", () =>
      Math.floor(runtime.clock.now().getTime() / 1000),
    );
  }
}
