import type { Service, ServicePort } from "../../api/kubernetes/services.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { ListedEndpoint } from "../inputs/endpoints.js";
import type { View } from "../inputs/source.js";
import type { Backend } from "../model/backend.js";
import type { Listener } from "../model/listener.js";
import type { HostPattern, HttpRoute, TlsHost } from "../model/routing.js";
import type { ProxySettings } from "../model/settings.js";
import type { Settings } from "./settings.js";

/** What a key applies to, which decides where it may be set. */
export type KeyScope = "global" | "frontend" | "host" | "backend" | "path" | "tcp";

/** A kind of value. */
export interface ValueType<T> {
  /** Describes a valid value. It completes "must be …" in messages, as in `true or false`. */
  readonly expects: string;
  /** Reads trimmed text. It gives nothing for text that is no such value. */
  parse(text: string): T | undefined;
}

/** One configuration key. */
export interface Key<T = unknown> {
  readonly name: string;
  /** Its names in older releases of haproxy-ingress. They apply only if the current name is not set. */
  readonly formerNames?: readonly string[];
  readonly scope: KeyScope;
  readonly type: ValueType<T>;
  readonly default?: string;
  /** For the reference page. */
  readonly meaning: string;
  /** It limits access, so a value that cannot be read closes the route. */
  readonly guards?: boolean;
  /** An empty value goes to the parser. For other keys it stands for the default. */
  readonly takesEmpty?: boolean;
  /** The key has no effect because our design does not need it. `meaning` says why. */
  readonly needless?: boolean;
  /** The row of the reference page that covers this key together with similar ones. */
  readonly listedAs?: string;
}

/** A key that always has a value. */
export interface KeyWithDefault<T> extends Key<T> {
  readonly default: string;
}

/** Declares a key. */
export function key<T>(declared: KeyWithDefault<T>): KeyWithDefault<T>;
export function key<T>(declared: Key<T>): Key<T>;
export function key<T>(declared: Key<T>): Key<T> {
  return declared;
}

/** Thrown by a topic when a route cannot be served as safely as was asked. The route is closed. */
export class RouteRefusal extends Error {
  constructor(
    readonly object: KubeObject | undefined,
    message: string,
  ) {
    super(message);
  }
}

/** A port of a Service, and who asks for it. */
export interface ServiceTarget {
  /** Missing for a backend that stands for any Service. */
  readonly service: ObjectRef | undefined;
  /** Its first port unless given. */
  readonly port?: string | number;
  readonly mode: Backend["mode"];
  readonly owner: KubeObject | undefined;
}

/** What a topic works from. */
export interface Context {
  readonly settings: Settings;
  readonly view: View;
  /** For a backend whose Service exists: that, and all its endpoints, ready or not. */
  readonly service?: {
    readonly object: Service;
    readonly port: ServicePort;
    readonly listed: readonly ListedEndpoint[];
  };
  /** Returns the backend of an authentication service. That backend has no external authentication itself. */
  consult?(target: ServiceTarget): Backend;
}

/** One host of the Ingresses. */
export interface IngressHost {
  readonly name: HostPattern;
  /** Its oldest Ingress. */
  readonly owner: KubeObject | undefined;
  /** The ports on which it is served, without and with TLS. */
  httpPorts: number[];
  httpsPorts: number[];
  /** How TLS is ended, if it is served with TLS. `port` is filled in later. */
  tls: TlsHost | undefined;
  /** Whether an Ingress lists it under `tls`, or a key says to act as if one did. */
  listedForTls: boolean;
  /** False for a name that is only listed under `tls`, such as one that `redirect-from` names. */
  readonly hasRules?: boolean;
  /** The Service to which an Ingress of a namespace sends a path of this host. */
  serviceAt?(path: string, namespace: string | undefined): ServiceTarget | undefined;
  /** Whether any Ingress has paths for another host name, or lists that name under `tls`. */
  claimsOn?(name: HostPattern): { routed: boolean; secured: boolean };
}

/** Keys that belong together, and how they reach the model. Each step is optional. */
export interface Topic {
  readonly title: string;
  readonly keys: readonly Key[];
  /** Called once. It may add listeners, which Ingresses are then served on. */
  proxy?(proxy: ProxySettings, context: Context): void;
  /** For every listener, whichever source asked for it. */
  listener?(listener: Listener, context: Context): void;
  /** For every host, before its routes. A `Refusal` closes them all. */
  host?(host: IngressHost, context: Context): void;
  /** For every path of an Ingress, before it has a backend: what it matches. */
  match?(route: HttpRoute, context: Context): void;
  /** For every backend, HTTP or TCP, with its endpoints filled in. */
  backend?(backend: Backend, context: Context): void;
  /** For every path of an Ingress, after `backend`. `route.port` is filled in later. */
  route?(route: HttpRoute, backend: Backend, host: IngressHost, context: Context): void;
  /** For every host, last: it may add routes and TLS hosts, under this name or others. Ports are set. */
  served?(served: { routes: HttpRoute[]; tlsHosts: TlsHost[] }, host: IngressHost, context: Context): void;
}
