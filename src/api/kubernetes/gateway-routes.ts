import type { Condition } from "../condition.js";
import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";
import { GATEWAY_GROUP, type GatewayObjectRef, type ParentRef } from "./gateway.js";

/** Where requests go: by default a Service, with weight 1. */
export interface BackendRef extends GatewayObjectRef {
  port?: number;
  weight?: number;
}

/** What one controller says of a route's attachment to one parent. */
export interface RouteParentStatus {
  parentRef: ParentRef;
  controllerName: string;
  conditions: Condition[];
}

/** What all routes share. A TCPRoute has no host names. */
export interface Route<Rule = unknown> extends KubeObject {
  spec: {
    parentRefs?: ParentRef[];
    hostnames?: string[];
    rules?: Rule[];
    useDefaultGateways?: "All" | "None";
  };
  status?: { parents: RouteParentStatus[] };
}

/** Changes to the headers of a request or a response. */
export interface HeaderModifier {
  set?: { name: string; value: string }[];
  add?: { name: string; value: string }[];
  remove?: string[];
}

/** A new path for a redirect or a rewrite. */
export interface PathModifier {
  type: "ReplaceFullPath" | "ReplacePrefixMatch";
  replaceFullPath?: string;
  replacePrefixMatch?: string;
}

/** A step in the handling of a request. `type` says which of the other fields is set. */
export interface RouteFilter {
  type:
    | "RequestHeaderModifier"
    | "ResponseHeaderModifier"
    | "RequestMirror"
    | "RequestRedirect"
    | "URLRewrite"
    | "ExtensionRef"
    | "CORS"
    | "ExternalAuth";
  requestHeaderModifier?: HeaderModifier;
  responseHeaderModifier?: HeaderModifier;
  requestMirror?: {
    backendRef: BackendRef;
    percent?: number;
    fraction?: { numerator: number; denominator?: number };
  };
  /** The default status is 302. */
  requestRedirect?: {
    scheme?: "http" | "https";
    hostname?: string;
    port?: number;
    path?: PathModifier;
    statusCode?: number;
  };
  urlRewrite?: { hostname?: string; path?: PathModifier };
  extensionRef?: GatewayObjectRef;
  /** The default `maxAge` is 5 seconds. */
  cors?: {
    allowOrigins?: string[];
    allowMethods?: string[];
    allowHeaders?: string[];
    exposeHeaders?: string[];
    allowCredentials?: boolean;
    maxAge?: number;
  };
  externalAuth?: {
    protocol: "HTTP" | "GRPC";
    backendRef: BackendRef;
    http?: { path?: string; allowedHeaders?: string[]; allowedResponseHeaders?: string[] };
    grpc?: { allowedHeaders?: string[] };
    forwardBody?: { maxSize?: number };
  };
}

/** A demand on one header or query parameter. The default type is `Exact`. */
export interface ValueMatch {
  type?: "Exact" | "RegularExpression";
  name: string;
  value: string;
}

/** Keeps a client with one endpoint. The default type is `Cookie`. */
export interface SessionPersistence {
  type?: "Cookie" | "Header";
  sessionName?: string;
  absoluteTimeout?: string;
  idleTimeout?: string;
  cookieConfig?: { lifetimeType?: "Permanent" | "Session" };
}

/** What the rules of HTTPRoutes and GRPCRoutes share. */
export interface RequestRule<Match> {
  name?: string;
  /** Any one of these must hold. Without any, every request matches. */
  matches?: Match[];
  filters?: RouteFilter[];
  backendRefs?: (BackendRef & { filters?: RouteFilter[] })[];
  sessionPersistence?: SessionPersistence;
}

/** Demands that an HTTP request must all meet. The default path is the prefix `/`. */
export interface HTTPRouteMatch {
  path?: { type?: "Exact" | "PathPrefix" | "RegularExpression"; value?: string };
  method?: string;
  headers?: ValueMatch[];
  queryParams?: ValueMatch[];
}

/** One rule of an HTTPRoute. */
export interface HTTPRouteRule extends RequestRule<HTTPRouteMatch> {
  timeouts?: { request?: string; backendRequest?: string };
  retry?: { attempts?: number; backoff?: string; codes?: number[] };
}

/** Routes HTTP requests. */
export type HTTPRoute = Route<HTTPRouteRule>;
export const HTTPRoute: Kind<HTTPRoute> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1beta1"],
  kind: "HTTPRoute",
  plural: "httproutes",
  namespaced: true,
};

/** Demands that a gRPC call must all meet. The default type is `Exact`. */
export interface GRPCRouteMatch {
  method?: { type?: "Exact" | "RegularExpression"; service?: string; method?: string };
  headers?: ValueMatch[];
}

/** Routes gRPC calls. */
export type GRPCRoute = Route<RequestRule<GRPCRouteMatch>>;
export const GRPCRoute: Kind<GRPCRoute> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1alpha2"],
  kind: "GRPCRoute",
  plural: "grpcroutes",
  namespaced: true,
};

/** One rule of a route for whole connections. */
export interface ConnectionRule {
  name?: string;
  backendRefs?: BackendRef[];
}

/** Routes TLS connections by their server name. */
export type TLSRoute = Route<ConnectionRule>;
export const TLSRoute: Kind<TLSRoute> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1alpha3", "v1alpha2"],
  kind: "TLSRoute",
  plural: "tlsroutes",
  namespaced: true,
};

/** Routes the TCP connections of a port. */
export type TCPRoute = Route<ConnectionRule>;
export const TCPRoute: Kind<TCPRoute> = {
  group: GATEWAY_GROUP,
  versions: ["v1", "v1alpha2"],
  kind: "TCPRoute",
  plural: "tcproutes",
  namespaced: true,
};
