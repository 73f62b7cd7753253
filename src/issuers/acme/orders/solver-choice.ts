import type { AcmeSolver } from "../../../api/acme/solver.js";
import { matchesLabels } from "../../../api/label-selector.js";
import { canonicalName } from "../dns/nameserver.js";

/** What a solver is chosen for. */
export interface SolverCriteria {
  /** With `*.` for a wildcard. */
  readonly name: string;
  /** The types of challenge that the server offers, such as `dns-01`. */
  readonly offered: readonly string[];
  readonly labels?: Record<string, string>;
}

/** The type of challenge that a solver answers, as the server names it. */
export function challengeType(solver: AcmeSolver): "http-01" | "dns-01" {
  return solver.dns01 ? "dns-01" : "http-01";
}

/** The most specific solver: by exact name, then longest zone, then most labels, then the first listed. */
export function chooseSolver(solvers: readonly AcmeSolver[], need: SolverCriteria): AcmeSolver | undefined {
  const candidates = solvers
    .filter((solver) => need.offered.includes(challengeType(solver)))
    .flatMap((solver) => {
      const match = matchOf(solver, need);
      return match ? [{ solver, ...match }] : [];
    });
  return candidates.sort((a, b) => b.exact - a.exact || b.zone - a.zone || b.labels - a.labels)[0]?.solver;
}

/** How closely a solver's selector fits, if every part that it has does. */
function matchOf({ selector = {} }: AcmeSolver, need: SolverCriteria) {
  const { dnsNames = [], dnsZones = [], matchLabels = {} } = selector;
  const name = canonicalName(need.name);
  const zones = dnsZones.map(canonicalName).filter((zone) => name === zone || name.endsWith(`.${zone}`));

  if (dnsNames.length > 0 && !dnsNames.map(canonicalName).includes(name)) return undefined;
  if (dnsZones.length > 0 && zones.length === 0) return undefined;
  if (!matchesLabels({ matchLabels }, need.labels)) return undefined;
  return {
    exact: dnsNames.length > 0 ? 1 : 0,
    zone: Math.max(0, ...zones.map((zone) => zone.length)),
    labels: Object.keys(matchLabels).length,
  };
}

const PREFIX = "acme.cert-manager.io/http01-";

/** A solver with what a Certificate's annotations say of its route. */
export function withOverrides(solver: AcmeSolver, annotations: Record<string, string> = {}): AcmeSolver {
  const { ingress, gatewayHTTPRoute } = solver.http01 ?? {};

  const name = annotations[`${PREFIX}override-ingress-name`];
  const ingressClassName = annotations[`${PREFIX}override-ingress-ingressclassname`];
  const legacyClass = annotations[`${PREFIX}override-ingress-class`];
  const route =
    (name && { name }) ||
    (ingressClassName && { ingressClassName }) ||
    (legacyClass && { class: legacyClass });
  if (ingress && route) {
    const { name: _name, class: _class, ingressClassName: _className, ...rest } = ingress;
    return { ...solver, http01: { ingress: { ...rest, ...route } } };
  }

  const namespace = annotations[`${PREFIX}parentrefnamespace`];
  const parent = { name: annotations[`${PREFIX}parentrefname`], kind: annotations[`${PREFIX}parentrefkind`] };
  if (gatewayHTTPRoute && !gatewayHTTPRoute.parentRefs?.length && parent.name) {
    const parentRefs = [
      {
        group: "gateway.networking.k8s.io",
        kind: parent.kind || "Gateway",
        name: parent.name,
        ...(namespace && { namespace }),
      },
    ];
    return { ...solver, http01: { gatewayHTTPRoute: { ...gatewayHTTPRoute, parentRefs } } };
  }
  return solver;
}
