import * as z from "zod";
import type { Kind } from "../../api/kind.js";
import { BackendTLSPolicy, Gateway, GatewayClass, ListenerSet } from "../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, TCPRoute, TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import { ReferenceGrant } from "../../api/kubernetes/reference-grant.js";

// What the Gateway API's CRDs would check of an object's shape. The controllers fill in the defaults.

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const labels = z.record(z.string(), z.string()).optional();
const port = z.int().min(1).max(65535);
/** A part that is refused whole, with a reason in the status. */
const unread = z.looseObject({}).optional();
const scope = z.enum(["All", "None"]).optional();
const list = <T extends z.ZodRawShape>(fields: T) => z.array(z.object(fields)).optional();

const ref = { group: text, kind: text, name: z.string(), namespace: text };

const namespaces = z
  .object({
    from: z.enum(["All", "Selector", "Same", "None"]).optional(),
    selector: z
      .object({
        matchLabels: labels,
        matchExpressions: list({ key: z.string(), operator: z.string(), values: texts }),
      })
      .optional(),
  })
  .optional();

const listener = z.object({
  name: z.string(),
  port,
  protocol: z.string(),
  hostname: text,
  tls: z
    .object({
      mode: z.enum(["Terminate", "Passthrough"]).optional(),
      certificateRefs: list(ref),
      options: labels,
    })
    .optional(),
  allowedRoutes: z.object({ kinds: list({ group: text, kind: z.string() }), namespaces }).optional(),
});

const frontendTls = z.object({
  validation: z
    .object({
      caCertificateRefs: z.array(z.object(ref)),
      mode: z.enum(["AllowValidOnly", "AllowInsecureFallback"]).optional(),
    })
    .optional(),
});

const gateway = z.object({
  gatewayClassName: z.string(),
  listeners: z.array(listener),
  addresses: list({ type: text, value: text }),
  allowedListeners: z.object({ namespaces }).optional(),
  defaultScope: scope,
  infrastructure: z.object({ annotations: labels, labels, parametersRef: unread }).optional(),
  tls: z
    .object({
      backend: z.object({ clientCertificateRef: z.object(ref).optional() }).optional(),
      frontend: z.object({ default: frontendTls, perPort: list({ port, tls: frontendTls }) }).optional(),
    })
    .optional(),
});

const header = { name: z.string(), value: z.string() };
const headerModifier = z.object({ set: list(header), add: list(header), remove: texts }).optional();
const pathModifier = z
  .object({
    type: z.enum(["ReplaceFullPath", "ReplacePrefixMatch"]),
    replaceFullPath: text,
    replacePrefixMatch: text,
  })
  .optional();

const filters = list({
  type: z.string(),
  requestHeaderModifier: headerModifier,
  responseHeaderModifier: headerModifier,
  requestRedirect: z
    .object({
      scheme: text,
      hostname: text,
      port: port.optional(),
      path: pathModifier,
      statusCode: z.int().optional(),
    })
    .optional(),
  urlRewrite: z.object({ hostname: text, path: pathModifier }).optional(),
  extensionRef: z.object(ref).optional(),
  requestMirror: unread,
  cors: z
    .object({
      allowOrigins: texts,
      allowMethods: texts,
      allowHeaders: texts,
      exposeHeaders: texts,
      allowCredentials: z.boolean().optional(),
      maxAge: z.int().min(1).optional(),
    })
    .optional(),
  externalAuth: z
    .object({
      protocol: z.enum(["HTTP", "GRPC"]),
      backendRef: z.object({ ...ref, port: port.optional() }),
      http: z.object({ path: text, allowedHeaders: texts, allowedResponseHeaders: texts }).optional(),
      grpc: unread,
      forwardBody: z.object({ maxSize: z.int().optional() }).optional(),
    })
    .optional(),
});

const backendRef = { ...ref, port: port.optional(), weight: z.int().min(0).max(1_000_000).optional() };
const valueMatches = list({ type: text, ...header });
const connectionRule = { name: text, backendRefs: list(backendRef) };
const requestRule = {
  name: text,
  filters,
  backendRefs: list({ ...backendRef, filters }),
  sessionPersistence: z
    .object({
      type: text,
      sessionName: text,
      absoluteTimeout: text,
      idleTimeout: text,
      cookieConfig: z.object({ lifetimeType: z.enum(["Permanent", "Session"]).optional() }).optional(),
    })
    .optional(),
};

const httpRule = {
  ...requestRule,
  matches: list({
    path: z.object({ type: text, value: text }).optional(),
    method: z
      .enum(["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"])
      .optional(),
    headers: valueMatches,
    queryParams: valueMatches,
  }),
  timeouts: z.object({ request: text, backendRequest: text }).optional(),
  retry: z
    .object({ attempts: z.int().min(0).optional(), backoff: text, codes: z.array(z.int()).optional() })
    .optional(),
};

const grpcRule = {
  ...requestRule,
  matches: list({
    method: z.object({ type: text, service: text, method: text }).optional(),
    headers: valueMatches,
  }),
};

const route = {
  parentRefs: list({ ...ref, sectionName: text, port: port.optional() }),
  useDefaultGateways: scope,
};
const typed = { group: z.string(), kind: z.string() };

const backendTlsPolicy = z.object({
  targetRefs: z.array(z.object({ ...typed, name: z.string(), sectionName: text })),
  validation: z.object({
    hostname: z.string(),
    caCertificateRefs: list({ ...typed, name: z.string() }),
    wellKnownCACertificates: text,
    subjectAltNames: list({ type: z.enum(["Hostname", "URI"]), hostname: text, uri: text }),
  }),
  options: labels,
});

const referenceGrant = z.object({
  from: z.array(z.object({ ...typed, namespace: z.string() })),
  to: z.array(z.object({ ...typed, name: text })),
});

/** The shape of the `spec` of each kind of the Gateway API that is served. */
export const gatewaySpecs: readonly [Kind, z.ZodType][] = [
  [GatewayClass, z.object({ controllerName: z.string(), description: text, parametersRef: unread })],
  [Gateway, gateway],
  [ListenerSet, z.object({ parentRef: z.object(ref), listeners: z.array(listener) })],
  [HTTPRoute, z.object({ ...route, hostnames: texts, rules: list(httpRule) })],
  [GRPCRoute, z.object({ ...route, hostnames: texts, rules: list(grpcRule) })],
  [TLSRoute, z.object({ ...route, hostnames: texts, rules: list(connectionRule) })],
  [TCPRoute, z.object({ ...route, rules: list(connectionRule) })],
  [BackendTLSPolicy, backendTlsPolicy],
  [ReferenceGrant, referenceGrant],
];
