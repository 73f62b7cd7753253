/** Values in which haproxy-ingress has HAProxy fill in samples, such as `%[path]`. */
import type { RequestField, Template, Transform, Variable } from "../model/template.js";
import type { Context, Key } from "./key.js";

/** Samples that read only the current request. Others could read the proxy's files or environment. */
const FIELDS = new Map<string, RequestField>(
  Object.entries({
    path: "path",
    "var(req.path)": "path",
    "var(req.host)": "host",
    pathq: "pathAndQuery",
    query: "query",
    url: "target",
    "capture.req.uri": "pathAndQuery",
    base: "hostAndPath",
    method: "method",
    "capture.req.method": "method",
    "capture.req.ver": "protocol",
    src: "clientAddress",
    src_port: "clientPort",
    dst: "serverAddress",
    dst_port: "serverPort",
    http_auth_user: "user",
    date: "unixTime",
    "date()": "unixTime",
    uuid: "requestId",
    "uuid()": "requestId",
    ssl_fc: "isTls",
    "ssl_fc,iif(https,http)": "scheme",
    ssl_fc_sni: "tlsServerName",
    ssl_fc_protocol: "tlsVersion",
    ssl_fc_cipher: "tlsCipher",
    "ssl_c_s_dn(cn)": "clientCommonName",
    "ssl_c_s_dn(CN)": "clientCommonName",
    ssl_c_s_dn: "clientSubject",
    ssl_c_i_dn: "clientIssuer",
    ssl_c_der: "clientCertificate",
  } as const),
);

const NAMED = [
  [/^(?:req\.)?fhdr\(([\w-]+)\)$/, "header"],
  [/^(?:req\.)?hdr\(([\w-]+)\)$/, "headerItem"],
  [/^(?:req\.)?cook\(([\w.-]+)\)$/, "cookie"],
  [/^(?:urlp|url_param)\(([\w.-]+)\)$/, "queryParameter"],
  [/^res\.f?hdr\(([\w-]+)\)$/, "responseHeader"],
] as const;

const TRANSFORMS = new Map<string, Transform>(
  Object.entries({
    lower: "lower",
    upper: "upper",
    url_enc: "urlEncode",
    "url_enc()": "urlEncode",
    base64: "base64",
    hex: "hex",
    sha1: "sha1",
  } as const),
);

/** The short names of HAProxy's log format. */
const ALIASES = new Map(
  Object.entries({
    ci: "src",
    cp: "src_port",
    fi: "dst",
    fp: "dst_port",
    HM: "method",
    HP: "path",
    HU: "url",
    HV: "capture.req.ver",
    Ts: "date",
    sslv: "ssl_fc_protocol",
    sslc: "ssl_fc_cipher",
  }),
);

/** A sample, or any short name that HAProxy knows. It refuses a format with another, such as `50%off`. */
const KNOWN_TO_HAPROXY =
  /^%(\{[^}]*\})?(\[.*|[BHTUbfrst]|C[CS]|H(M|PO?|Q|U|V)|ID|ST|T[Racdhilqrstuw]|[bfs][cip]|[bs]q|c[ip]|[alr]c|[fr]t|h[rs]l?|ms|pid|ssl[cv]|tr[gl]?|tsc?)$/;

/** `%%`, a sample, or a short name. `%2F` and `%C3` are escapes of a URL, and stay text. */
const PLACEHOLDER = /(%%|%(?:\{[^}]*\})?(?:\[[^\]]*\]|(?![\dA-Fa-f]{2})[A-Za-z]+))/;

function variableOf(placeholder: string): Variable | undefined {
  const sample = /^%\[(.*)\]$/s.exec(placeholder)?.[1] ?? ALIASES.get(placeholder.slice(1)) ?? "";
  const parts = sample.split(",");
  const transforms: Transform[] = [];
  for (let last = TRANSFORMS.get(parts.at(-1) ?? ""); last; last = TRANSFORMS.get(parts.at(-1) ?? "")) {
    transforms.unshift(last);
    parts.pop();
  }

  const fetch = parts.join();
  const field = FIELDS.get(fetch);
  if (field) return { field, transforms };
  for (const [pattern, named] of NAMED) {
    const name = pattern.exec(fetch)?.[1];
    if (name) return { field: named, name, transforms };
  }
  return undefined;
}

/** Reads a format. `otherwise` decides what becomes of a placeholder that is not harmless. */
export function parseFormat(text: string, otherwise: (placeholder: string) => Template[number]): Template {
  return text.split(PLACEHOLDER).flatMap((part, index) => {
    if (index % 2 === 0) return part || [];
    return part === "%%" ? "%" : (variableOf(part) ?? otherwise(part));
  });
}

/** A value as people write it for HAProxy's configuration: in quotes, or with its blanks and quotes escaped. */
export function unescaped(text: string): string {
  const [, single] = /^'([^']*)'$/.exec(text) ?? [];
  return single ?? text.replace(/^"((?:[^"\\]|\\.)*)"$/, "$1").replace(/\\([ "'#\\])/g, "$1");
}

/** `%[service]` and `%[namespace]`, which haproxy-ingress itself fills in. */
export function withServiceNames(text: string, { service }: Context): string {
  const { name = "", namespace = "" } = service?.object.metadata ?? {};
  return text.replaceAll("%[service]", name).replaceAll("%[namespace]", namespace);
}

/**
 * A key's text as a template. The operator may use any sample. A tenant's unsafe sample stays text, with a
 * warning.
 */
export function templateOf(text: string, from: Key, { settings, view }: Context): Template {
  const origin = settings.origin(from);
  const warn = (what: string, cure: string): void =>
    view.warn(
      origin?.object,
      "UninterpretedValue",
      `${from.name} has ${what}, which is sent as text; ${cure}`,
    );

  const [variable] = /(?<=^".*)\$\{?[A-Za-z_]\w*\}?/.exec(text) ?? [];
  if (variable) warn(variable, "the proxy's environment is not filled in");
  return parseFormat(unescaped(text), (placeholder) => {
    if (!KNOWN_TO_HAPROXY.test(placeholder)) warn(placeholder, "write %% for a percent sign");
    else if (origin?.trusted) return { field: "snippet", format: placeholder };
    else warn(placeholder, "an annotation may use only samples of the request, and %% for a percent sign");
    return placeholder;
  });
}

/** Whether a log format has only harmless samples. */
export function isHarmless(format: string): boolean {
  const rest = format.split(PLACEHOLDER).filter((part, index) => index % 2 === 0 || !variableOf(part));
  return !rest.some((part) => part.includes("["));
}
