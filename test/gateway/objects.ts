import type { Manifest } from "../harness/index.js";

export const CONTROLLER = "haproxy-ingress.github.io/controller";

/** An object of the Gateway API, at the version that its release 1.5 serves. */
export function object(kind: string, name: string, spec: Manifest): Manifest {
  const version = kind === "TCPRoute" ? "v1alpha2" : "v1";
  return { apiVersion: `gateway.networking.k8s.io/${version}`, kind, metadata: { name }, spec };
}

export const gatewayClass = (name = "certloom", spec: Manifest = {}) =>
  object("GatewayClass", name, { controllerName: CONTROLLER, ...spec });

export const gateway = (listeners: Manifest[], spec: Manifest = {}, name = "edge") =>
  object("Gateway", name, { gatewayClassName: "certloom", listeners, ...spec });

export const listenerSet = (name: string, listeners: Manifest[], namespace?: string, parent = "edge") =>
  object("ListenerSet", name, { parentRef: { name: parent, namespace }, listeners });

export const http = (more: Manifest = {}) => ({ name: "http", port: 80, protocol: "HTTP", ...more });

export const https = (hostname: string | undefined, certificateRefs: Manifest[], more: Manifest = {}) => ({
  ...{ name: "https", port: 443, protocol: "HTTPS", hostname },
  tls: { certificateRefs },
  ...more,
});

/** A route on the Gateway `edge` of its own namespace. */
export const route = (kind: string, name: string, spec: Manifest) =>
  object(kind, name, { parentRefs: [{ name: "edge" }], ...spec });

export const backend = (name: string, more: Manifest = {}) => ({ name, port: 80, ...more });

/** A rule that sends what matches to one Service. */
export const to = (name: string, ...matches: Manifest[]) => ({
  ...(matches.length > 0 && { matches }),
  backendRefs: [backend(name)],
});

export const prefix = (value: string) => ({ path: { type: "PathPrefix", value } });
export const exact = (value: string) => ({ path: { type: "Exact", value } });

export const grant = (from: [kind: string, namespace: string], kind: string, name?: string) =>
  object("ReferenceGrant", "grant", {
    from: [{ group: "gateway.networking.k8s.io", kind: from[0], namespace: from[1] }],
    to: [{ group: "", kind, name }],
  });

/** Grants that each differ in one field from one that lets `fromKind` of a namespace use any `toKind`. */
export function nearMisses(fromKind: string, namespace: string, toKind: string): Manifest[] {
  const from = { group: "gateway.networking.k8s.io", kind: fromKind, namespace };
  const to = { group: "", kind: toKind };
  return [
    [{ group: "example.test" }, {}],
    [{ kind: "UDPRoute" }, {}],
    [{ namespace: "elsewhere" }, {}],
    [{}, { group: "example.test" }],
    [{}, { kind: "ConfigMap" }],
    [{}, { name: "another" }],
  ].map(([otherFrom, otherTo], index) =>
    object("ReferenceGrant", `miss-${index}`, {
      from: [{ ...from, ...otherFrom }],
      to: [{ ...to, ...otherTo }],
    }),
  );
}
