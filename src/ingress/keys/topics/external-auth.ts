import { isIP } from "node:net";
import { type Backend, newBackend } from "../../model/backend.js";
import { INNER_PORT, type Listener, newListener } from "../../model/listener.js";
import type { ExternalAuth, Policy } from "../../model/policies.js";
import { withoutTrailingSlash } from "../../model/precedence.js";
import { templateOf } from "../formats.js";
import {
  type Context,
  type Key,
  type KeyWithDefault,
  key,
  RouteRefusal,
  type Topic,
  type ValueType,
} from "../key.js";
import { resolveReference } from "../references.js";
import { boolean, listOf, matching, oneLine, oneOf, urlPath } from "../values.js";
import { guardsHttp } from "./basic-auth.js";
import { authLog } from "./logging.js";

interface ServiceUrl {
  readonly scheme: string;
  /** A host, or a Service with or without its namespace. */
  readonly name: string;
  readonly port: string | undefined;
  readonly path: string;
}

const WEB_URL = /^(https?):\/\/([\w.-]+|\[[\da-f:]+\])(?::([1-9]\d{0,4}))?(\/[!-~]*)?$/i;
const SERVICE_URL = /^(svc|service):\/\/((?:[a-z0-9-]+\/)?[a-z0-9-]+):([a-z0-9-]+)(\/[!-~]*)?$/;

const serviceUrl: ValueType<ServiceUrl> = {
  expects: "http://HOST[:PORT][/PATH], the same with https, or svc://[NAMESPACE/]NAME:PORT[/PATH]",
  parse(text) {
    const [, scheme, name, port, path = "/"] = WEB_URL.exec(text) ?? SERVICE_URL.exec(text) ?? [];
    return scheme && name && !(Number(port) > 65535)
      ? { scheme: scheme.toLowerCase(), name, port, path }
      : undefined;
  },
};

function headerList(name: string, meaning: string): KeyWithDefault<string[]> {
  const type = listOf(matching(/^[\w.*-]+$/, "the name of a header, in which * stands for anything"));
  return key({
    name: `auth-headers-${name}`,
    scope: "path",
    type,
    default: "*",
    takesEmpty: true,
    guards: true,
    meaning,
  });
}

const keys = {
  url: key({
    name: "auth-url",
    scope: "path",
    type: serviceUrl,
    guards: true,
    meaning:
      "A service that must answer 2xx for each request: `http://`, `https://` (not verified) or `svc://[NAMESPACE/]NAME:PORT/PATH`. Any other answer goes to the client.",
  }),
  method: key({
    name: "auth-method",
    scope: "path",
    type: matching(/^([A-Z]+|\*)$/, "a method in capitals, or *"),
    default: "GET",
    guards: true,
    meaning: "The method to ask with. `*` for the client's.",
  }),
  asked: headerList(
    "request",
    "The client's headers that the service is shown. `*` matches any text. `-` or an empty value means no header.",
  ),
  passed: headerList(
    "succeed",
    "The service's headers that go on to the endpoint. Unless this is `*`, the client's own of those names are removed.",
  ),
  failed: headerList("fail", "The service's headers that go to a client that it refuses."),
  signin: key({
    name: "auth-signin",
    scope: "path",
    type: matching(/^[!-~]+$/, "a URL"),
    meaning:
      "Where to redirect a client that the service refuses. Samples of the request such as `%[path]` are filled in.",
  }),
  placement: key({
    name: "auth-external-placement",
    scope: "path",
    type: oneOf("backend"),
    default: "backend",
    guards: true,
    meaning:
      "The service is asked after the route has been chosen. `frontend` is refused, and closes the route.",
  }),
  oauth: key({
    name: "oauth",
    scope: "path",
    type: oneOf("oauth2_proxy", "oauth2-proxy"),
    guards: true,
    meaning: "Without `auth-url`, has the host's oauth2-proxy sign clients in.",
  }),
  prefix: key({
    name: "oauth-uri-prefix",
    scope: "path",
    type: urlPath,
    default: "/oauth2",
    guards: true,
    meaning: "The path of the host, in the same namespace, that leads to oauth2-proxy.",
  }),
  oauthHeaders: key({
    name: "oauth-headers",
    scope: "path",
    type: listOf(matching(/^[\w-]+(:[\w.-]+)?$/, "HEADER or HEADER:SOURCE")),
    default: "X-Auth-Request-Email",
    guards: true,
    meaning: "Its headers that go on to the endpoint. `HEADER:SOURCE` renames one.",
  }),
  proxy: key({
    name: "auth-proxy",
    scope: "global",
    type: oneLine,
    needless: true,
    meaning: "Services are asked through one Unix socket, so there is no range of ports to choose.",
  }),
  hasLua: key({
    name: "external-has-lua",
    scope: "global",
    type: boolean,
    needless: true,
    meaning:
      "The script needs no Lua module. A HAProxy without Lua refuses it, which closes only the routes that use it.",
  }),
};

/** A placeholder, until the route's oauth2-proxy has been found. */
const AWAITING_OAUTH: Policy = { type: "respond", status: 503 };

/**
 * The internal listener for calls to authentication services. It lets their endpoints change without a
 * reload.
 */
export function innerListener(context: Context): Listener {
  return { ...newListener("http", "", INNER_PORT), addresses: [], log: authLog(context) };
}

function serviceAt(
  url: ServiceUrl,
  guarded: Backend,
  context: Context,
): Pick<ExternalAuth, "service" | "host"> | undefined {
  const { view, settings, consult } = context;
  const origin = settings.origin(keys.url);
  if (!origin || !consult) return undefined;
  if (!url.scheme.startsWith("http")) {
    const service = resolveReference(url.name, origin, "service", context);
    return { service: consult({ service, port: url.port, mode: "http", owner: guarded.owner }) };
  }
  if (!origin.trusted && !view.options.externalNames) {
    throw new RouteRefusal(
      origin.object,
      "with --disable-external-name, auth-url must name a Service: svc://NAME:PORT",
    );
  }

  const name = url.name.replace(/[[\]]/g, "");
  const port = Number(url.port ?? (url.scheme === "https" ? 443 : 80));
  const backend = newBackend(`_auth_${url.scheme}_${name}_${port}`, guarded.owner);
  backend.endpoints = (isIP(name) ? [name] : view.addresses(name)).map((address) => ({
    address,
    port,
    weight: 1,
  }));
  if (url.scheme === "https") backend.tls = isIP(name) ? {} : { serverName: { fixed: name } };
  return { service: backend, host: isIP(name) ? undefined : url.port ? `${name}:${port}` : name };
}

/** Reads `HEADER[:SOURCE]`. A source may be written as haproxy-ingress's variable for it. */
function renaming(entry: string): ExternalAuth["passedHeaders"][number] {
  const [header = "", source] = entry.split(":");
  const [, variable] = /^(?:req\.)?auth_response_(?:header\.)?(.+)$/.exec(source ?? "") ?? [];
  const from = variable === "email" ? "x-auth-request-email" : (variable?.replaceAll("_", "-") ?? source);
  return from ? { from, to: header } : header;
}

export const externalAuth: Topic = {
  title: "External authentication",
  keys: Object.values<Key>(keys),

  backend(backend, context) {
    const { settings } = context;
    const url = guardsHttp(keys.url, backend, context) && settings.get(keys.url);
    if (!url) {
      if (context.consult && guardsHttp(keys.oauth, backend, context)) backend.policies.push(AWAITING_OAUTH);
      return;
    }

    settings.get(keys.placement);
    const service = serviceAt(url, backend, context);
    if (!service) return;
    const method = settings.get(keys.method);
    const signIn = settings.get(keys.signin);
    backend.policies.push({
      type: "externalAuth",
      ...service,
      method: method === "*" ? undefined : method,
      path: [url.path],
      shownHeaders: settings.get(keys.asked),
      passedHeaders: settings.get(keys.passed),
      refusalHeaders: settings.get(keys.failed),
      signIn: signIn ? { location: templateOf(signIn, keys.signin, context) } : undefined,
    });
  },

  route({ path, owner }, backend, host, context) {
    const { settings, consult } = context;
    const index = backend.policies.indexOf(AWAITING_OAUTH);
    if (index < 0 || !consult) return;
    settings.get(keys.placement);
    const prefix = withoutTrailingSlash(settings.get(keys.prefix));
    const target = host.serviceAt?.(prefix, owner?.metadata.namespace);
    if (!target || prefix === "")
      throw new RouteRefusal(
        owner,
        `oauth needs the path ${prefix} of ${host.name || "any host"} to lead to oauth2-proxy`,
      );

    const guard: ExternalAuth = {
      type: "externalAuth",
      service: consult(target),
      method: "HEAD",
      path: [`${prefix}/auth`],
      shownHeaders: settings.get(keys.asked),
      passedHeaders: settings.get(keys.oauthHeaders).map(renaming),
      refusalHeaders: [],
      signIn: { location: [`${prefix}/start?rd=`, { field: "path" }] },
    };
    const isSignIn = withoutTrailingSlash(path.value) === prefix;
    backend.policies.splice(index, 1, ...(isSignIn ? [] : [guard]));
  },
};
