import type { Settings } from "../../keys/settings.js";
import { boolean, listOf, matching, redirectCode, urlPath } from "../../keys/values.js";
import { type Backend, newBackend } from "../../model/backend.js";
import type { Policy } from "../../model/policies.js";
import type { Template, Variable } from "../../model/template.js";
import { proxySettings } from "../../sources/proxy-settings.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { header, templateOfKey } from "../variables.js";

const address = matching(/^(\/|\$|[a-z][\w+.-]*:)[!-~]*$/i, "a URL or a path, without blanks");
const everywhere = { scope: "backend" } as const;

const keys = {
  https: annotation("ssl-redirect", boolean, "Redirects HTTP to HTTPS if the host is listed under `tls`.", {
    ...everywhere,
    default: "true",
  }),
  forceHttps: annotation("force-ssl-redirect", boolean, "Does so for any host.", everywhere),
  keepSlash: annotation("preserve-trailing-slash", boolean, "Keeps a last `/` in that redirect.", everywhere),
  withPort: annotation("use-port-in-redirects", boolean, "Names the proxy's own port in it.", everywhere),
  permanent: annotation("permanent-redirect", address, "Answers with a redirect to this address.", {
    guards: true,
  }),
  permanentCode: annotation("permanent-redirect-code", redirectCode, "Its status.", { default: "301" }),
  temporal: annotation("temporal-redirect", address, "The same. It goes before `permanent-redirect`.", {
    guards: true,
  }),
  temporalCode: annotation("temporal-redirect-code", redirectCode, "Its status.", { default: "302" }),
  relative: annotation(
    "relative-redirects",
    boolean,
    "Leaves the scheme and the host out of the proxy's own redirects to a path.",
    everywhere,
  ),
  noHttps: annotation(
    "no-tls-redirect-locations",
    listOf(urlPath),
    "Paths that are not redirected to HTTPS.",
    {
      scope: "global",
    },
  ),
};

export const appRoot = annotation(
  "app-root",
  matching(/^\/[!-#%-~]*$/, "a path without variables"),
  "Redirects `/` to this path, with 302.",
);

export const fromToWww = annotation(
  "from-to-www-redirect",
  boolean,
  "Redirects the name with `www.`, or without it, to the host, unless an Ingress has that name.",
  { scope: "host" },
);

export const redirectStatus = annotation(
  "http-redirect-code",
  redirectCode,
  "The status of redirects to HTTPS, and from or to `www.`.",
  { scope: "global", default: "308" },
);

const SCHEME: Template = [{ field: "scheme" }, "://"];

/** The request's path and query, as ingress-nginx puts them in a redirect to another scheme or name. */
export function restOfAddress(settings: Settings): Variable {
  return { field: "pathAndQuery", transforms: settings.get(keys.keepSlash) ? [] : ["withoutTrailingSlash"] };
}

/** nginx puts the scheme and the host before a path that it redirects to. */
export function locationOf(target: Template, settings: Settings): Template {
  const [first] = target;
  const isPath = typeof first === "string" ? first.startsWith("/") : first?.field === "path";
  if (!isPath || settings.get(keys.relative)) return target;
  return [
    ...SCHEME,
    ...(settings.get(keys.withPort) ? [header("host")] : [{ field: "host" } as const]),
    ...target,
  ];
}

function addHttpsRedirect(backend: Backend, { settings, host, location, view }: RouteContext): void {
  const isWanted = settings.get(keys.forceHttps) || (settings.get(keys.https) && host.listedForTls);
  if (!isWanted || settings.get(keys.noHttps)?.some((start) => location.path.startsWith(start))) return;

  const listener = view.shared(proxySettings).listeners.find(({ protocol }) => protocol === "https");
  const port = settings.get(keys.withPort) && listener ? `:${listener.port}` : "";
  backend.policies.push({
    type: "httpsRedirect",
    status: settings.get(redirectStatus),
    location: ["https://", { field: "host" }, port, restOfAddress(settings)],
  });
}

export const nginxRedirects: AnnotationTopic = {
  title: "Redirects",
  annotations: [...Object.values(keys), appRoot, fromToWww, redirectStatus],

  apply(backend, context) {
    const { settings } = context;
    const temporal = templateOfKey(keys.temporal, context);
    const target = temporal ?? templateOfKey(keys.permanent, context);
    if (!target) return addHttpsRedirect(backend, context);

    const status = settings.get(temporal ? keys.temporalCode : keys.permanentCode);
    backend.policies.push(...onlyRedirecting(status, locationOf(target, settings)));
  },
};

/**
 * Policies that redirect every request. ACME challenges are never redirected, so they get 404 instead of
 * reaching the endpoint.
 */
export function onlyRedirecting(status: number, location: Template): Policy[] {
  return [
    { type: "redirect", status, location },
    { type: "respond", status: 404 },
  ];
}

/** A backend that does nothing but redirect. */
export function redirectingBackend(status: number, location: Template): Backend {
  return { ...newBackend("_redirect"), policies: onlyRedirecting(status, location) };
}
