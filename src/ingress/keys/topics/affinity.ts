import type { Ingress } from "../../../api/kubernetes/networking.js";
import type { Affinity, Endpoint } from "../../model/backend.js";
import { fingerprint } from "../../model/material.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, hostname, matching, oneLine, oneOf, token, words } from "../values.js";

const keywords = words(
  /indirect|nocache|postonly|preserve|httponly|secure|(?:maxidle|maxlife) \d+[smhd]?|domain [\w.-]+|attr "?[\w=/.-]+"?/,
  "options of HAProxy's cookie, such as nocache httponly secure",
);

const keys = {
  affinity: key({
    name: "affinity",
    scope: "backend",
    type: oneOf("cookie", "false"),
    meaning: "`cookie` keeps each client with one endpoint.",
  }),
  name: key({
    name: "session-cookie-name",
    scope: "backend",
    type: token,
    default: "INGRESSCOOKIE",
    meaning: "The cookie's name.",
  }),
  strategy: key({
    name: "session-cookie-strategy",
    scope: "backend",
    type: oneOf("insert", "rewrite", "prefix"),
    default: "insert",
    meaning: "Whether the proxy sets a cookie of its own, or rewrites or prefixes the endpoint's.",
  }),
  keywords: key({
    name: "session-cookie-keywords",
    scope: "backend",
    type: keywords,
    meaning: "Options of HAProxy's `cookie`. With `insert`, `indirect nocache httponly` unless set.",
  }),
  sameSite: key({
    name: "session-cookie-same-site",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Adds `SameSite=None; Secure`.",
  }),
  preserve: key({
    name: "session-cookie-preserve",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Leaves a cookie of that name alone if the endpoint sets it.",
  }),
  domain: key({
    name: "session-cookie-domain",
    scope: "backend",
    type: matching(/^[\w.-]+$/, "a domain"),
    meaning: "The cookie's `Domain`.",
  }),
  shared: key({
    name: "session-cookie-shared",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning:
      "If `session-cookie-domain` is not set, gives the cookie a `Domain` for each host of the Ingress.",
  }),
  dynamic: key({
    name: "session-cookie-dynamic",
    scope: "backend",
    type: boolean,
    default: "true",
    meaning:
      "The value is a hash of the endpoint's address and `cookie-key`. If `false`, each new endpoint takes a reload.",
  }),
  value: key({
    name: "session-cookie-value-strategy",
    scope: "backend",
    type: oneOf("server-name", "pod-uid"),
    default: "server-name",
    meaning:
      "The value if `session-cookie-dynamic` is `false`: the name that `backend-server-naming` gives, or the Pod's UID.",
  }),
  secret: key({
    name: "cookie-key",
    scope: "global",
    type: oneLine,
    default: "Ingress",
    meaning: "The secret in that hash.",
  }),
};

function fixedValue({ name, address, port, target }: Endpoint, { settings }: Context): string {
  const wanted = settings.get(keys.value) === "pod-uid" ? target?.uid : name;
  return wanted?.replace(/[^\w.:-]/g, "_") || fingerprint(`${address} ${port}`);
}

function affinityOf({ settings }: Context): Affinity {
  const mode = settings.get(keys.strategy);
  const snippet = settings.get(keys.keywords)?.map((word) => word.replaceAll('"', ""));
  const isUsual = mode === "insert" && !snippet;
  const domain = settings.get(keys.domain);
  return {
    cookie: settings.get(keys.name),
    mode,
    secret: settings.get(keys.dynamic) ? settings.get(keys.secret) : undefined,
    isPrivate: isUsual,
    httpOnly: isUsual,
    preserve: settings.get(keys.preserve),
    ...(settings.get(keys.sameSite) ? { sameSite: "None", secure: true } : {}),
    domains: domain ? [domain] : undefined,
    snippet,
  };
}

export const affinity: Topic = {
  title: "Affinity",
  keys: Object.values(keys),

  backend(backend, context) {
    const { settings } = context;
    if (backend.mode !== "http" || settings.get(keys.affinity) !== "cookie") return;
    backend.affinity = affinityOf(context);
    if (settings.get(keys.dynamic)) return;
    backend.variant += ` cookie=${settings.get(keys.value)}`;
    for (const endpoint of backend.endpoints) endpoint.cookie = fixedValue(endpoint, context);
  },

  route({ owner }, { affinity }, _host, { settings }) {
    if (!affinity || affinity.domains || !settings.get(keys.shared)) return;
    const hosts = ((owner as Ingress | undefined)?.spec?.rules ?? []).flatMap(
      ({ host = "" }) => hostname.parse(host) ?? [],
    );
    affinity.domains = [...new Set(hosts)].map((host) => host.replace("*.", ""));
  },
};
