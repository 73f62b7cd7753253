import type { Certificate } from "../../api/cert-manager/certificate.js";
import { SERVED_BY_ANNOTATION } from "../../api/certloom/served.js";
import type { EndpointSlice, ServicePort } from "../../api/kubernetes/services.js";

/** One entry of the annotation. */
export interface ServiceEntry {
  readonly service: string;
  /** The Service's port, by number or name. */
  readonly port: string;
}

/** An address and the port that it listens on. */
export interface ServerAddress {
  readonly host: string;
  readonly port: number;
}

/** The entries of `certloom.dev/served-by`, and those that cannot be read. */
export function servedBy({ metadata }: Certificate): { entries: ServiceEntry[]; malformed: string[] } {
  const entries: ServiceEntry[] = [];
  const malformed: string[] = [];
  for (const text of metadata.annotations?.[SERVED_BY_ANNOTATION]?.split(",") ?? []) {
    const [, service, port] = /^\s*([-a-z0-9]+)\s*:\s*([-a-z0-9]+)\s*$/.exec(text) ?? [];
    if (service && port) entries.push({ service, port });
    else if (text.trim()) malformed.push(text.trim());
  }
  return { entries, malformed };
}

/** The TCP port of a Service that an entry means. */
export function portMeant(ports: readonly ServicePort[], wanted: string): ServicePort | undefined {
  return ports.find(
    ({ name, port, protocol = "TCP" }) => protocol === "TCP" && (name === wanted || String(port) === wanted),
  );
}

/** A slice's ready endpoints, by the name of the Service port. An unknown readiness counts as ready. */
export function readyEndpoints({ ports, endpoints }: EndpointSlice): Map<string, ServerAddress[]> {
  const hosts = (endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false)
    .flatMap(({ addresses }) => addresses[0] ?? []);
  return new Map(
    (ports ?? []).map(({ name = "", port }) => [name, port ? hosts.map((host) => ({ host, port })) : []]),
  );
}
