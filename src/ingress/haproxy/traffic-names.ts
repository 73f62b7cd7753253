/** The names under which a backend's traffic is reported, in metrics and in logs. */
import type { KubeObject } from "../../api/object.js";
import type { Backend } from "../model/backend.js";

/** Whose traffic it is. `kind` and `route` name an Ingress or a route. What is unknown is empty. */
export interface TrafficNames {
  readonly namespace: string;
  readonly kind: string;
  readonly route: string;
  readonly service: string;
}

export const NAME_FIELDS = ["namespace", "kind", "route", "service"] as const;

/** Records that an Ingress or a route sends traffic to a backend. */
export interface BackendUse extends TrafficNames {
  readonly backendId: string;
  /** False if the proxy answers by itself, and for the first hop of two. */
  readonly needsEndpoints: boolean;
  /** False for the second hop, whose requests the first has counted. */
  readonly countsTraffic: boolean;
}

/** Routes with the same Service and settings share a backend. Its names list this many of them. */
const MOST_LISTED = 4;
const MANY = "(many)";

/** The use that an object makes of a backend. */
export function useOf(backendId: string, backend: Backend, owner: KubeObject | undefined): BackendUse {
  const answersItself = backend.policies.some(
    (policy) => policy.type === "respond" || (policy.type === "redirect" && !policy.onlyPath),
  );
  return {
    backendId,
    namespace: owner?.metadata.namespace ?? backend.service?.namespace ?? "",
    kind: owner?.kind ?? "",
    route: owner?.metadata.name ?? "",
    service: backend.service?.name ?? "",
    needsEndpoints: !answersItself,
    countsTraffic: true,
  };
}

/** The uses of some sites, by the ID of the backend. */
export function usesByBackend(
  sites: Iterable<{ readonly uses: readonly BackendUse[] }>,
): Map<string, BackendUse[]> {
  const byBackend = new Map<string, BackendUse[]>();
  for (const use of [...sites].flatMap(({ uses }) => uses)) {
    const known = byBackend.get(use.backendId);
    if (known) known.push(use);
    else byBackend.set(use.backendId, [use]);
  }
  return byBackend;
}

/** A unique key for a set of names. It needs no escaping in JSON or in a map. */
export function trafficKey(names: TrafficNames): string {
  return NAME_FIELDS.map((field) => names[field].replace(/[^\w.,()-]/g, "_")).join("/");
}

/** The names of a backend with these uses. It reads no more of them than it needs. */
export function namesOf(uses: Iterable<BackendUse>): TrafficNames {
  const distinct = new Map<string, BackendUse>();
  for (const use of uses) {
    if (use.countsTraffic) distinct.set(trafficKey(use), use);
    if (distinct.size > MOST_LISTED) break;
  }
  const listed = (field: keyof TrafficNames): string =>
    [...new Set([...distinct.values()].map((use) => use[field]))].sort().join();
  if (distinct.size <= MOST_LISTED)
    return {
      namespace: listed("namespace"),
      kind: listed("kind"),
      route: listed("route"),
      service: listed("service"),
    };

  const common = (field: keyof TrafficNames): string => (listed(field).includes(",") ? MANY : listed(field));
  return { namespace: common("namespace"), kind: common("kind"), route: MANY, service: common("service") };
}

/** A value of the map from which logs take names. The first field replaces the name of a spare. */
export function namesEntry(backendName: string, names: TrafficNames): string {
  return `${backendName}/${trafficKey(names)}`;
}
