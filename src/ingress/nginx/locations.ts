/** The paths of a host's Ingresses, as the locations that ingress-nginx makes of them. */
import type { Ingress } from "../../api/kubernetes/networking.js";
import { keyOf } from "../../api/object.js";
import type { View } from "../inputs/source.js";
import type { ServiceTarget } from "../keys/key.js";
import type { Settings } from "../keys/settings.js";
import { boolean, oneLine } from "../keys/values.js";
import { normalSpelling } from "../model/patterns.js";
import { byText } from "../model/precedence.js";
import { ANY_HOST, type HostPattern, isChallenge, type PathMatch } from "../model/routing.js";
import { LONGEST_PATH } from "../sources/ingress-host.js";
import { type PathRule, pathsOf, targetOf } from "../sources/ingress-rules.js";
import { annotation } from "./annotation.js";
import { nginxSettings } from "./layers.js";

export const useRegex = annotation(
  "use-regex",
  boolean,
  "Makes every path of the host a regular expression that ignores case. The longest text is tried first.",
  { default: "false" },
);

export const rewriteTarget = annotation(
  "rewrite-target",
  oneLine,
  "Replaces the path, with `$1` to `$9` for its groups. It may add a query, and a whole URL redirects. It implies `use-regex`.",
  { guards: true },
);

/** An Ingress that we serve, with its annotations over the ConfigMap. */
export interface NginxIngress {
  readonly ingress: Ingress;
  readonly settings: Settings;
}

/** One path of a host. */
export interface Location {
  /** Missing for what the operator sets up. */
  readonly ingress: Ingress | undefined;
  readonly settings: Settings;
  /** As the Ingress has it. */
  readonly path: string;
  readonly pathType: string;
  readonly target: ServiceTarget;
  /** The path as a regular expression, if it is one with groups to read. */
  readonly pattern?: string;
  /** It takes what no path of the host matches. */
  readonly isFallback?: boolean;
  readonly matches: readonly { readonly path: PathMatch; readonly rank: number }[];
}

/** After the paths of any Ingress, and before the proxy's default backend. */
const FALLBACK_RANK = 1.5;

const ROOT: PathMatch = { type: "prefix", value: "/" };

/** Whether a path is rewritten. */
export function isRewritten({ settings, path }: Pick<Location, "settings" | "path">): boolean {
  return (settings.origin(rewriteTarget)?.values.get(rewriteTarget.name)?.trim() ?? path) !== path;
}

/** Whether a path is an ACME solver's. */
export function isSolver({ path }: Pick<Location, "path">): boolean {
  return isChallenge({ type: "prefix", value: path }) && /^[\w./-]+$/.test(path);
}

type Draft = Omit<Location, "matches">;

function asksForRegex(draft: Draft): boolean {
  return draft.settings.get(useRegex) || isRewritten(draft);
}

/** An Ingress's paths on a host. An empty one is the root. */
export function rulesOf(
  ingress: Ingress,
  host: HostPattern,
): (PathRule & { path: string; pathType: string })[] {
  return pathsOf(ingress, host).map((rule) => ({
    ...rule,
    path: rule.path || "/",
    pathType: rule.pathType ?? "ImplementationSpecific",
  }));
}

function draftsOf(host: HostPattern, members: readonly NginxIngress[], view: View): Draft[] {
  const drafts = new Map<string, Draft>();
  for (const { ingress, settings } of members) {
    for (const { path, pathType, backend, isDefault } of rulesOf(ingress, host)) {
      if (isDefault) continue;
      if (!path.startsWith("/") || Buffer.byteLength(path) > LONGEST_PATH || /\p{Cc}/u.test(path)) {
        const rule = `must begin with / and be one line of at most ${LONGEST_PATH} bytes`;
        view.warn(
          ingress,
          "InvalidPath",
          `the path ${JSON.stringify(path.slice(0, 80))} ${rule}; it is ignored`,
        );
        continue;
      }
      const identity = `${path === "/" && pathType !== "Exact" ? "Prefix" : pathType} ${path}`;
      const winner = drafts.get(identity)?.ingress;
      if (winner) {
        const what = `the path ${path} of ${host || "any host"}`;
        view.warn(ingress, "RouteConflict", `${what} is taken by the Ingress ${keyOf(winner.metadata)}`);
        continue;
      }
      const target = targetOf(ingress, backend, "http", view.warn);
      drafts.set(identity, { ingress, settings, path, pathType, target });
    }
  }
  return [...drafts.values()];
}

const withSlash = (path: string): string => (path.endsWith("/") ? path : `${path}/`);

function plainMatches({ path, pathType }: Draft): PathMatch[] {
  const value = normalSpelling(path);
  const exact: PathMatch = { type: "exact", value };
  if (pathType === "Exact") return [exact];
  if (path === "/") return [ROOT];
  if (pathType === "Prefix" && !path.endsWith("/")) return [{ type: "prefix", value }];
  return [{ type: "begin", value, caseSensitive: true }];
}

/** A regular expression for paths in their normal spelling, in any case. */
function patternOf(path: string): string {
  const spelt = path.replace(/\\[^\w]|[ "%#]|[^\0-~]+/g, (found) => {
    const text = found.replace(/^\\/, "");
    const normal = normalSpelling(text);
    return normal === text ? found : `(?:${normal})`;
  });
  return `(?i)${spelt}`;
}

/** A path without any special character is found in the map, so it takes no reload. */
function regexMatch(text: string): PathMatch {
  if (/[.*+?()[\]{}|^$\\]/.test(text)) return { type: "regex", value: patternOf(text) };
  return { type: "begin", value: normalSpelling(text) };
}

/** Every path is tried as a regular expression, the longest text first. So `Exact` matches longer paths too. */
function regexLocations(drafts: readonly Draft[]): Location[] {
  const textsOf = (draft: Draft): string[] => {
    const { path, pathType } = draft;
    const isDoubled = pathType === "Prefix" && !asksForRegex(draft);
    return isDoubled ? [...new Set([withSlash(path), path])] : [path];
  };
  const entries = drafts
    .flatMap((draft) => textsOf(draft).map((text) => ({ draft, text })))
    .sort((a, b) => b.text.length - a.text.length || byText(b.text, a.text));

  return drafts.map((draft) => {
    if (isSolver(draft)) return plainLocation(draft);
    const matches = entries.flatMap((entry, index) =>
      entry.draft === draft
        ? [{ path: regexMatch(entry.text), rank: (index + 1) / (entries.length + 1) }]
        : [],
    );
    return { ...draft, matches, pattern: draft.path.includes("(") ? patternOf(draft.path) : undefined };
  });
}

function plainLocation(draft: Draft): Location {
  return { ...draft, matches: plainMatches(draft).map((path) => ({ path, rank: 0 })) };
}

/**
 * What takes the other requests of a host: a `defaultBackend`, else the proxy's, else a 404. It has the
 * annotations of the Ingress that it comes from, and keeps requests from falling through to other hosts.
 */
function fallbackOf(host: HostPattern, members: readonly NginxIngress[], view: View): Location[] {
  const withDefault = members.find(({ ingress }) => ingress.spec?.defaultBackend);
  const onlySolves = ({ ingress }: NginxIngress): boolean => {
    const rules = rulesOf(ingress, host);
    return rules.length > 0 && rules.every(isSolver);
  };
  const member = withDefault ?? (host === ANY_HOST ? undefined : members.find((each) => !onlySolves(each)));
  if (!member) return [];
  const { ingress, settings } = member;
  const target: ServiceTarget = ingress.spec?.defaultBackend
    ? targetOf(ingress, ingress.spec.defaultBackend, "http", view.warn)
    : { service: view.options.defaultBackend, mode: "http", owner: ingress };
  return [{ ...fallbackTo(target, view), ingress, settings }];
}

/** A location for all requests, of no Ingress. */
export function fallbackTo(target: ServiceTarget, view: View): Location {
  return {
    ingress: undefined,
    settings: nginxSettings(view),
    path: "/",
    pathType: "Prefix",
    target,
    isFallback: true,
    matches: [{ path: ROOT, rank: FALLBACK_RANK }],
  };
}

/** The locations of a host's Ingresses, which come with the oldest first. */
export function locationsOf(host: HostPattern, members: readonly NginxIngress[], view: View): Location[] {
  const drafts = draftsOf(host, members, view);
  const hasRegex = drafts.some((draft) => !isSolver(draft) && asksForRegex(draft));
  const locations = hasRegex ? regexLocations(drafts) : drafts.map(plainLocation);
  const hasRoot = drafts.some(({ path, pathType }) => path === "/" && (hasRegex || pathType !== "Exact"));
  return [...locations, ...(hasRoot ? [] : fallbackOf(host, members, view))];
}

/**
 * The locations of other namespaces' Ingresses. Their regular expressions must come before the host's own
 * `/`.
 */
export function guestLocationsOf(host: HostPattern, guests: readonly NginxIngress[], view: View): Location[] {
  const namespaceOf = ({ ingress }: NginxIngress): string | undefined => ingress.metadata.namespace;
  return [...new Set(guests.map(namespaceOf))]
    .flatMap((namespace) =>
      locationsOf(
        host,
        guests.filter((guest) => namespaceOf(guest) === namespace),
        view,
      ),
    )
    .filter(({ isFallback }) => !isFallback)
    .map((location) => ({
      ...location,
      matches: location.matches.map(({ path, rank }) => ({ path, rank: rank && rank - 1 })),
    }));
}
