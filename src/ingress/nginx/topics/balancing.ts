import type { Settings } from "../../keys/settings.js";
import { boolean, matching, oneLine, oneOf, token, wholeNumber } from "../../keys/values.js";
import type { Backend } from "../../model/backend.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { templateOfKey } from "../variables.js";

const keys = {
  algorithm: annotation("load-balance", oneOf("round_robin", "ewma"), "How an endpoint is chosen.", {
    scope: "backend",
    differs: "`ewma` picks the endpoint with the fewest open requests.",
    differsIf: (values) => values.get("load-balance") === "ewma",
  }),
  hash: annotation("upstream-hash-by", oneLine, "Chooses the endpoint by a consistent hash of this text."),
  subset: annotation("upstream-hash-by-subset", boolean, "Spreads each key over a few endpoints.", {
    differs: "The sets of two keys may overlap, and a set may be smaller than its size.",
  }),
  subsetSize: annotation(
    "upstream-hash-by-subset-size",
    wholeNumber(1, 1000),
    "The number of endpoints in a set.",
    { default: "3" },
  ),
};

const cookie = {
  affinity: annotation("affinity", oneOf("cookie"), "Keeps each client with one endpoint, by a cookie."),
  mode: annotation(
    "affinity-mode",
    oneOf("balanced", "persistent"),
    "Whether new endpoints take over some sessions, or none.",
    { default: "balanced" },
  ),
  withCanary: annotation(
    "affinity-canary-behavior",
    oneOf("sticky", "legacy"),
    "On a canary: whether its clients stay with it.",
    { default: "sticky" },
  ),
  name: annotation("session-cookie-name", token, "The cookie's name.", { default: "INGRESSCOOKIE" }),
  path: annotation(
    "session-cookie-path",
    matching(/^\/[!-:<-[\]-~]*$/, "a path"),
    "Its `Path`. That of the rule unless set.",
  ),
  domain: annotation("session-cookie-domain", matching(/^[\w.-]+$/, "a domain"), "Its `Domain`."),
  maxAge: annotation("session-cookie-max-age", wholeNumber(), "Its `Max-Age`."),
  expires: annotation("session-cookie-expires", wholeNumber(), "Its `Expires`, in seconds from now."),
  secure: annotation("session-cookie-secure", boolean, "Makes it `Secure` over plain HTTP too."),
  sameSite: annotation("session-cookie-samesite", oneOf("None", "Lax", "Strict"), "Its `SameSite`."),
  sparesOld: annotation(
    "session-cookie-conditional-samesite-none",
    boolean,
    "Leaves out `SameSite=None` for the old browsers that misread it.",
  ),
  changeOnFailure: annotation(
    "session-cookie-change-on-failure",
    boolean,
    "Moves a session permanently when its endpoint fails.",
    { differs: "A request whose endpoint has failed goes to another even without it." },
  ),
};

/** The suffixes of a session cookie that tell whether the main backend or the canary set it. */
export const SESSION_MARKS = { main: "m", canary: "c" };

/** The name of the session cookie, if there is one. */
export function sessionCookieOf(settings: Settings): string | undefined {
  return settings.get(cookie.affinity) && settings.get(cookie.name);
}

/** A canary has the affinity of its main Ingress, unless it asks for the old behaviour. */
export function affinitySettingsOf(main: Settings, canary: Settings | undefined): Settings {
  return canary?.get(cookie.withCanary) === "legacy" ? canary : main;
}

function addAffinity(backend: Backend, context: RouteContext): boolean {
  const { location, canary } = context;
  const settings = affinitySettingsOf(context.settings, canary?.settings);
  const name = sessionCookieOf(settings);
  if (!name) return false;

  const namesEndpoint = settings.get(cookie.mode) === "persistent" || settings.get(cookie.changeOnFailure);
  backend.policies.push({
    type: "sessionCookie",
    name,
    holds: namesEndpoint ? "endpoint" : "key",
    mark: canary ? SESSION_MARKS.canary : SESSION_MARKS.main,
    path: settings.get(cookie.path) ?? (/^[\w./~-]+$/.test(location.path) ? location.path : "/"),
    domain: settings.get(cookie.domain),
    maxAge: settings.get(cookie.maxAge),
    expiresIn: settings.get(cookie.expires),
    alwaysSecure: settings.get(cookie.secure),
    sameSite: settings.get(cookie.sameSite),
    sparesOldBrowsers: settings.get(cookie.sparesOld),
  });
  return true;
}

export const nginxBalancing: AnnotationTopic = {
  title: "Affinity and balancing",
  annotations: [...Object.values(cookie), ...Object.values(keys)],

  apply(backend, context) {
    if (addAffinity(backend, context)) return;
    const settings = context.canary?.settings ?? context.settings;
    const key = templateOfKey(keys.hash, { ...context, settings });
    const spread = settings.get(keys.subset)
      ? [" ", { field: "random", below: settings.get(keys.subsetSize) } as const]
      : [];
    if (key) backend.balancing = { by: "hash", key: [...key, ...spread] };
    else
      backend.balancing = { by: settings.get(keys.algorithm) === "ewma" ? "leastConnections" : "roundRobin" };
  },
};
