import { Option } from "commander";
import { NGINX_PREFIX } from "../../ingress/sources/nginx-class.js";
import { flagValue, UsageError } from "../exit.js";
import { booleanFlag } from "../flags/boolean-flag.js";
import { listFlag, portFlag } from "../flags/value-flags.js";

const DEFAULT_CONTROLLER = "k8s.io/ingress-nginx";

/** The flags of the dialect, on a cluster and in a folder. */
export interface NginxFlags {
  readonly ingressNginx: boolean;
  readonly enableSslPassthrough: boolean;
  readonly ingressClassByName: boolean;
}

/** The options behind `NginxFlags`. */
export function nginxFlags(): Option[] {
  return [
    booleanFlag(
      "ingress-nginx",
      `also serve the classes of ${DEFAULT_CONTROLLER}, with its annotations`,
      false,
    ),
    booleanFlag("enable-ssl-passthrough", "let those Ingresses use ssl-passthrough", false),
    booleanFlag("ingress-class-by-name", "serve their ingressClassName whatever its controller", false),
  ];
}

/** The flags that both programs have, each for its own classes. */
export interface ClassFlags {
  readonly ingressClass: string;
  readonly controllerClass?: string;
  readonly annotationsPrefix: string[];
}

export const HAPROXY_CLASS = "haproxy";
export const HAPROXY_PREFIXES = ["haproxy-ingress.github.io", "ingress.kubernetes.io"];

/**
 * Decides which dialect the class flags are for. They are for ingress-nginx if `--controller-class` is a full
 * controller name, as ingress-nginx writes it.
 */
export function classFlagsOf(flags: ClassFlags & NginxFlags): Record<"haproxy" | "nginx", ClassFlags> {
  const nginx = {
    ingressClass: "nginx",
    controllerClass: DEFAULT_CONTROLLER,
    annotationsPrefix: [NGINX_PREFIX],
  };
  if (!flags.ingressNginx || !/^[^/]+\.[^/]+\//.test(flags.controllerClass ?? ""))
    return { haproxy: flags, nginx };

  const hasPrefix = flags.annotationsPrefix.join() !== HAPROXY_PREFIXES.join();
  return {
    haproxy: { ingressClass: HAPROXY_CLASS, annotationsPrefix: HAPROXY_PREFIXES },
    nginx: {
      ingressClass: flags.ingressClass === HAPROXY_CLASS ? nginx.ingressClass : flags.ingressClass,
      controllerClass: flags.controllerClass,
      annotationsPrefix: hasPrefix ? flags.annotationsPrefix : nginx.annotationsPrefix,
    },
  };
}

/** ingress-nginx's flags that `certloom ingress` has under other names. */
export interface NginxClusterFlags {
  readonly httpPort: number;
  readonly httpsPort: number;
  readonly publishStatusAddress: string[];
  readonly disableSvcExternalName: boolean;
  readonly shutdownGracePeriod?: number;
}

/** These flags are accepted and have no effect. docs/guides/ingress-nginx.md says why. */
const NEEDLESS = [
  "validating-webhook",
  "validating-webhook-certificate",
  "validating-webhook-key",
  "enable-annotation-validation",
  "disable-full-test",
  "deep-inspect",
  "enable-metrics",
  "metrics-per-host",
  "report-status-classes",
  "default-server-port",
  "ssl-passthrough-proxy-port",
  "status-port",
  "stream-port",
  "election-ttl",
  "status-update-interval",
  "post-shutdown-grace-period",
  "disable-sync-events",
];

/** These flags are refused. Ignoring one would serve more, or less, than the user asked for. */
const REFUSED = {
  "udp-services-configmap": "HAProxy does not proxy UDP",
  "watch-namespace-selector": "use --watch-namespace, or a class for each group of namespaces",
  "disable-catch-all": "use --disable-host-sharing, or an admission policy",
  "enable-topology-aware-routing": "every ready endpoint takes traffic",
  "enable-ssl-chain-completion": "put the whole chain in the Secret",
  "maxmind-license-key": "HAProxy has no GeoIP",
};

function wholeSeconds(text: string): number {
  if (!/^\d+$/.test(text)) throw new Error("It must be a whole number of seconds.");
  return Number(text);
}

function refusedFlag([name, cure]: [string, string]): Option {
  return new Option(`--${name} [value]`).preset("true").argParser((text) => {
    if (text !== "false" && text !== "") throw new UsageError(`--${name} is not supported: ${cure}`);
  });
}

/** The options behind `NginxClusterFlags`, and the others that ingress-nginx's chart passes. */
export function nginxClusterFlags(): Option[] {
  const hidden = [
    listFlag("publish-status-address", "").conflicts("publishService"),
    booleanFlag("disable-svc-external-name", "", false),
    new Option("--shutdown-grace-period <seconds>").argParser(flagValue(wholeSeconds)),
    ...NEEDLESS.map((name) => new Option(`--${name} [value]`)),
    ...Object.entries(REFUSED).map(refusedFlag),
  ];
  return [
    portFlag("http-port", "the port for HTTP, unless the ConfigMap has one", 80),
    portFlag("https-port", "the same for HTTPS", 443),
    ...hidden.map((option) => option.hideHelp()),
  ];
}

/** The global keys that the flags for ports stand for. */
export function portKeys({ httpPort, httpsPort }: NginxClusterFlags): Record<string, string> {
  return {
    ...(httpPort !== 80 && { "http-port": String(httpPort) }),
    ...(httpsPort !== 443 && { "https-port": String(httpsPort) }),
  };
}
