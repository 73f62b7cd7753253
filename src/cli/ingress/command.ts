import { isIP } from "node:net";
import { resolve } from "node:path";
import { Command, Option } from "commander";
import { collectDefaultMetrics } from "prom-client";
import manifest from "../../../package.json" with { type: "json" };
import type { ObjectRef } from "../../api/object.js";
import { writeFirstConfiguration } from "../../ingress/haproxy/disk.js";
import type { PortRange } from "../../ingress/options.js";
import { sharedAbortController, terminationSignal, unlessAborted } from "../../runtime/abort.js";
import { type ListenAddress, parseListenAddress, serveUntil } from "../../runtime/health-server.js";
import { createLog, LOG_LEVELS, type Logger, type LogLevel, messageOf } from "../../runtime/log.js";
import { Runtime } from "../../runtime/runtime.js";
import { openKubernetesStore } from "../../store/kubernetes/kubernetes-store.js";
import { SECOND, sleep, systemClock } from "../../time/clock.js";
import { parseDuration } from "../../time/duration.js";
import { flagValue, UsageError } from "../exit.js";
import { booleanFlag } from "../flags/boolean-flag.js";
import { listFlag } from "../flags/value-flags.js";
import { type AcmeServerFlags, acmeServerFlags, setUpAcmeServer } from "./acme.js";
import { numberFlag, objectFlag, type ServingFlags, servingFlags, timeFlag } from "./flags.js";
import { ingressHealthServer } from "./health.js";
import { type NginxClusterFlags, nginxClusterFlags, portKeys } from "./nginx-flags.js";
import { checkedLayout, setUpServing } from "./setup.js";

interface IngressFlags extends ServingFlags, AcmeServerFlags, NginxClusterFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly apiserverHost?: URL;
  readonly watchNamespace?: string;
  readonly forceNamespaceIsolation: boolean;
  readonly masterSocket?: string;
  readonly init?: boolean;
  readonly sortBackends: boolean;
  readonly waitBeforeShutdown: number;
  readonly shutdownTimeout: number;
  readonly updateStatus: boolean;
  readonly updateStatusOnShutdown: boolean;
  readonly publishService?: ObjectRef;
  readonly publishAddress: string[];
  readonly reportNodeInternalIpAddress: boolean;
  readonly gatewayServices: boolean;
  readonly gatewayPortRange: PortRange;
  readonly electionId: string;
  readonly healthzAddr: ListenAddress;
  readonly healthzPort?: number;
  readonly healthCheckPath: string;
  readonly readyCheckPath: string;
  readonly stopHandler: boolean;
  readonly logLevel?: LogLevel;
  readonly v?: number;
}

const DEFAULT_ELECTION_ID = "class-%s.haproxy-ingress.github.io";

/** Below the ports that Linux gives to outgoing connections, and below those of NodePort Services. */
const GATEWAY_PORTS = "20000-29999";

function parsePortRange(text: string): PortRange {
  const [, first = 0, last = 0] = (/^(\d+)-(\d+)$/.exec(text) ?? []).map(Number);
  if (first < 1 || last < first || last > 65535)
    throw new Error(`Write it as FIRST-LAST, such as ${GATEWAY_PORTS}.`);
  return { first, last };
}

/** haproxy-ingress's flags that are accepted and have no effect. docs/reference/ingress-flags.md says why. */
function needlessFlags(): Option[] {
  const switches = [
    "master-worker",
    "profiling",
    "disable-api-warnings",
    "ignore-ingress-without-class",
    "disable-node-list",
  ];
  const logSwitches = ["log-zap", "log-dev", "log-caller", "log-enable-stacktrace"];
  const klogSwitches = [
    "logtostderr",
    "alsologtostderr",
    "add_dir_header",
    "one_output",
    "skip_headers",
    "skip_log_headers",
  ];
  const klogValues = [
    "stderrthreshold",
    "vmodule",
    "log_backtrace_at",
    "log_dir",
    "log_file",
    "log_file_max_size",
  ];
  return [
    ...[...switches, ...logSwitches, ...klogSwitches].map((name) => booleanFlag(name, "", false)),
    ...klogValues.map((name) => new Option(`--${name} <value>`)),
    new Option("--reload-strategy <name>").choices(["native", "reusesocket", "multibinder"]),
    numberFlag("backend-shards", ""),
    new Option("--log-encoder <name>"),
    new Option("--log-encode-time <name>"),
  ].map((option) => option.hideHelp());
}

function parseServer(text: string): URL {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text)) throw new Error("Write it as https://HOST:PORT.");
  return new URL(text);
}

function ownFlags(): Option[] {
  const parseWait = (text: string): number =>
    /^\d+$/.test(text) ? Number(text) * SECOND : parseDuration(text);
  return [
    new Option("--kubeconfig <file>", "the kubeconfig (default: KUBECONFIG, in-cluster, ~/.kube/config)"),
    new Option("--context <name>", "the kubeconfig's context"),
    new Option("--apiserver-host <url>", "the API server, in the place of that context's").argParser(
      flagValue(parseServer),
    ),
    new Option("--watch-namespace <name>", "serve this namespace only"),
    booleanFlag(
      "force-namespace-isolation",
      "read nothing outside --watch-namespace, or an object's own",
      false,
    ),
    new Option("--master-socket <path>", "the master socket of a HAProxy in a sidecar"),
    new Option("--init", "write a configuration that such a HAProxy can start with, and end"),
    booleanFlag("sort-backends", "the same as --sort-endpoints-by=name", false),
    new Option("--wait-before-shutdown <seconds>", "how long to go on serving after SIGTERM")
      .argParser(flagValue(parseWait))
      .default(0),
    timeFlag("shutdown-timeout", "how long a stop may take after that", "25s"),
    booleanFlag("update-status", "write our addresses into the status of Ingresses", true),
    booleanFlag("update-status-on-shutdown", "take them out when the last replica stops", true),
    objectFlag("publish-service", "the Service whose addresses those are"),
    listFlag("publish-address", "those addresses themselves").conflicts("publishService"),
    booleanFlag(
      "report-node-internal-ip-address",
      "without either, use our nodes' internal addresses",
      false,
    ),
    booleanFlag("gateway-services", "give each Gateway a LoadBalancer Service and ports of its own", false),
    new Option("--gateway-port-range <first-last>", "the proxy's ports for those Services")
      .argParser(flagValue(parsePortRange))
      .default(parsePortRange(GATEWAY_PORTS), GATEWAY_PORTS),
    new Option("--election-id <name>", "the Lease; %s stands for --ingress-class").default(
      DEFAULT_ELECTION_ID,
    ),
    new Option("--healthz-addr <host:port>", "where to serve health checks and /metrics")
      .argParser(flagValue(parseListenAddress))
      .default({ port: 10254 }, ":10254"),
    numberFlag("healthz-port", "the port of --healthz-addr").conflicts("healthzAddr"),
    new Option("--health-check-path <path>", "the path of the health check").default("/healthz"),
    new Option("--ready-check-path <path>", "the path of the readiness check").default("/readyz"),
    booleanFlag("stop-handler", "stop on a POST to /stop", false),
    new Option("--log-level <level>", "how much to log (default: info)").choices(LOG_LEVELS),
    numberFlag("v", "3 or more is --log-level=debug"),
  ];
}

/** `certloom ingress`. */
export function ingressCommand(): Command {
  const command = new Command("ingress").description(
    "Serve Ingresses through HAProxy, in haproxy-ingress's place.",
  );
  for (const option of [
    ...servingFlags("cluster"),
    ...ownFlags(),
    ...acmeServerFlags(),
    ...nginxClusterFlags(),
    ...needlessFlags(),
  ])
    command.addOption(option);
  return command.version(manifest.version, "--version").action(ingress);
}

async function ingress(given: IngressFlags): Promise<void> {
  const flags = resolveFlags(given);
  const layout = checkedLayout(resolve(flags.localFilesystemPrefix || "/"), flags.masterSocket || undefined);
  if (flags.init) return writeFirstConfiguration(layout);

  const log = createLog(flags.logLevel ?? ((flags.v ?? 0) >= 3 ? "debug" : "info"));
  const stop = stopSignals(flags, log);
  let runtime: Runtime | undefined;
  const { kubeconfig, context } = flags;
  const store = await openKubernetesStore({
    kubeconfig,
    context,
    server: flags.apiserverHost,
    log,
    mayWrite: () => runtime?.leading ?? false,
  }).catch((error: unknown) => {
    throw new UsageError(messageOf(error));
  });

  try {
    const { POD_NAME, POD_NAMESPACE } = process.env;
    const namespace = POD_NAMESPACE || store.defaultNamespace || "default";
    const lease = leaseOf(flags, namespace);
    const election = flags.updateStatus || flags.acmeServer ? { lease } : undefined;
    runtime = new Runtime({ store, log, election, namespace: flags.watchNamespace || undefined });

    const status = {
      addresses: flags.publishAddress,
      service: flags.publishService,
      pod: POD_NAME ? { namespace, name: POD_NAME } : undefined,
      internalNodeAddress: flags.reportNodeInternalIpAddress,
      withdrawOnStop: flags.updateStatusOnShutdown,
    };
    const isServing = (): boolean => serving.notReady().length === 0;
    const acme = flags.acmeServer ? setUpAcmeServer(runtime, flags, namespace, isServing) : undefined;
    const serving = setUpServing(runtime, flags, {
      mode: "cluster",
      layout,
      external: Boolean(flags.masterSocket),
      controllerNamespace: namespace,
      presetKeys: portKeys(flags),
      challengePort: acme && (() => acme.tokens.listen()),
      moreSources: acme && [acme.tracking],
      gatewayServices: flags.gatewayServices ? flags.gatewayPortRange : undefined,
      status: flags.updateStatus ? status : undefined,
    });

    collectDefaultMetrics({ register: runtime.metrics, eventLoopMonitoringPrecision: 100 });
    const health = ingressHealthServer({
      metrics: runtime.metrics,
      notReady: () => (stop.asked.signal.aborted ? ["stopping"] : serving.notReady()),
      healthPath: flags.healthCheckPath,
      readyPath: flags.readyCheckPath,
      stop: flags.stopHandler ? () => stop.asked.abort() : undefined,
    });
    const address = flags.healthzPort ? { port: flags.healthzPort } : flags.healthzAddr;
    runtime.task({ everyReplica: true, run: (signal) => serveUntil(health, address, signal) });

    log.info({ server: store.server }, "started");
    await runtime.run(stop.begun);
    log.info("stopped");
  } finally {
    await store.close();
  }
}

/** Status updates and ACME share one Lease. The flag of either may name it. */
function leaseOf(flags: IngressFlags, namespace: string): Required<ObjectRef> {
  const { electionId, acmeElectionId, ingressClass } = flags;
  if (flags.acmeServer && acmeElectionId && electionId === DEFAULT_ELECTION_ID) {
    return {
      namespace: acmeElectionId.namespace ?? namespace,
      name: `${acmeElectionId.name}-${ingressClass}`,
    };
  }
  return { namespace, name: electionId.replace("%s", ingressClass) };
}

/** Settles what some flags mean for others. */
function resolveFlags(flags: IngressFlags): IngressFlags {
  const { forceNamespaceIsolation: isolated, watchNamespace } = flags;
  if (isolated && flags.allowCrossNamespace) {
    throw new UsageError("--force-namespace-isolation and --allow-cross-namespace exclude each other");
  }
  if (flags.gatewayServices && !(flags.updateStatus && flags.watchGateway))
    throw new UsageError("--gateway-services needs --update-status and --watch-gateway");
  if (flags.gatewayServices && !process.env.POD_NAME && !flags.publishAddress.some(isIP))
    throw new UsageError(
      "--gateway-services must know where the proxies are: set POD_NAME, or give --publish-address an IP address",
    );
  const named = [
    flags.configmap,
    flags.tcpServicesConfigmap,
    flags.defaultBackendService,
    flags.defaultSslCertificate,
  ];
  for (const ref of isolated && watchNamespace ? named : []) {
    if (ref && "name" in ref && ref.namespace !== watchNamespace) {
      throw new UsageError(
        `--force-namespace-isolation forbids ${ref.namespace}/${ref.name}, which is outside ${watchNamespace}`,
      );
    }
  }
  return {
    ...flags,
    publishAddress: [...flags.publishAddress, ...flags.publishStatusAddress],
    disableExternalName: flags.disableExternalName || flags.disableSvcExternalName,
    waitBeforeShutdown: flags.waitBeforeShutdown || (flags.shutdownGracePeriod ?? 0) * SECOND,
    sortEndpointsBy: flags.sortEndpointsBy ?? (flags.sortBackends ? "name" : "endpoint"),
    haproxyGracePeriod: Math.min(flags.haproxyGracePeriod, flags.shutdownTimeout),
  };
}

/** A stop is asked for by a signal, and begins after `--wait-before-shutdown`. */
function stopSignals(
  { waitBeforeShutdown }: IngressFlags,
  log: Logger,
): { asked: AbortController; begun: AbortSignal } {
  const asked = sharedAbortController();
  const begun = sharedAbortController();
  // HAProxy's own images stop their container with SIGUSR1.
  process.once("SIGUSR1", () => asked.abort());
  void unlessAborted(terminationSignal(), unlessAborted(asked.signal)).then(async () => {
    asked.abort();
    log.info("stopping");
    await sleep(systemClock, waitBeforeShutdown);
    begun.abort();
  });
  return { asked, begun: begun.signal };
}
