import { isIP } from "node:net";
import { bySecret, Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { SERVED, SERVED_BY_ANNOTATION, type ServedReason } from "../../api/certloom/served.js";
import { conditionOf } from "../../api/condition.js";
import { Gateway, ListenerSet, parentOf } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../api/kubernetes/reference-grant.js";
import {
  EndpointSlice,
  SERVICE_NAME_LABEL,
  Service,
  type ServicePort,
} from "../../api/kubernetes/services.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";
import {
  type Front,
  frontLabel,
  ingressFronts,
  isPermitted,
  listenerFronts,
  namesPresented,
} from "../fronts.js";
import { plainestOf } from "../host-names.js";
import type { ProbeTarget } from "./probe.js";
import { portMeant, readyEndpoints, type ServerAddress, type ServiceEntry, servedBy } from "./served-by.js";

/** A server that should present a certificate. */
export interface CheckedServer extends ProbeTarget {
  /** The object that says so, such as `Ingress shop/web`. */
  readonly source: string;
}

/** Why some places are not known. */
export interface UnknownPlace {
  readonly reason: Extract<ServedReason, "NoEndpoints" | "Misconfigured">;
  readonly source: string;
  readonly message: string;
}

/** Where Ingresses and Gateways are reached. */
export interface FrontOptions {
  readonly ingressPort: number;
  /** In a folder, where the only proxy is our own: its address, or `false` while it does not run. */
  readonly ownProxy?: string | false;
}

const HTTPS_PORT = 443;

/** Knows where each Certificate should be served. Services and their slices are read only when named. */
export class Places {
  readonly watches: readonly Watch[];

  readonly #options: FrontOptions;
  readonly #gateways: Cache<Gateway>;
  readonly #grantsIn: Index<ReferenceGrant>;
  readonly #services: Reader<Service, ServicePort[]>;
  readonly #slices: Reader<EndpointSlice, Map<string, ServerAddress[]>>;
  readonly #slicesOf: Index<KubeObject>;
  readonly #certificatesOf: Index<Certificate>;
  readonly #using: { ingresses: Index<Ingress>; gateways: Index<Gateway>; sets: Index<ListenerSet> };

  constructor(runtime: Runtime, options: FrontOptions) {
    const certificates = runtime.cache(Certificate);
    const ingresses = runtime.cache(Ingress);
    const sets = runtime.cache(ListenerSet);
    const grants = runtime.cache(ReferenceGrant);
    this.#options = options;
    this.#gateways = runtime.cache(Gateway);
    this.#grantsIn = grants.index(({ metadata }) => [metadata.namespace ?? ""]);
    this.#services = runtime.reader(Service, ({ spec }) => spec?.ports ?? []);
    this.#slices = runtime.reader(EndpointSlice, readyEndpoints);
    this.#slicesOf = this.#slices.cache.index((slice) => [serviceOfSlice(slice)]);
    this.#certificatesOf = certificates.index(bySecret);

    const ofIngress = (ingress: Ingress): string[] => secretKeys(ingressFronts(ingress));
    const ofListeners = (holder: Gateway | ListenerSet): string[] =>
      secretKeys(listenerFronts(holder, undefined));
    this.#using = {
      ingresses: ingresses.index(ofIngress),
      gateways: this.#gateways.index(ofListeners),
      sets: sets.index(ofListeners),
    };

    const setsOf = sets.index((set) => [keyOf(parentOf(set))]);
    const naming = certificates.index((certificate) =>
      servedBy(certificate).entries.map(({ service }) => `${certificate.metadata.namespace}/${service}`),
    );
    const writing = (secrets: string[]): ObjectRef[] => secrets.flatMap((key) => this.writersOf(key));
    const ofGateway = (gateway: Gateway): string[] =>
      [gateway, ...setsOf(keyOf(gateway.metadata))].flatMap(ofListeners);
    const inNamespaceOf = ({ metadata }: KubeObject): string[] =>
      [...this.#gateways.list(), ...sets.list()]
        .flatMap(ofListeners)
        .filter((key) => key.startsWith(`${metadata.namespace}/`));
    const optional = true;

    this.watches = [
      watch(certificates, (certificate) => (this.concerns(certificate) ? [certificate.metadata] : [])),
      watch(ingresses, (ingress) => writing(ofIngress(ingress)), { optional }),
      watch(this.#gateways, (gateway) => writing(ofGateway(gateway)), { optional }),
      watch(sets, (set) => writing(ofListeners(set)), { optional }),
      watch(grants, (grant) => writing(inNamespaceOf(grant)), { optional }),
      watch(this.#services.cache, ({ metadata }) => refs(naming(keyOf(metadata)))),
      watch(this.#slices.cache, (slice) => refs(naming(serviceOfSlice(slice))), { optional }),
    ];
  }

  /** Whether a Certificate may have a place, or says that it had. All others cost no more than this. */
  concerns(certificate: Certificate): boolean {
    return (
      certificate.metadata.annotations?.[SERVED_BY_ANNOTATION] !== undefined ||
      conditionOf(certificate, SERVED) !== undefined ||
      this.#frontsOf(certificate).some(({ addresses }) => addresses.length > 0)
    );
  }

  /** The Certificates of concern that write the Secret with this key. */
  writersOf(secret: string): ObjectRef[] {
    return refs(this.#certificatesOf(secret).filter((certificate) => this.concerns(certificate)));
  }

  /** Every place of a Certificate, each once and in a stable order. `dnsNames` are those that it was given. */
  async of(
    certificate: Certificate,
    dnsNames: readonly string[],
  ): Promise<{ places: CheckedServer[]; unknownPlaces: UnknownPlace[] }> {
    const { entries, malformed } = servedBy(certificate);
    const ownName = plainestOf(dnsNames);
    const found = this.#frontsOf(certificate).flatMap((front) => this.#placesOfFront(front, dnsNames));
    const unknownPlaces: UnknownPlace[] = malformed.map((text) => ({
      reason: "Misconfigured",
      source: SERVED_BY_ANNOTATION,
      message: `"${text.slice(0, 80)}" in ${SERVED_BY_ANNOTATION} is not SERVICE:PORT, such as web:443`,
    }));

    for (const entry of entries) {
      const source = `Service ${certificate.metadata.namespace}/${entry.service}:${entry.port}`;
      const endpoints = await this.#endpointsOf(certificate.metadata.namespace, entry, source);
      if ("reason" in endpoints) unknownPlaces.push(endpoints);
      else found.push(...endpoints.map((each) => ({ ...each, source, serverName: serverNameFor(ownName) })));
    }

    const sorted = found.toSorted((a, b) => (placeLabel(a) < placeLabel(b) ? -1 : 1));
    const byTarget = new Map(
      sorted.map((place) => [`${place.host} ${place.port} ${place.serverName}`, place]),
    );
    return { places: [...byTarget.values()], unknownPlaces };
  }

  #frontsOf(certificate: Certificate): Front[] {
    const { ownProxy } = this.#options;
    if (ownProxy === false) return [];
    const secret = secretOf(certificate);
    const key = keyOf(secret);
    const { ingresses, gateways, sets } = this.#using;
    return [
      ...ingresses(key).flatMap(ingressFronts),
      ...gateways(key).flatMap((gateway) => listenerFronts(gateway, gateway)),
      ...sets(key).flatMap((set) => listenerFronts(set, this.#gateways.get(parentOf(set)))),
    ].filter(
      (front) => keyOf(front.secret) === key && isPermitted(front, this.#grantsIn(secret.namespace ?? "")),
    );
  }

  #placesOfFront(front: Front, dnsNames: readonly string[]): CheckedServer[] {
    const { ingressPort, ownProxy } = this.#options;
    const names = namesPresented(front, dnsNames);
    // Our own proxy serves a listener's port 443 where it serves Ingresses.
    const listed = front.listener?.port;
    const port = listed === undefined || (ownProxy && listed === HTTPS_PORT) ? ingressPort : listed;
    return front.addresses.flatMap((address) =>
      names.map((name) => ({
        source: frontLabel(front),
        host: ownProxy || address,
        port,
        serverName: serverNameFor(name),
      })),
    );
  }

  async #endpointsOf(
    namespace: string | undefined,
    entry: ServiceEntry,
    source: string,
  ): Promise<ServerAddress[] | UnknownPlace> {
    const ref = { namespace, name: entry.service };
    const ports = await this.#services.read(ref);
    const port = ports && portMeant(ports, entry.port);
    if (!port) {
      const fault = ports ? `has no TCP port ${entry.port}` : "does not exist";
      return {
        reason: "Misconfigured",
        source: SERVED_BY_ANNOTATION,
        message: `Service ${keyOf(ref)}, named in ${SERVED_BY_ANNOTATION}, ${fault}`,
      };
    }

    const slices = await Promise.all(
      this.#slicesOf(keyOf(ref)).map(({ metadata }) => this.#slices.read(metadata)),
    );
    const endpoints = slices.flatMap((slice) => slice?.get(port.name ?? "") ?? []);
    return endpoints.length > 0
      ? endpoints
      : { reason: "NoEndpoints", source, message: `${source} has no ready endpoint` };
  }
}

/** `192.0.2.1:443 (Ingress shop/web, as shop.example.com)`. */
export function placeLabel({ host, port, source, serverName }: CheckedServer): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port} (${source}${serverName ? `, as ${serverName}` : ""})`;
}

/** Server name indication takes neither a wildcard nor an address (RFC 6066, 3). */
function serverNameFor(name: string | undefined): string | undefined {
  return name && !isIP(name) ? name.replace(/^\*/, "certloom-probe") : undefined;
}

function serviceOfSlice({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.labels?.[SERVICE_NAME_LABEL]}`;
}

function secretKeys(fronts: readonly Front[]): string[] {
  return fronts.map(({ secret }) => keyOf(secret));
}

function refs(objects: readonly KubeObject[]): ObjectRef[] {
  return objects.map(({ metadata }) => metadata);
}
