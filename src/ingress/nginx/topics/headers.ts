import { boolean, listOf, matching, token, wholeNumber } from "../../keys/values.js";
import type { Header, Policy } from "../../model/policies.js";
import type { Template } from "../../model/template.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { refuse, refuseIfOverruled } from "../layers.js";
import { headersNamedBy, readSnippet, requestHeader, responseHeader } from "../snippets.js";
import { anyText, nameOfObject } from "../values.js";
import { REQUEST_ID_HEADER } from "../variables.js";

const global = { scope: "global" } as const;
const on = { ...global, default: "true" };

const usual = {
  requestId: annotation("generate-request-id", boolean, "Gives a request without `X-Request-ID` one.", on),
  originalUri: annotation("proxy-add-original-uri-header", boolean, "Sets `X-Original-URI`.", global),
  underscores: annotation(
    "enable-underscores-in-headers",
    boolean,
    "Passes on headers with `_` in their names, which are dropped otherwise.",
    global,
  ),
  hsts: annotation("hsts", boolean, "Sets `Strict-Transport-Security` over HTTPS.", on),
  hstsAge: annotation("hsts-max-age", wholeNumber(), "Its `max-age`.", { ...global, default: "31536000" }),
  hstsSubdomains: annotation("hsts-include-subdomains", boolean, "Its `includeSubDomains`.", on),
  hstsPreload: annotation("hsts-preload", boolean, "Its `preload`.", global),
  hidden: annotation("hide-headers", listOf(token), "Headers to remove from responses.", global),
  gzip: annotation("use-gzip", boolean, "Compresses responses.", global),
  gzipTypes: annotation(
    "gzip-types",
    listOf(matching(/^[\w.+-]+\/[\w.+-]+$/, "a media type"), /\s/),
    "Their types, beside HTML.",
    {
      ...global,
      default:
        "application/javascript application/json application/xml image/svg+xml text/css text/javascript text/plain",
    },
  ),
  toClients: annotation("add-headers", nameOfObject, "A ConfigMap of headers for all responses.", global),
  toEndpoints: annotation(
    "proxy-set-headers",
    nameOfObject,
    "A ConfigMap of headers for all requests.",
    global,
  ),
};

const custom = annotation("custom-headers", nameOfObject, "A ConfigMap of headers for responses.", {
  guards: true,
});
const allowedCustom = annotation(
  "global-allowed-response-headers",
  listOf(token),
  "The only headers that `custom-headers` may set. Any, unless set.",
  { ...global, guards: true },
);

const snippets = {
  ofPath: annotation(
    "configuration-snippet",
    anyText,
    "Translated if it only sets headers. All else closes the route.",
  ),
  ofHost: annotation(
    "server-snippet",
    anyText,
    "The same for all paths of the host. All else closes the host.",
    {
      scope: "host",
    },
  ),
  allowed: annotation(
    "allow-snippet-annotations",
    boolean,
    "With `false`, any snippet closes its route.",
    on,
  ),
};

/** The ConfigMap's snippets, from the outermost. */
const operatorSnippets = ["http", "server", "location"].map((place) =>
  annotation(
    `${place}-snippet`,
    anyText,
    "Translated if it only sets headers. All else closes every route.",
    global,
  ),
);

function usualRequestHeaders(context: RouteContext): Policy[] {
  const { settings } = context;
  const scheme: Template = [{ field: "scheme" }];
  const originalUri: Header = ["X-Original-URI", [{ field: "pathAndQuery" }]];
  const set: Header[] = [
    ["X-Forwarded-Scheme", scheme],
    ["X-Scheme", scheme],
    ...(settings.get(usual.originalUri) ? [originalUri] : []),
  ];
  const withoutUnderscores = !settings.get(usual.underscores);
  return [
    ...(settings.get(usual.requestId) ? [{ type: "requestId", header: REQUEST_ID_HEADER } as const] : []),
    { type: "requestHeaders", beforeAuthentication: true, withoutUnderscores, remove: ["Proxy"], set },
    ...headersNamedBy(usual.toEndpoints, context).flatMap((header) => requestHeader(...header)),
  ];
}

function usualResponseHeaders(context: RouteContext): Policy[] {
  const { settings } = context;
  const hsts = [
    `max-age=${settings.get(usual.hstsAge)}`,
    ...(settings.get(usual.hstsSubdomains) ? ["includeSubDomains"] : []),
    ...(settings.get(usual.hstsPreload) ? ["preload"] : []),
  ];
  const set: Header[] = settings.get(usual.hsts) ? [["Strict-Transport-Security", [hsts.join("; ")]]] : [];
  const mediaTypes = ["text/html", ...settings.get(usual.gzipTypes)];
  return [
    ...(settings.get(usual.gzip) ? [{ type: "compression", mediaTypes } as const] : []),
    { type: "responseHeaders", onlyOverHttps: true, set },
    { type: "responseHeaders", remove: settings.get(usual.hidden) },
    ...headersNamedBy(usual.toClients, context).flatMap((header) => responseHeader(...header)),
  ];
}

function snippetPolicies(context: RouteContext): Policy[] {
  refuseIfOverruled(snippets.ofHost, context);
  const ofHost = { ...context, settings: context.host.settings };
  for (const [key, { settings }] of [
    [snippets.ofPath, context] as const,
    [snippets.ofHost, ofHost] as const,
  ]) {
    if (settings.origin(key) && !settings.get(snippets.allowed))
      refuse(key, settings, `is forbidden by ${snippets.allowed.name} in the ConfigMap`);
  }
  return [
    ...operatorSnippets.flatMap((key) => readSnippet(key, context)),
    ...readSnippet(snippets.ofHost, ofHost),
    ...readSnippet(snippets.ofPath, context),
  ];
}

function customHeaders(context: RouteContext): Policy[] {
  const { settings } = context;
  const allowed = settings.get(allowedCustom)?.map((name) => name.toLowerCase());
  return headersNamedBy(custom, context, true).flatMap(([name, value]) => {
    if (allowed && !allowed.includes(name.toLowerCase()))
      refuse(custom, settings, `sets ${name}, which ${allowedCustom.name} in the ConfigMap does not list`);
    return responseHeader(name, value);
  });
}

export const nginxHeaders: AnnotationTopic = {
  title: "Headers and snippets",
  annotations: [
    custom,
    ...Object.values(snippets),
    allowedCustom,
    ...Object.values(usual),
    ...operatorSnippets,
  ],

  apply({ policies }, context) {
    policies.push(
      ...usualRequestHeaders(context),
      ...usualResponseHeaders(context),
      ...snippetPolicies(context),
      ...customHeaders(context),
    );
  },
};
