import { regexText } from "../../model/patterns.js";
import type {
  Cors,
  HeaderChanges,
  ReplaceInResponse,
  RequestHeaders,
  RequestId,
  ResponseHeaders,
} from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { IS_HTTPS } from "../samples.js";
import { argument, quote } from "../text.js";

function actionsOf(changes: HeaderChanges, when: "request" | "response", rules: BackendRules): string[] {
  const { remove = [], set = [], add = [] } = changes;
  return [
    ...remove.map((name) => `del-header ${quote(name)}`),
    ...set.map(([name, value]) => `set-header ${quote(name)} ${rules.format(value, when)}`),
    ...add.map(([name, value]) => `add-header ${quote(name)} ${rules.format(value, when)}`),
  ];
}

/** The actions that remove each header whose new value is empty. */
function omissions({ set = [], omitsEmpty }: HeaderChanges, fetch: "req.fhdr" | "res.fhdr"): string[] {
  return set
    .filter(([, value]) => omitsEmpty && value.every((part) => typeof part !== "string"))
    .map(([name]) => `del-header ${quote(name)} if { ${quote(`${fetch}(${argument(name)})`)} -m len 0 }`);
}

export function addRequestId({ header }: RequestId, rules: BackendRules): void {
  const value = rules.format([{ field: "requestId", transforms: ["withoutDashes"] }]);
  const isGiven = `{ ${quote(`req.fhdr(${argument(header)})`)} -m len gt 0 }`;
  rules.add("prepare", `http-request set-header ${quote(header)} ${value} unless ${isGiven}`);
}

export function addReplaceInResponse({ header, pattern, by }: ReplaceInResponse, rules: BackendRules): void {
  // HAProxy replaces the whole value, so capture the unmatched rest in one more group and append it.
  const groups = pattern.replace(/\\.|\[[^\]]*\]/g, "").match(/\((?!\?)/g)?.length ?? 0;
  const parts = [...by, groups + 1].map((part) => (typeof part === "number" ? `\\${part}` : part));
  const words = [quote(header), quote(`${pattern}(.*)`), rules.format(parts, "response")];
  rules.add("responseHeaders", `http-response replace-header ${words.join(" ")}`);
}

export function addRequestHeaders(policy: RequestHeaders, rules: BackendRules): void {
  const first = policy.withoutUnderscores ? ["del-header _ -m sub"] : [];
  for (const action of [...first, ...actionsOf(policy, "request", rules), ...omissions(policy, "req.fhdr")]) {
    const rule = `http-request ${action}`;
    if (policy.onlyWithClientCertificate) rules.add("certificateHeaders", `${rule} if { ssl_c_used }`);
    else rules.add(policy.beforeAuthentication ? "headersBeforeAuth" : "requestHeaders", rule);
  }
}

export function addResponseHeaders(policy: ResponseHeaders, rules: BackendRules): void {
  for (const action of actionsOf(policy, "response", rules)) {
    const rule = `http-after-response ${action}`;
    if (policy.onlyOverHttps) rules.add("httpsHeaders", `${rule} if ${IS_HTTPS}`);
    else if (policy.onlyStatuses)
      rules.add("responseHeaders", `${rule} if { status ${policy.onlyStatuses.join(" ")} }`);
    else rules.add("responseHeaders", rule);
  }
  rules.add(
    "responseHeaders",
    ...omissions(policy, "res.fhdr").map((action) => `http-after-response ${action}`),
  );
}

/** The rules that put the origin to allow, if there is one, in `txn.origin`. */
function originRules({ origin }: Cors, rules: BackendRules): string[] {
  if ("fixed" in origin) return [`http-request set-var-fmt(txn.origin) ${rules.format([origin.fixed])}`];
  const listed = origin.listed.map((text) =>
    text === "*" ? "." : `^${text.split("*").map(regexText).join("[\\w.-]+")}$`,
  );
  return [...listed, ...(origin.patterns ?? [])].map(
    (pattern) =>
      `http-request set-var(txn.origin) req.fhdr(origin) if { req.fhdr(origin) -m reg ${quote(`(?:${pattern})`)} }`,
  );
}

export function addCors(cors: Cors, rules: BackendRules): void {
  // Check the origin first, so that a refusal has CORS headers too and the browser can read it.
  rules.add("prepare", ...originRules(cors, rules));

  const asks = "{ req.fhdr(origin) -m found } { req.fhdr(access-control-request-method) -m found }";
  const isPreflight = {
    options: "METH_OPTIONS",
    allowedOptions: "METH_OPTIONS { var(txn.origin) -m found }",
    preflights: `METH_OPTIONS ${asks}`,
  }[cors.answers];
  rules.add(
    "preflight",
    `http-request return status 204 hdr Access-Control-Max-Age ${cors.maxAge} if ${isPreflight}`,
  );

  const headers = {
    "Allow-Origin": "%[var(txn.origin)]",
    "Allow-Methods": cors.methods && rules.format(cors.methods, "response"),
    "Allow-Headers": cors.headers && rules.format(cors.headers, "response"),
    "Allow-Credentials": cors.credentials && "true",
    "Expose-Headers": cors.exposedHeaders && rules.format(cors.exposedHeaders, "response"),
  };
  rules.add("corsHeaders", "http-after-response del-header access-control-allow- -m beg");
  for (const [name, value] of Object.entries(headers).filter(([, given]) => given)) {
    rules.add(
      "corsHeaders",
      `http-after-response set-header Access-Control-${name} ${value} if { var(txn.origin) -m found }`,
    );
  }
  if ("listed" in cors.origin) rules.add("corsHeaders", "http-after-response add-header Vary Origin");
}
