import type { Ingress, IngressBackend, IngressPath } from "../../api/kubernetes/networking.js";
import { keyOf } from "../../api/object.js";
import { anyCovers, usableKeyPair } from "../inputs/certificates.js";
import type { View } from "../inputs/source.js";
import type { Backend } from "../model/backend.js";
import type { PemKeyPair } from "../model/material.js";
import { ANY_HOST, type HostPattern, type Warn } from "../model/routing.js";
import type { ServiceTarget } from "./service-backend.js";

/** A path of a rule, or an Ingress's default backend. */
export interface PathRule extends IngressPath {
  readonly isDefault?: boolean;
}

const patternOf = (host: string | undefined): HostPattern => (host ?? ANY_HOST).toLowerCase();

/** Every host that an Ingress says something about. */
export function hostsOf({ spec }: Ingress): HostPattern[] {
  const ruled = (spec?.rules ?? []).map((rule) => rule.host);
  const secured = (spec?.tls ?? []).flatMap((entry) => entry.hosts ?? []);
  return [...new Set([...ruled, ...secured, ...(spec?.defaultBackend ? [ANY_HOST] : [])].map(patternOf))];
}

/** An Ingress's paths on one host, then its default backend. */
export function pathsOf({ spec }: Ingress, host: HostPattern): PathRule[] {
  const rules = (spec?.rules ?? []).filter((rule) => patternOf(rule.host) === host);
  const paths: PathRule[] = rules.flatMap((rule) => rule.http?.paths ?? []);
  if (!spec?.defaultBackend) return paths;
  return [...paths, { path: "/", pathType: "Prefix", backend: spec.defaultBackend, isDefault: true }];
}

/** The Service port that a backend of an Ingress names. */
export function targetOf(
  ingress: Ingress,
  backend: IngressBackend,
  mode: Backend["mode"],
  warn: Warn,
): ServiceTarget {
  const named = backend?.service;
  if (!named) warn(ingress, "UnsupportedBackend", "a backend must be a service; a resource is not supported");
  return {
    service: named && { namespace: ingress.metadata.namespace, name: named.name },
    port: named?.port?.number || named?.port?.name,
    mode,
    owner: ingress,
  };
}

/** The entries of `spec.tls` that stand for a host, the closest first. One with no hosts stands for all. */
export function tlsEntriesOf({ spec }: Ingress, host: HostPattern): { secretName?: string }[] {
  const entries = (spec?.tls ?? []).map((entry) => ({ ...entry, hosts: (entry.hosts ?? []).map(patternOf) }));
  return [
    ...entries.filter(({ hosts }) => hosts.includes(host)),
    ...entries.filter(({ hosts }) => !hosts.includes(host) && anyCovers(hosts, host)),
    ...entries.filter(({ hosts }) => hosts.length === 0),
  ];
}

/** The first usable certificate that these Ingresses name for a host. */
export function certificateFor(
  host: HostPattern,
  ingresses: readonly Ingress[],
  view: View,
): PemKeyPair | undefined {
  for (const ingress of ingresses) {
    for (const { secretName } of tlsEntriesOf(ingress, host)) {
      const found = secretName && certificateIn(secretName, host, ingress, view);
      if (found) return found;
    }
  }
  return undefined;
}

function certificateIn(
  name: string,
  host: HostPattern,
  ingress: Ingress,
  view: View,
): PemKeyPair | undefined {
  const ref = { namespace: ingress.metadata.namespace, name };
  const secret = view.secret(ref);
  const { value, problem } = usableKeyPair(secret);
  const warn = (cause: string, outcome: string): void =>
    view.warn(
      ingress,
      "BadCertificate",
      `the Secret ${keyOf(ref)} cannot serve ${host || "any host"}: ${cause}; ${outcome}`,
    );

  if (value && host !== ANY_HOST && view.options.verifyHostname && !anyCovers(value.names, host)) {
    warn(`its certificate is for ${value.names.join(", ")}`, "the default certificate is served");
    return undefined;
  }
  if (problem)
    warn(problem, value ? "its last good certificate is served" : "the default certificate is served");
  return value;
}
