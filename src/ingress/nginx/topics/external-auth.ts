import { SECOND } from "../../../time/clock.js";
import type { ValueType } from "../../keys/key.js";
import type { Layer } from "../../keys/settings.js";
import { boolean, listOf, oneLine, oneOf, time, token } from "../../keys/values.js";
import type { ExternalAuth, Header } from "../../model/policies.js";
import type { Template } from "../../model/template.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { authServiceAt, serviceUrl } from "../auth-service.js";
import { nginxConfigMapLayer, nginxSettings } from "../layers.js";
import { headersNamedBy, readSnippet } from "../snippets.js";
import { anyText, nameOfObject, word } from "../values.js";
import { nginxTemplate, ownTemplate, templateOfKey } from "../variables.js";
import { locationOf } from "./redirects.js";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"] as const;

const cacheTimes = listOf<(readonly [status: number, seconds: number])[]>({
  expects: "statuses followed by a time, such as 200 401 5m",
  parse(text) {
    const words = text.split(/\s+/);
    const last = words.pop() ?? "";
    const length = time.parse(/^\d+$/.test(last) ? `${last}s` : last);
    if (length === undefined || !words.every((status) => /^[2-5]\d\d$/.test(status))) return undefined;
    return (words.length > 0 ? words : ["200"]).map((status) => [Number(status), Math.ceil(length / SECOND)]);
  },
});

const guarding = <T>(name: string, type: ValueType<T>, meaning: string) =>
  annotation(name, type, meaning, { guards: true });

const keys = {
  url: guarding(
    "auth-url",
    serviceUrl,
    "Asks this service about each request. 2xx lets it in, 401 and 403 go to the client, and all else gives 500.",
  ),
  method: guarding(
    "auth-method",
    oneOf(...METHODS),
    "The method of the request to the service. `GET` unless set.",
  ),
  signIn: guarding("auth-signin", word, "Where a client is sent after a 401."),
  signInParameter: annotation(
    "auth-signin-redirect-param",
    token,
    "The query parameter of `auth-signin` that gets the URL which the client asked for.",
    { default: "rd" },
  ),
  passed: guarding(
    "auth-response-headers",
    listOf(token),
    "The service's headers that go on to the endpoint.",
  ),
  extra: guarding("auth-proxy-set-headers", nameOfObject, "A ConfigMap of more headers for the service."),
  redirect: guarding("auth-request-redirect", oneLine, "The value of `X-Auth-Request-Redirect`."),
  snippet: guarding(
    "auth-snippet",
    anyText,
    "`proxy_set_header` for the service. All else closes the route.",
  ),
  alwaysCookie: annotation(
    "auth-always-set-cookie",
    boolean,
    "Hands the service's cookies to the client whatever the status, not only with a success or a redirect.",
  ),
  cacheKey: guarding("auth-cache-key", oneLine, "Remembers the service's answers under this key."),
  cacheTimes: annotation("auth-cache-duration", cacheTimes, "Which answers are remembered, and how long.", {
    default: "200 202 401 5m",
  }),
};

const useGlobal = annotation(
  "enable-global-auth",
  boolean,
  "Whether the ConfigMap's `global-auth-url` guards a path without `auth-url`.",
  { default: "true" },
);

/** The ConfigMap's keys that stand for these annotations on every Ingress. */
export const GLOBAL_AUTH_KEYS = Object.values(keys).map(({ name }) => `global-${name}`);

/** Whether a location asks a service. */
export function asksService({ settings, view }: Pick<RouteContext, "settings" | "view">): boolean {
  const hasGlobal = view.shared(nginxConfigMapLayer).values.has("global-auth-url");
  return settings.origin(keys.url) !== undefined || (hasGlobal && settings.get(useGlobal));
}

function withGlobalAuth(context: RouteContext): RouteContext {
  const layer = context.view.shared(nginxConfigMapLayer);
  const entries = [...layer.values].filter(([name]) => GLOBAL_AUTH_KEYS.includes(name));
  const values = new Map(entries.map(([name, value]) => [name.slice("global-".length), value]));
  const own: Layer = { ...layer, values, scopes: ["path"] };
  return { ...context, settings: nginxSettings(context.view, own) };
}

function questionHeaders(host: Template, context: RouteContext): Header[] {
  const own = (text: string): Template => ownTemplate(text, context);
  const { settings } = context;
  const withMethod: Header[] = [["X-Original-URI", own("$request_uri")]];
  const snippet = readSnippet(keys.snippet, context, ["proxy_set_header"]);
  const headers: Header[] = [
    ["Host", host],
    ["X-Original-URL", own("$scheme://$http_host$request_uri")],
    ["X-Original-Method", own("$request_method")],
    ["X-Sent-From", ["nginx-ingress-controller"]],
    ["X-Auth-Request-Redirect", templateOfKey(keys.redirect, context) ?? own("$request_uri")],
    ...(settings.get(keys.method) ? withMethod : []),
    ...headersNamedBy(keys.extra, context),
    ...snippet.flatMap((policy): readonly Header[] => {
      if (policy.type === "rewrite") return [["Host", policy.host ?? host]];
      if (policy.type !== "requestHeaders") return [];
      return [...(policy.remove ?? []).map((name): Header => [name, []]), ...(policy.set ?? [])];
    }),
  ];
  return [...new Map(headers.map((header) => [header[0].toLowerCase(), header])).values()];
}

function signInOf(context: RouteContext): ExternalAuth["signIn"] {
  const { settings } = context;
  const text = settings.get(keys.signIn);
  if (!text) return undefined;
  const parameter = settings.get(keys.signInParameter);
  const [, query] = text.split("?");
  const back = `${query ? "&" : "?"}${parameter}=$scheme://$http_host$escaped_request_uri`;
  const whole = new URLSearchParams(query).get(parameter) ? text : text + back;
  return { location: locationOf(nginxTemplate(whole, keys.signIn, context), settings), statuses: [401] };
}

function cacheOf(context: RouteContext): ExternalAuth["cache"] {
  const key = templateOfKey(keys.cacheKey, context);
  const place = ownTemplate("$host $location_path ", context);
  return key && { key: [...place, ...key], seconds: new Map(context.settings.get(keys.cacheTimes).flat()) };
}

/** The guard that asks a service, if the annotations or the ConfigMap have one. */
export function externalAuthOf(outer: RouteContext): ExternalAuth | undefined {
  if (!asksService(outer)) return undefined;
  const context = outer.settings.origin(keys.url) ? outer : withGlobalAuth(outer);
  const { settings, view } = context;
  const url = settings.get(keys.url);
  if (!url) return undefined;

  const isGuarded = (other: RouteContext["location"]): boolean => asksService({ ...other, view });
  const { service, host } = authServiceAt(url, keys.url, context, isGuarded);
  return {
    type: "externalAuth",
    service,
    method: settings.get(keys.method) ?? "GET",
    path: nginxTemplate(url.path, keys.url, context),
    shownHeaders: ["*"],
    extraHeaders: questionHeaders(host, context),
    passedHeaders: settings.get(keys.passed) ?? [],
    refusalHeaders: ["www-authenticate"],
    refusalStatuses: [401, 403],
    signIn: signInOf(context),
    cookies: settings.get(keys.alwaysCookie) ? "always" : "unlessError",
    cache: cacheOf(context),
  };
}

export const nginxExternalAuth: AnnotationTopic = {
  title: "External authentication",
  annotations: [...Object.values(keys), useGlobal],
};
