import { keyOf } from "../../api/object.js";
import type { View } from "../inputs/source.js";
import type { ServiceTarget } from "../keys/key.js";
import { boolean, oneLine, token, wholeNumber } from "../keys/values.js";
import type { Backend } from "../model/backend.js";
import type { HostPattern, HttpRoute, RequestCondition } from "../model/routing.js";
import { targetOf } from "../sources/ingress-rules.js";
import { type AnnotationTopic, annotation } from "./annotation.js";
import { type Location, type NginxIngress, rulesOf } from "./locations.js";
import { affinitySettingsOf, SESSION_MARKS, sessionCookieOf } from "./topics/balancing.js";

const keys = {
  enabled: annotation(
    "canary",
    boolean,
    "Takes a share of the requests of another Ingress with the same namespace, host and path. That Ingress's annotations apply to the canary too.",
  ),
  header: annotation(
    "canary-by-header",
    token,
    "A header that picks the canary with `always`, and the other with `never`.",
  ),
  value: annotation(
    "canary-by-header-value",
    oneLine,
    "The value of that header that picks the canary. It replaces `always` and `never`.",
  ),
  pattern: annotation("canary-by-header-pattern", oneLine, "The same as a regular expression."),
  cookie: annotation(
    "canary-by-cookie",
    token,
    "A cookie with `always` or `never`. It counts after the header.",
  ),
  weight: annotation("canary-weight", wholeNumber(), "The canary's share of all other requests.", {
    default: "0",
  }),
  total: annotation(
    "canary-weight-total",
    wholeNumber(),
    "The weight that means all requests. At least 100.",
    {
      default: "100",
    },
  ),
};

export const canaries: AnnotationTopic = { title: "Canaries", annotations: Object.values(keys) };

export const isCanary = ({ settings }: NginxIngress): boolean => settings.get(keys.enabled) ?? false;

/** A path of a canary Ingress. */
export interface Canary extends NginxIngress {
  readonly target: ServiceTarget;
}

/** Pairs each canary path with its main location. If several canaries have one path, the oldest wins. */
export function pairCanaries(
  host: HostPattern,
  members: readonly NginxIngress[],
  locations: readonly Location[],
  view: View,
): Map<Location, Canary> {
  const pairs = new Map<Location, Canary>();
  for (const member of members) {
    const { ingress } = member;
    for (const { path, pathType, backend, isDefault = false } of rulesOf(ingress, host)) {
      const main = locations.find(
        (other) =>
          (other.isFallback ?? false) === isDefault && other.path === path && other.pathType === pathType,
      );
      const rival = main && pairs.get(main);
      const what = `the ${pathType} path ${path} of ${host || "any host"}`;
      if (!main || main.ingress?.metadata.namespace !== ingress.metadata.namespace) {
        if (!isDefault || host === "")
          view.warn(ingress, "CanaryIgnored", `no main Ingress of the canary's namespace has ${what}`);
      } else if (rival) {
        view.warn(
          ingress,
          "CanaryIgnored",
          `${what} has the canary ${keyOf(rival.ingress.metadata)} already`,
        );
      } else {
        pairs.set(main, { ...member, target: targetOf(ingress, backend, "http", view.warn) });
      }
    }
  }
  return pairs;
}

type Side = keyof typeof SESSION_MARKS;
type Choice = readonly [RequestCondition, Side];

const alwaysOrNever = (type: "header" | "cookie", name: string): Choice[] => [
  [{ type, name, value: "always" }, "canary"],
  [{ type, name, value: "never" }, "main"],
];

/** The conditions that choose a side before the weight is used, in order: session, header, cookie. */
function choicesOf(main: Location, { settings }: Canary): Choice[] {
  const sessions = { main: main.settings, canary: affinitySettingsOf(main.settings, settings) };
  const bySession = (["main", "canary"] as const).flatMap((side): Choice[] => {
    const name = sessionCookieOf(sessions[side]);
    return name ? [[{ type: "cookie", name, value: `\\|${SESSION_MARKS[side]}$`, regex: true }, side]] : [];
  });

  const [header, cookie, value] = [keys.header, keys.cookie, keys.value].map((key) => settings.get(key));
  const wanted = value ?? settings.get(keys.pattern);
  const byHeader = (name: string): Choice[] =>
    wanted
      ? [[{ type: "header", name, value: wanted, regex: !value }, "canary"]]
      : alwaysOrNever("header", name);
  return [
    ...bySession,
    ...(header ? byHeader(header) : []),
    ...(cookie ? alwaysOrNever("cookie", cookie) : []),
  ];
}

/** The routes that share one match between a main backend and its canary's. */
export function canaryRoutes(
  route: HttpRoute,
  main: Location,
  canary: Canary,
  backends: Readonly<Record<Side, Backend>>,
): HttpRoute[] {
  const total = Math.max(100, canary.settings.get(keys.total));
  const weight = Math.min(total, canary.settings.get(keys.weight));
  const choices = choicesOf(main, canary);
  return [
    ...choices.map(([condition, side], index) => ({
      ...route,
      conditions: [condition],
      priority: choices.length - index,
      backends: [{ backend: backends[side], weight: 1 }],
    })),
    {
      ...route,
      backends: [
        { backend: backends.main, weight: total - weight },
        { backend: backends.canary, weight },
      ],
    },
  ];
}
