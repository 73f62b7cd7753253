import type { Key } from "../keys/key.js";
import type { Template, Variable } from "../model/template.js";
import type { RouteContext } from "./annotation.js";
import { refuse } from "./layers.js";

export const REQUEST_ID_HEADER = "X-Request-ID";

export const header = (name: string): Variable => ({ field: "header", name });

const HOST: Template = [header("host")];
const SCHEME: Template = [{ field: "scheme" }];
const CLIENT: Template = [{ field: "clientAddress" }];
const QUERY: Template = [{ field: "query" }];

/** The variables of nginx that stand for something of the request. */
export const REQUEST_VARIABLES: ReadonlyMap<string, Template> = new Map<string, Template>([
  ["host", [{ field: "host" }]],
  ["http_host", HOST],
  ["best_http_host", HOST],
  ["scheme", SCHEME],
  ["pass_access_scheme", SCHEME],
  ["request_method", [{ field: "method" }]],
  ["server_protocol", [{ field: "protocol" }]],
  ["request_uri", [{ field: "pathAndQuery" }]],
  ["escaped_request_uri", [{ field: "pathAndQuery", transforms: ["urlEncode"] }]],
  ["uri", [{ field: "path" }]],
  ["args", QUERY],
  ["query_string", QUERY],
  ["is_args", [{ field: "querySuffix", transforms: ["firstCharacter"] }]],
  ["remote_addr", CLIENT],
  ["binary_remote_addr", CLIENT],
  ["remote_port", [{ field: "clientPort" }]],
  ["remote_user", [{ field: "user" }]],
  ["server_addr", [{ field: "serverAddress" }]],
  ["server_port", [{ field: "serverPort" }]],
  ["proxy_add_x_forwarded_for", [header("x-forwarded-for")]],
  ["req_id", [header(REQUEST_ID_HEADER)]],
  ["request_id", [{ field: "requestId", transforms: ["withoutDashes"] }]],
  ["ssl_server_name", [{ field: "tlsServerName" }]],
  ["ssl_protocol", [{ field: "tlsVersion" }]],
  ["ssl_cipher", [{ field: "tlsCipher" }]],
  ["ssl_client_s_dn", [{ field: "clientSubjectRfc2253" }]],
  ["ssl_client_i_dn", [{ field: "clientIssuerRfc2253" }]],
  ["ssl_client_escaped_cert", [{ field: "clientCertificate", transforms: ["base64", "escapedPem"] }]],
  ["ssl_client_fingerprint", [{ field: "clientCertificate", transforms: ["sha1", "hex", "lower"] }]],
]);

/** Those that are the same for all requests of a path. */
export const ROUTE_VARIABLES = new Map<string, (context: RouteContext) => unknown>([
  ["namespace", ({ location }) => location.ingress?.metadata.namespace],
  ["ingress_name", ({ location }) => location.ingress?.metadata.name],
  ["service_name", ({ location }) => location.target.service?.name],
  ["service_port", ({ location }) => location.target.port],
  ["location_path", ({ location }) => location.path],
  ["server_name", ({ host }) => host.name || "_"],
  ["literal_dollar", () => "$"],
]);

function meaningOf(name: string, context: RouteContext): Template | undefined {
  if (/^[1-9]$/.test(name)) {
    const { pattern } = context.location;
    return pattern ? [{ field: "pathGroup", pattern, group: Number(name) }] : [];
  }
  const ofRoute = ROUTE_VARIABLES.get(name);
  if (ofRoute) return [String(ofRoute(context) ?? "")];
  const known = REQUEST_VARIABLES.get(name.toLowerCase());
  if (known) return known;

  const [, family, rest = ""] = /^(http|cookie|arg)_(.+)$/.exec(name) ?? [];
  if (family === "http") return [header(rest.replaceAll("_", "-"))];
  return family ? [{ field: family === "cookie" ? "cookie" : "queryParameter", name: rest }] : undefined;
}

/** Text of `source` with its variables. It refuses a variable that we do not know. */
export function nginxTemplate(text: string, source: Key, context: RouteContext): Template {
  if (/[^\t\P{Cc}]/u.test(text)) refuse(source, context.settings, "has a line break in a value");
  const parts = text.split(/(\$(?:\d|\w+|\{\w+\})?)/);
  return parts.flatMap((part, index) => {
    if (index % 2 === 0) return part ? [part] : [];
    const meaning = meaningOf(part.replace(/[${}]/g, ""), context);
    return (
      meaning ?? refuse(source, context.settings, `uses the variable ${part}, which Certloom does not know`)
    );
  });
}

/** A key's value with its variables, if it is set. */
export function templateOfKey(key: Key<string>, context: RouteContext): Template | undefined {
  const text = context.settings.get(key);
  return text === undefined ? undefined : nginxTemplate(text, key, context);
}

/** The template of a text of our own. */
export function ownTemplate(text: string, context: RouteContext): Template {
  return text
    .split(/\$(\w+)/)
    .flatMap((part, index) => (index % 2 ? (meaningOf(part, context) ?? []) : part || []));
}
