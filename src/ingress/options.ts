import type { ObjectRef } from "../api/object.js";
import type { View } from "./inputs/source.js";
import type { ProxySettings } from "./model/settings.js";

/** What the dialect of ingress-nginx serves, and what it adds to the proxy's settings. */
export interface NginxOptions {
  readonly ingressClass: string;
  readonly controllerName: string;
  /** An `ingressClassName` equal to `ingressClass` is served whatever its controller. */
  readonly classByName: boolean;
  readonly annotationPrefix: string;
  readonly passthrough: boolean;
  readonly watchedNamespace?: string;
  /** Whether this dialect handles a key of the global ConfigMap, by reading it or by warning about it. */
  knowsKey(name: string): boolean;
  adjustProxy(proxy: ProxySettings, view: View): void;
}

/** The ports from `first` to `last`. */
export interface PortRange {
  readonly first: number;
  readonly last: number;
}

/** What decides which objects are served, and what they may ask for. */
export interface SourceOptions {
  readonly ingressClass: string;
  /** The `spec.controller` of our IngressClasses. */
  readonly controllerName: string;
  /** Missing unless that dialect is on. */
  readonly nginx?: NginxOptions;
  /** Whether only the Gateway API and the other dialects are served. */
  readonly ignoresIngresses?: boolean;
  readonly classPrecedence: boolean;
  readonly withoutClass: boolean;
  /** An `ingressClassName` equal to `ingressClass` needs no IngressClass. */
  readonly classByName: boolean;
  readonly ingressClassApi: boolean;
  /** The namespace of a ConfigMap that an IngressClass names without giving a namespace. */
  readonly controllerNamespace: string;
  readonly annotationPrefixes: readonly string[];
  readonly configMap?: ObjectRef;
  /** Keys that hold unless the ConfigMap says otherwise. */
  readonly presetKeys: Readonly<Record<string, string>>;
  readonly tcpServices?: ObjectRef;
  readonly defaultBackend?: ObjectRef;
  readonly defaultCertificate?: ObjectRef | { readonly file: string };
  /** If set, each Gateway gets its own Service, which forwards to proxy ports in this range. */
  readonly gatewayServices?: PortRange;
  readonly endpointSlices: boolean;
  readonly sortEndpointsBy: "endpoint" | "ip" | "name" | "random";
  readonly allowCrossNamespace: boolean;
  /** Whether a namespace may add paths to another's host. */
  readonly hostSharing: boolean;
  readonly externalNames: boolean;
  readonly podList: boolean;
  readonly verifyHostname: boolean;
  /** The keywords that snippets in annotations may not use. `*` stands for all. */
  readonly disabledKeywords: readonly string[];
  /** The folder of the files that the proxy's configuration names. */
  readonly dataFolder: string;
  /** The folder of its sockets. */
  readonly runFolder: string;
  /** Whether it starts as root, as far as we can tell. */
  readonly mayDropPrivileges: boolean;
}

/** Whether a port is kept for the Gateways' own Services. */
export function isGatewayPort(port: number, { gatewayServices: range }: SourceOptions): boolean {
  return range !== undefined && port >= range.first && port <= range.last;
}
