import type { RequestField, Transform, Variable } from "../model/template.js";
import { CLIENT_IS_ROOT } from "./chain-depth.js";
import { argument } from "./text.js";

/** A variable that is 1 for a request whose TLS a load balancer has ended. */
export const OFFLOADED = "txn.offloaded";

/** The condition that a request counts as HTTPS. */
export const IS_HTTPS = `{ ssl_fc } || { var(${OFFLOADED}) -m found }`;

/**
 * The condition that a request's body is known to be longer than this. Over HTTP/2, `req.body_size` may count
 * only what has arrived, so the announced length is read too.
 */
export function bodyIsLongerThan(bytes: number): string {
  return `{ req.fhdr(content-length) -m int gt ${bytes} } || { req.body_size gt ${bytes} }`;
}

const replacing = (pattern: string, replacement: string, flags = ""): string =>
  `regsub(${argument(pattern)},${replacement && argument(replacement)}${flags && `,${flags}`})`;

/** OpenSSL's error for the client's certificate, or 0 if the client is one of its host's roots. */
const CLIENT_ERROR = `ssl_c_verify,concat(,${CLIENT_IS_ROOT}),${replacing(".*root", "0")}`;

const escapedLine = (text: string): string => `-----${text}%20CERTIFICATE-----%0A`;

const FIELDS: Record<RequestField, string> = {
  host: "var(txn.host)",
  portSuffix: `req.fhdr(host),${replacing("^.*?(:[0-9]+)?$", "\\1")}`,
  method: "method",
  // `concat` treats an unset variable as empty text.
  scheme: `ssl_fc,concat(,${OFFLOADED}),bool,iif(https,http)`,
  protocol: `req.ver,${replacing("^", "HTTP/")}`,
  path: "var(txn.path)",
  query: "query",
  querySuffix: `pathq,${replacing("^[^?]*", "")}`,
  pathAndQuery: "pathq",
  target: "url",
  hostAndPath: "base",
  clientAddress: "src",
  clientPort: "src_port",
  serverAddress: "dst",
  serverPort: "dst_port",
  user: "http_auth_user",
  requestId: "uuid()",
  unixTime: "date",
  isTls: "ssl_fc",
  tlsServerName: "ssl_fc_sni",
  tlsVersion: "ssl_fc_protocol",
  tlsCipher: "ssl_fc_cipher",
  clientCommonName: "ssl_c_s_dn(cn)",
  clientSubject: "ssl_c_s_dn",
  clientIssuer: "ssl_c_i_dn",
  clientSubjectRfc2253: "ssl_c_s_dn(,0,rfc2253)",
  clientIssuerRfc2253: "ssl_c_i_dn(,0,rfc2253)",
  clientVerdict: `${CLIENT_ERROR},bool,iif(${argument("FAILED:certificate verify failed")},SUCCESS)`,
  clientCertificate: "ssl_c_der",
};

const TRANSFORMS: Record<Transform, string> = {
  lower: "lower",
  upper: "upper",
  urlEncode: "url_enc",
  base64: "base64",
  hex: "hex",
  sha1: "sha1",
  sha224: "sha2(224)",
  sha256: "sha2(256)",
  sha384: "sha2(384)",
  sha512: "sha2(512)",
  withoutDashes: "regsub(-,,g)",
  withoutWww: replacing("^www[.]", ""),
  withoutTrailingSlash: replacing("/$", ""),
  firstCharacter: "bytes(0,1)",
  queryEscape: [replacing("&", "%26", "g"), replacing("[+]", "%2B", "g"), replacing(";", "%3B", "g")].join(),
  unlessBareMark: replacing("^[?]$", ""),
  asMoreQuery: replacing("^[?]", "&"),
  // `!` is no part of base64, so it can stand for the line breaks until they have been escaped.
  escapedPem: [
    replacing("(.{1,64})", "\\1!", "g"),
    "url_enc",
    replacing("%21", "%0A", "g"),
    replacing("^(.+)", `${escapedLine("BEGIN")}\\1${escapedLine("END")}`),
  ].join(),
};

const NAMED = {
  header: "req.fhdr",
  headerItem: "req.hdr",
  cookie: "req.cook",
  queryParameter: "urlp",
  responseHeader: "res.fhdr",
};

/** A variable that is no snippet. */
export type Sampled = Exclude<Variable, { field: "snippet" }>;

/** The sample expression that reads a variable, without its transforms. */
export function fetchOf(variable: Sampled): string {
  if ("name" in variable) return `${NAMED[variable.field]}(${argument(variable.name)})`;
  if (variable.field === "random") return `rand(${variable.below})`;
  if (variable.field === "pathAfter") return `path,${replacing(`^(?:${variable.pattern})`, "")}`;
  if (variable.field !== "pathGroup") return FIELDS[variable.field];
  // The second alternative gives empty text for a path that does not match.
  return `${FIELDS.path},${replacing(`^(?:${variable.pattern}).*|^.*`, `\\${variable.group}`)}`;
}

/** The converters for a variable's transforms. */
export function convertersOf({ transforms = [] }: Sampled): string[] {
  return transforms.map((transform) => TRANSFORMS[transform]);
}
