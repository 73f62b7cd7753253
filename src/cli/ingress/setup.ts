import type { ObjectRef } from "../../api/object.js";
import { PublishedAddresses } from "../../ingress/addresses.js";
import { gatewayApi } from "../../ingress/gateway/index.js";
import { adminSocket, type Layout, layoutUnder } from "../../ingress/haproxy/layout.js";
import type { Source } from "../../ingress/inputs/source.js";
import { adjustProxy } from "../../ingress/nginx/proxy-keys.js";
import { nginxSource } from "../../ingress/nginx/source.js";
import { knowsKey } from "../../ingress/nginx/topics.js";
import type { NginxOptions, SourceOptions } from "../../ingress/options.js";
import { serveIngresses } from "../../ingress/serve.js";
import { addIngressStatus } from "../../ingress/status.js";
import type { Runtime } from "../../runtime/runtime.js";
import { SECOND } from "../../time/clock.js";
import { UsageError } from "../exit.js";
import type { Mode } from "../operator/feature.js";
import type { ServingFlags } from "./flags.js";
import { ipModeKeys } from "./ip-mode.js";
import { classFlagsOf } from "./nginx-flags.js";

/** The settings that differ between `certloom ingress` and `certloom local --serve`. */
export interface ServingPlace {
  readonly mode: Mode;
  readonly layout: Layout;
  /** Whether HAProxy runs in a sidecar. */
  readonly external: boolean;
  readonly controllerNamespace: string;
  readonly presetKeys: SourceOptions["presetKeys"];
  /** Gives a port on 127.0.0.1 to which ACME challenges for every host are sent. */
  readonly challengePort?: () => Promise<number | undefined>;
  /** Sources beside those for Ingresses and Gateways. */
  readonly moreSources?: readonly Source[];
  /** With it, each Gateway has a Service of its own. */
  readonly gatewayServices?: SourceOptions["gatewayServices"];
  /** Missing if no status is written. */
  readonly status?: {
    readonly addresses: readonly string[];
    readonly service?: ObjectRef;
    readonly pod?: ObjectRef;
    readonly internalNodeAddress?: boolean;
    readonly withdrawOnStop?: boolean;
  };
}

/** The system's limit on the path of a socket, less what HAProxy adds to it while binding. */
const LONGEST_SOCKET_PATH = 94;

/** HAProxy's folders under an absolute prefix. */
export function checkedLayout(prefix: string, masterSocket?: string): Layout {
  const layout = layoutUnder(prefix, masterSocket);
  if (!/^[\w./@+=-]*$/.test(prefix) || adminSocket(layout).length > LONGEST_SOCKET_PATH) {
    throw new UsageError(
      `HAProxy cannot keep its files under "${prefix}"; give --local-filesystem-prefix a short path without blanks`,
    );
  }
  return layout;
}

function nginxOptions(flags: ServingFlags, watchedNamespace: string | undefined): NginxOptions {
  const { ingressClass, controllerClass = "", annotationsPrefix } = classFlagsOf(flags).nginx;
  return {
    ingressClass,
    controllerName: controllerClass,
    classByName: flags.ingressClassByName,
    annotationPrefix: annotationsPrefix[0] ?? "",
    passthrough: flags.enableSslPassthrough,
    watchedNamespace,
    knowsKey,
    adjustProxy,
  };
}

/** What the flags decide about the objects that are served. */
export function sourceOptions(
  flags: ServingFlags,
  place: ServingPlace,
  watchedNamespace?: string,
): SourceOptions {
  const { sortEndpointsBy = "endpoint" } = flags;
  const { ingressClass, controllerClass, annotationsPrefix } = classFlagsOf(flags).haproxy;
  return {
    ingressClass,
    nginx: flags.ingressNginx ? nginxOptions(flags, watchedNamespace) : undefined,
    ignoresIngresses: !flags.watchIngress,
    controllerName:
      flags.fullControllerName ||
      `haproxy-ingress.github.io/controller${controllerClass ? `/${controllerClass.replace(/^\/+/, "")}` : ""}`,
    classPrecedence: flags.ingressClassPrecedence,
    withoutClass: flags.watchIngressWithoutClass,
    classByName: place.mode === "folder",
    ingressClassApi: !flags.disableIngressClassApi,
    controllerNamespace: place.controllerNamespace,
    annotationPrefixes: annotationsPrefix,
    configMap: flags.configmap,
    presetKeys: { ...place.presetKeys, ...ipModeKeys(flags.ipMode) },
    tcpServices: flags.tcpServicesConfigmap,
    defaultBackend: flags.defaultBackendService,
    defaultCertificate: flags.defaultSslCertificate,
    gatewayServices: place.gatewayServices,
    endpointSlices: flags.enableEndpointslicesApi,
    sortEndpointsBy: sortEndpointsBy === "ep" ? "endpoint" : sortEndpointsBy,
    allowCrossNamespace: flags.allowCrossNamespace,
    hostSharing: !flags.disableHostSharing,
    externalNames: !flags.disableExternalName,
    podList: !flags.disablePodList,
    verifyHostname: flags.verifyHostname,
    disabledKeywords: flags.disableConfigKeywords,
    dataFolder: place.layout.dataFolder,
    runFolder: place.layout.runFolder,
    mayDropPrivileges: process.getuid?.() === 0 || place.external,
  };
}

/** Makes a runtime serve traffic and write statuses. The result says why this replica is not serving yet. */
export function setUpServing(
  runtime: Runtime,
  flags: ServingFlags,
  place: ServingPlace,
): { notReady(): string[] } {
  const sources = sourceOptions(flags, place, runtime.namespace);
  const { status } = place;
  let addresses: PublishedAddresses | undefined;
  if (status) {
    addresses = new PublishedAddresses(runtime, {
      fixed: status.addresses,
      service: status.service,
      pod: status.pod,
      internalNodeAddress: status.internalNodeAddress ?? false,
      podList: sources.podList,
    });
    const withdrawOnStop = status.withdrawOnStop ? { podName: status.pod?.name } : undefined;
    addIngressStatus(runtime, { sources, addresses, withdrawOnStop });
  }

  const gateways = flags.watchGateway ? gatewayApi(runtime, sources, addresses) : {};
  return serveIngresses(runtime, {
    sources,
    layout: place.layout,
    challengePort: place.challengePort,
    moreSources: [
      ...(sources.nginx ? [nginxSource] : []),
      ...(gateways.moreSources ?? []),
      ...(place.moreSources ?? []),
    ],
    updated: gateways.updated,
    process: {
      external: place.external,
      reloadInterval: flags.reloadInterval,
      reloadRetry: flags.reloadRetry,
      commandTimeout: flags.connectionTimeout,
      validateConfig: flags.validateConfig,
      oldConfigsKept: Math.floor(flags.maxOldConfigFiles),
      trackOldWorkers: flags.trackOldInstances,
      gracePeriod: flags.haproxyGracePeriod,
    },
    waitBeforeUpdate: flags.waitBeforeUpdate,
    updateInterval: flags.rateLimitUpdate ? SECOND / flags.rateLimitUpdate : 0,
    syncPeriod: flags.syncPeriod,
    processingPeriod: flags.statsCollectProcessingPeriod,
    responseTimeBuckets: flags.bucketsResponseTime,
  });
}
