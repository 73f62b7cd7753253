import { regexText } from "../../model/patterns.js";
import type { Cors, HeaderChanges, RequestHeaders, ResponseHeaders } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { OFFLOADED } from "../samples.js";
import { quote } from "../text.js";

function actionsOf(changes: HeaderChanges, when: "request" | "response", rules: BackendRules): string[] {
  const { remove = [], set = [], add = [] } = changes;
  return [
    ...remove.map((name) => `del-header ${quote(name)}`),
    ...set.map(([name, value]) => `set-header ${quote(name)} ${rules.format(value, when)}`),
    ...add.map(([name, value]) => `add-header ${quote(name)} ${rules.format(value, when)}`),
  ];
}

export function addRequestHeaders(policy: RequestHeaders, rules: BackendRules): void {
  for (const action of actionsOf(policy, "request", rules)) {
    const rule = `http-request ${action}`;
    if (policy.onlyWithClientCertificate) rules.add("certificateHeaders", `${rule} if { ssl_c_used }`);
    else rules.add(policy.beforeAuthentication ? "headersBeforeAuth" : "requestHeaders", rule);
  }
}

export function addResponseHeaders(policy: ResponseHeaders, rules: BackendRules): void {
  for (const action of actionsOf(policy, "response", rules)) {
    const rule = `http-after-response ${action}`;
    if (policy.onlyOverHttps)
      rules.add("httpsHeaders", `${rule} if { ssl_fc } || { var(${OFFLOADED}) -m found }`);
    else rules.add("responseHeaders", rule);
  }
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
  // The origin is judged first, so that a browser can read a refusal too.
  rules.add("prepare", ...originRules(cors, rules));

  const asks = "{ req.fhdr(origin) -m found } { req.fhdr(access-control-request-method) -m found }";
  const isPreflight = cors.answers === "options" ? "METH_OPTIONS" : `METH_OPTIONS ${asks}`;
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
