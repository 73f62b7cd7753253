/** The rules by which a frontend finds a backend in the route map. */
import { INNER_PORT, type Listener } from "../model/listener.js";
import { type Layout, routeMap } from "./layout.js";
import { relayRouting } from "./relay.js";
import { NO_ROUTE, SPLIT_RANGE } from "./route-map.js";
import { UNUSUAL_PATH } from "./scripts/paths.js";
import type { FrontendRequirement, Level } from "./site.js";
import { quote } from "./text.js";

/** A deep wildcard stands for at most this many labels. */
const MOST_LABELS = 8;
const UNROUTED = `if { var(txn.route) -m str ${NO_ROUTE} }`;

/** What a frontend is rendered from. */
export interface FrontendContext {
  readonly layout: Layout;
  /** What its sites need, each once. */
  readonly needs: readonly FrontendRequirement[];
  readonly answersChallenges: boolean;
  readonly normalizesPaths?: boolean;
}

/** One try at finding a route: the host pattern as part of a sample expression, and what prepares it. */
interface Attempt {
  readonly level: Level;
  readonly prefix: string;
  readonly variable?: string;
  /** How many labels of the host are left out in `txn.parent`. */
  readonly stripped?: number;
}

function attemptsOf(needs: readonly FrontendRequirement[]): Attempt[] {
  const depths = needs.some(({ type }) => type === "deepWildcards") ? MOST_LABELS - 1 : 0;
  const deep = (index: number): Attempt => ({
    level: "deep",
    prefix: "**.",
    variable: "txn.parent",
    stripped: index + 2,
  });
  return [
    { level: "exact", prefix: "", variable: "txn.host" },
    { level: "wildcard", prefix: "*.", variable: "txn.parent", stripped: 1 },
    ...Array.from({ length: depths }, (_, index) => deep(index)),
    { level: "any", prefix: "" },
  ];
}

/** The rules of one attempt. `start` and `end` surround the host pattern in the key. */
function lookupRules(
  { level, prefix, variable, stripped }: Attempt,
  start: string,
  end: string,
  layout: Layout,
): string[] {
  const key = `str(${start}${prefix})${variable ? `,concat(,${variable})` : ""},${end}`;
  const lookup = `set-var(txn.route) ${key},map_beg(${routeMap(layout)},${NO_ROUTE})`;
  if (level === "exact") return [lookup];
  const parent = stripped ? [`set-var(txn.parent) var(txn.host),field(${stripped + 1},.,0) ${UNROUTED}`] : [];
  return [...parent, `${lookup} ${UNROUTED}`];
}

function splitRules(layout: Layout): string[] {
  const isSplit = "if { var(txn.route) -m beg ~s }";
  return [
    `set-var(txn.draw) rand(${SPLIT_RANGE}),add(${SPLIT_RANGE}) ${isSplit}`,
    `set-var(txn.route) var(txn.route),concat(/,txn.draw),map_beg(${routeMap(layout)}) ${isSplit}`,
  ];
}

/**
 * Rules that detect a body of unannounced length. An HTTP/2 GET shows that it has a body only when the first
 * byte arrives. Data after an upgrade is not a body.
 */
function countingRules(layout: Layout): string[] {
  const asks = "{ var(txn.route) -m beg ~b }";
  const lacks = (header: string): string => `!{ req.fhdr(${header}) -m found }`;
  const isUnsure = `METH_GET { fc_http_major gt 1 } ${lacks("content-length")} ${lacks("upgrade")}`;
  const pick = (copy: number): string =>
    `set-var(txn.route) var(txn.route),concat(/${copy}),map_beg(${routeMap(layout)})`;
  return [
    `wait-for-body time 5s at-least 1 if ${asks} ${isUnsure}`,
    `${pick(0)} if ${asks} METH_GET { req.body_len 0 } ${lacks("transfer-encoding")} || ${asks} { req.fhdr(content-length) -m found }`,
    `${pick(1)} if ${asks}`,
  ];
}

function chainRules(needs: readonly FrontendRequirement[], level: Level): string[] {
  return needs.flatMap((need) => {
    if (need.type !== "chain" || need.level !== level) return [];
    const pick = (index: number): string =>
      `set-var(txn.route) var(txn.route),field(${index + 2},:) if { var(txn.route) -m beg ~c${need.id} }`;
    return [...need.tests.map((test, index) => `${pick(index)} ${test}`), pick(need.tests.length)];
  });
}

/** The sample for the key `STARTHOST?` of an attempt, where `variable` holds the whole name. */
function hostKey({ level, prefix, stripped }: Attempt, start: string, variable: string): string {
  const host = level === "any" ? "str()" : `var(${variable})${stripped ? `,field(${stripped + 1},.,0)` : ""}`;
  return `${host},regsub(^,${start}${prefix}),concat(?)`;
}

/**
 * Normalizes an unusual path if the host of this attempt asks for it, as `PORT%HOST?` in the map says.
 * It comes before the attempt, so it finds the host's parent by itself.
 */
function normalizingRules(attempt: Attempt, port: number, layout: Layout): string[] {
  const { level } = attempt;
  const key = hostKey(attempt, `${port}%`, "txn.host");
  const applies = `{ path -m reg ${quote(UNUSUAL_PATH)} } { ${key},map_beg(${routeMap(layout)}) -m found }`;
  return [
    `set-var(txn.path) path,lua.normalize_path ${level === "exact" ? "if" : UNROUTED} ${applies}`,
    "deny deny_status 400 if { var(txn.path) -m str -- - }",
  ];
}

/** Answers 421 if the host belongs to another listener than the server name. Both are looked up only if they differ. */
function misdirectionRules(port: number, needs: readonly FrontendRequirement[], layout: Layout): string[] {
  if (!needs.some(({ type }) => type === "listenerIds")) return [];
  const differs = "{ var(txn.server_name) -m found }";
  const lookUp = (name: string, result: string): string[] =>
    attemptsOf(needs).map(
      (attempt) =>
        `set-var(${result},ifnotset) ${hostKey(attempt, `${port}@`, name)},map_beg(${routeMap(layout)}) if ${differs}`,
    );
  return [
    "set-var(txn.server_name) ssl_fc_sni,lower,url_enc if { ssl_fc_has_sni } !{ ssl_fc_sni,lower,strcmp(txn.host) eq 0 }",
    ...lookUp("txn.server_name", "txn.name_listener"),
    ...lookUp("txn.host", "txn.host_listener"),
    "deny deny_status 421 if { var(txn.name_listener) -m found } { var(txn.host_listener) -m found } !{ var(txn.name_listener),strcmp(txn.host_listener) eq 0 }",
  ];
}

/** Most requests are routed by the first lookup, and leave at the `allow` that follows it. */
export function httpRouting(port: number, { layout, needs, normalizesPaths }: FrontendContext): string[] {
  const anyCase = `var(txn.route),concat(,txn.path),lower,map_beg(${routeMap(layout)},${NO_ROUTE})`;
  const rules = attemptsOf(needs).flatMap((attempt) => [
    ...(normalizesPaths && attempt.level !== "deep" ? normalizingRules(attempt, port, layout) : []),
    ...lookupRules(attempt, `${port}/`, "concat(,txn.path,?)", layout),
    "allow unless { var(txn.route) -m beg ~ }",
    ...(attempt.level === "exact"
      ? [...countingRules(layout), "allow unless { var(txn.route) -m beg ~ }"]
      : []),
    `set-var(txn.route) ${anyCase} if { var(txn.route) -m beg ~i }`,
    ...chainRules(needs, attempt.level),
  ]);
  return [
    ...misdirectionRules(port, needs, layout),
    ...rules,
    ...splitRules(layout),
    ...countingRules(layout),
    ...(needs.some(({ type }) => type === "relay") ? relayRouting(layout) : []),
  ].map((rule) => `http-request ${rule}`);
}

export function streamRouting({ port, protocol }: Listener, { layout, needs }: FrontendContext): string[] {
  const inspects = needs.some(({ type }) => type === "serverName");
  // Escape the name. Otherwise `a.test?` would be routed as a.test after a handshake with another host's
  // settings.
  const name =
    protocol === "tls"
      ? "ssl_fc_sni,lower,url_enc"
      : inspects && "req.ssl_sni,lower,url_enc if { req.ssl_hello_type 1 }";
  const rules = [
    ...(name ? [`set-var(txn.host) ${name}`] : []),
    ...attemptsOf(needs).flatMap((attempt) => lookupRules(attempt, `${port}!`, "concat(?)", layout)),
    ...splitRules(layout),
  ];
  return [
    ...(inspects ? ["tcp-request inspect-delay 5s"] : []),
    ...rules.map((rule) => `tcp-request content ${rule}`),
    "use_backend %[var(txn.route)]",
  ];
}

/** The rule that finds the service which a variable names, on the inner listener. */
export function innerRouting(variable: string, layout: Layout): string {
  const [lookup] = lookupRules(
    { level: "exact", prefix: "", variable },
    `${INNER_PORT}/`,
    "concat(/)",
    layout,
  );
  return `http-request ${lookup}`;
}
