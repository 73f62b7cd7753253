import { Option } from "commander";
import { Gateway, ListenerSet } from "../../../api/kubernetes/gateway.js";
import { Ingress } from "../../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../../api/kubernetes/reference-grant.js";
import { EndpointSlice, Service } from "../../../api/kubernetes/services.js";
import { addInsightMetrics } from "../../../insight/metrics/index.js";
import { addServedController, addServedWithdrawal } from "../../../insight/served/controller.js";
import type { FrontOptions } from "../../../insight/served/places.js";
import { addOnChange } from "../../../restart/on-change.js";
import { addWorkloadRestarts } from "../../../restart/workloads.js";
import { EXIT, flagValue } from "../../exit.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import { durationFlag, portFlag } from "../../flags/value-flags.js";
import type { Mode, OperatorFeature } from "../feature.js";

interface Flags {
  readonly servedChecks: boolean;
  readonly servedCheckInterval: number;
  readonly servedIngressPort: number;
  readonly restartConcurrency: number;
  readonly restartTimeout: number;
  readonly onChange?: string;
  readonly once?: boolean;
  readonly serve?: boolean;
  readonly serveAddress: string;
  readonly httpsPort: number;
}

/** A proxy that listens on every address is reached on loopback. */
const REACHED_AT: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new Error("It must be a whole number.");
  return Number(text);
}

function restartFlags(): Option[] {
  return [
    new Option(
      "--restart-concurrency <number>",
      "the most workloads that roll at once for new certificates; 0 for no pacing",
    )
      .argParser(flagValue(parseCount))
      .default(3),
    durationFlag("restart-timeout", "how long one such rollout may keep others waiting", "10m"),
  ];
}

/** Served checks, and restarts of what uses a renewed certificate. */
export const insightFeature: OperatorFeature<Flags> = {
  kinds: [Ingress, Gateway, ListenerSet, ReferenceGrant, Service, EndpointSlice],

  flags: (mode) => [
    booleanFlag("served-checks", "check by TLS handshakes that the current certificates are served", true),
    durationFlag("served-check-interval", "the time between such checks while all is well", "1h"),
    mode === "cluster"
      ? portFlag("served-ingress-port", "the port on which Ingresses serve HTTPS", 443)
      : new Option(
          "--on-change <command>",
          "a shell command to run after certificates or bundles have changed",
        ),
    ...(mode === "cluster" ? restartFlags() : []),
  ],

  async setUp(runtime, flags, { mode, stateFolder, clusterResourceNamespace, trustNamespace }) {
    addInsightMetrics(runtime, { clusterResourceNamespace, trustNamespace });
    if (!flags.servedChecks) addServedWithdrawal(runtime);
    else addServedController(runtime, { interval: flags.servedCheckInterval, ...frontOptions(flags, mode) });

    if (mode === "cluster")
      addWorkloadRestarts(runtime, { concurrency: flags.restartConcurrency, timeout: flags.restartTimeout });
    if (!flags.onChange || !stateFolder) return;
    const command = await addOnChange(runtime, flags.onChange, stateFolder);
    process.once("exit", () => {
      if (flags.once && command.isFailing()) process.exitCode = EXIT.notWell;
    });
  },
};

function frontOptions(
  { serve, serveAddress, httpsPort, servedIngressPort }: Flags,
  mode: Mode,
): FrontOptions {
  if (mode === "cluster") return { ingressPort: servedIngressPort };
  return { ingressPort: httpsPort, ownProxy: serve ? (REACHED_AT[serveAddress] ?? serveAddress) : false };
}
