import { Option } from "commander";
import { type ObjectRef, refOf } from "../../api/object.js";
import type { SourceOptions } from "../../ingress/options.js";
import { parseDuration } from "../../time/duration.js";
import { flagValue } from "../exit.js";
import { booleanFlag } from "../flags/boolean-flag.js";
import { listFlag } from "../flags/value-flags.js";
import type { Mode } from "../operator/feature.js";
import { IP_MODES, type IpMode } from "./ip-mode.js";
import { HAPROXY_CLASS, HAPROXY_PREFIXES, type NginxFlags, nginxFlags } from "./nginx-flags.js";

/** The flags that `certloom ingress` and `certloom local --serve` share. Times are in milliseconds. */
export interface ServingFlags extends NginxFlags {
  readonly ingressClass: string;
  readonly controllerClass?: string;
  readonly fullControllerName?: string;
  readonly watchIngress: boolean;
  readonly ipMode?: IpMode;
  readonly connectionTimeout: number;
  readonly ingressClassPrecedence: boolean;
  readonly watchIngressWithoutClass: boolean;
  readonly disableIngressClassApi: boolean;
  readonly watchGateway: boolean;
  readonly annotationsPrefix: string[];
  readonly configmap?: ObjectRef;
  readonly tcpServicesConfigmap?: ObjectRef;
  readonly defaultBackendService?: ObjectRef;
  readonly defaultSslCertificate?: SourceOptions["defaultCertificate"];
  readonly enableEndpointslicesApi: boolean;
  readonly sortEndpointsBy?: SourceOptions["sortEndpointsBy"] | "ep";
  readonly allowCrossNamespace: boolean;
  readonly disableHostSharing: boolean;
  readonly disableExternalName: boolean;
  readonly disableConfigKeywords: string[];
  readonly disablePodList: boolean;
  readonly verifyHostname: boolean;
  readonly localFilesystemPrefix?: string;
  readonly reloadInterval: number;
  readonly reloadRetry: number;
  readonly rateLimitUpdate?: number;
  readonly waitBeforeUpdate: number;
  readonly syncPeriod: number;
  readonly validateConfig: boolean;
  readonly maxOldConfigFiles: number;
  readonly trackOldInstances: boolean;
  readonly haproxyGracePeriod: number;
  readonly bucketsResponseTime: number[];
  readonly statsCollectProcessingPeriod: number;
}

/** A flag that takes a length of time, which may be 0. */
export function timeFlag(name: string, description: string, byDefault: string): Option {
  const parse = (text: string): number => {
    const time = parseDuration(text);
    if (time < 0) throw new Error("It must not be negative.");
    return time;
  };
  return new Option(`--${name} <duration>`, description)
    .argParser(flagValue(parse))
    .default(parse(byDefault), byDefault);
}

function parseNumber(text: string): number {
  if (text.trim() === "" || !(Number(text) >= 0))
    throw new Error("It must be a number that is not negative.");
  return Number(text);
}

/** A flag that takes a number. */
export function numberFlag(name: string, description: string): Option {
  return new Option(`--${name} <number>`, description).argParser(flagValue(parseNumber));
}

function parseRef(text: string): ObjectRef {
  if (!/^[a-z0-9-]+\/[a-z0-9.-]+$/.test(text)) throw new Error("Write it as NAMESPACE/NAME.");
  return refOf(text);
}

/** A flag that names an object. */
export function objectFlag(name: string, description: string): Option {
  return new Option(`--${name} <namespace/name>`, description).argParser(flagValue(parseRef));
}

function selectionFlags(mode: Mode): Option[] {
  const parseCertificate = (text: string): SourceOptions["defaultCertificate"] =>
    text.startsWith("file://") ? { file: text.slice("file://".length) } : parseRef(text);
  return [
    new Option("--ingress-class <name>", "the kubernetes.io/ingress.class to serve").default(HAPROXY_CLASS),
    new Option(
      "--controller-class <suffix>",
      "serve IngressClasses of haproxy-ingress.github.io/controller/SUFFIX",
    ),
    new Option("--full-controller-name <name>", "the whole name of the controller, in the place of that"),
    booleanFlag("watch-ingress", "serve Ingresses", true),
    booleanFlag("ingress-class-precedence", "ingressClassName wins over the annotation", false),
    booleanFlag("watch-ingress-without-class", "also serve Ingresses that name no class", mode === "folder"),
    booleanFlag("disable-ingress-class-api", "do not read IngressClasses", false),
    booleanFlag("watch-gateway", "serve the Gateway API, where the cluster has its CRDs", true),
    listFlag("annotations-prefix", "the prefixes of keys; the first wins", HAPROXY_PREFIXES.join()),
    objectFlag("configmap", "the ConfigMap of global keys"),
    objectFlag("tcp-services-configmap", "a ConfigMap of TCP ports to serve"),
    objectFlag("default-backend-service", "the Service for requests that match no rule"),
    new Option(
      "--default-ssl-certificate <namespace/name>",
      "the Secret, or file://PATH, for hosts without a certificate",
    ).argParser(flagValue(parseCertificate)),
    booleanFlag("enable-endpointslices-api", "read EndpointSlices rather than Endpoints", true),
    new Option("--sort-endpoints-by <order>", "the order of a backend's servers").choices([
      "endpoint",
      "ep",
      "ip",
      "name",
      "random",
    ]),
  ];
}

function safetyFlags(): Option[] {
  return [
    booleanFlag("allow-cross-namespace", "let annotations name Secrets in other namespaces", false),
    booleanFlag("disable-host-sharing", "let no namespace add paths to another's host", false),
    booleanFlag("disable-external-name", "refuse Services of type ExternalName", false),
    listFlag(
      "disable-config-keywords",
      "keywords that snippets in annotations may not use; * for all, empty for none",
      "*",
    ),
    booleanFlag("disable-pod-list", "do not watch Pods", false),
    booleanFlag("verify-hostname", "serve a Secret's certificate only for the names that it holds", true),
  ];
}

function processFlags(): Option[] {
  const parseBuckets = (text: string): number[] =>
    text
      .split(",")
      .map(parseNumber)
      .sort((a, b) => a - b);
  const buckets = ".0005,.001,.002,.005,.01";
  return [
    new Option("--local-filesystem-prefix <dir>", "a folder to hold HAProxy's files and sockets"),
    new Option("--ip-mode <mode>", "the IP versions to listen on (default: v4)").choices(IP_MODES),
    timeFlag("connection-timeout", "how long HAProxy may take to answer a command", "30s"),
    timeFlag("reload-interval", "the least time between two reloads", "250ms"),
    timeFlag("reload-retry", "the longest wait before a failed reload is tried again", "30s"),
    numberFlag("rate-limit-update", "the most updates a second (default: no limit)"),
    timeFlag("wait-before-update", "how long to wait for more changes after a first", "0"),
    timeFlag("sync-period", "how often every object is looked at anew", "10m"),
    booleanFlag("validate-config", "check the files after changes that took no reload, too", false),
    numberFlag("max-old-config-files", "how many former haproxy.cfg to keep").default(0),
    booleanFlag(
      "track-old-instances",
      "close a replaced process's connections by close-sessions-duration",
      false,
    ),
    timeFlag("haproxy-grace-period", "how long a stop waits for requests in hand", "20s"),
    new Option("--buckets-response-time <list>", "histogram buckets for the runtime API, in seconds")
      .argParser(flagValue(parseBuckets))
      .default(parseBuckets(buckets), buckets),
    timeFlag("stats-collect-processing-period", "how often HAProxy's load is read; 0 for never", "500ms"),
  ];
}

/** The options behind `ServingFlags`, with haproxy-ingress's names. */
export function servingFlags(mode: Mode): Option[] {
  return [...selectionFlags(mode), ...nginxFlags(), ...safetyFlags(), ...processFlags()];
}
