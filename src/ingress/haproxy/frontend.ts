import type { Listener } from "../model/routing.js";
import { CHALLENGE_PATH } from "../model/routing.js";
import { certificateList, type Layout, routeMap } from "./layout.js";
import { NO_ROUTE, SPLIT_RANGE } from "./route-map.js";
import { type Level, type Need, terminatingBackend } from "./site.js";
import { quote, section } from "./text.js";

export const NOT_FOUND_BACKEND = "_not_found";
export const CHALLENGE_BACKEND = "_acme_challenges";

/** A deep wildcard stands for at most this many labels. */
const MOST_LABELS = 8;
const UNROUTED = `if { var(txn.route) -m str ${NO_ROUTE} }`;

/** Which client certificates have passed a full handshake, and for which server name. */
export const VERIFIED_CLIENTS = "_verified_clients";

/**
 * TLS 1.3 lets a session be resumed under another server name, with no new look at its client
 * certificate. One host's CA would then open every other host of the port.
 */
const CLIENT_AND_NAME = "ssl_c_der,sha2,hex,concat(,sess.name),sha2";
const RESUMPTION_RULES = [
  "tcp-request session set-var(sess.name) ssl_fc_sni,lower if { ssl_c_used }",
  `tcp-request session reject if { ssl_c_used } { ssl_c_verify 0 } { ssl_fc_is_resumed } !{ ${CLIENT_AND_NAME},in_table(${VERIFIED_CLIENTS}) }`,
  `tcp-request session track-sc2 ${CLIENT_AND_NAME} table ${VERIFIED_CLIENTS} if { ssl_c_used } { ssl_c_verify 0 }`,
];

/** What a frontend is rendered from. */
export interface FrontendContext {
  readonly layout: Layout;
  /** What its sites need, each once. */
  readonly needs: readonly Need[];
  readonly answersChallenges: boolean;
}

/** One try at finding a route: the host pattern as part of a sample expression, and what prepares it. */
interface Attempt {
  readonly level: Level;
  readonly prefix: string;
  readonly variable?: string;
  /** How many labels of the host are left out in `txn.parent`. */
  readonly stripped?: number;
}

function attemptsOf(needs: readonly Need[]): Attempt[] {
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

function chainRules(needs: readonly Need[], level: Level): string[] {
  return needs.flatMap((need) => {
    if (need.type !== "chain" || need.level !== level) return [];
    const pick = (index: number): string =>
      `set-var(txn.route) var(txn.route),field(${index + 2},:) if { var(txn.route) -m beg ~c${need.id} }`;
    return [...need.tests.map((test, index) => `${pick(index)} ${test}`), pick(need.tests.length)];
  });
}

/** Most requests are routed by the first lookup, and leave at the `allow` that follows it. */
function httpRouting(port: number, { layout, needs }: FrontendContext): string[] {
  const anyCase = `var(txn.route),concat(,txn.path),lower,map_beg(${routeMap(layout)},${NO_ROUTE})`;
  const rules = attemptsOf(needs).flatMap((attempt) => [
    ...lookupRules(attempt, `${port}/`, "concat(,txn.path,?)", layout),
    "allow unless { var(txn.route) -m beg ~ }",
    `set-var(txn.route) ${anyCase} if { var(txn.route) -m beg ~i }`,
    ...chainRules(needs, attempt.level),
  ]);
  return [...rules, ...splitRules(layout)].map((rule) => `http-request ${rule}`);
}

function streamRouting({ port, protocol }: Listener, { layout, needs }: FrontendContext): string[] {
  const inspects = needs.some(({ type }) => type === "serverName");
  // Unescaped, `a.test?` would be routed as a.test after a handshake with another host's settings.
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

/** The sections that serve a port. */
export function renderFrontend(listener: Listener, context: FrontendContext): string[] {
  const { port, protocol, late } = listener;
  const { layout, needs } = context;
  const name = `_front_${protocol}_${port}`;
  const endsTls = protocol === "https" || protocol === "tls";
  const early = [...(endsTls ? RESUMPTION_RULES : []), ...listener.early];
  const options = [
    ...(endsTls ? ["ssl", "crt-list", certificateList(layout, port)] : []),
    ...listener.bindOptions,
  ];
  const bind = (words: readonly string[]): string => `bind ${words.map(quote).join(" ")}`;
  const binds = (words: readonly string[]): string[] =>
    listener.addresses.map((address) =>
      bind([...address.split(" "), ...(listener.acceptsProxyProtocol ? ["accept-proxy"] : []), ...words]),
    );

  if (protocol === "tcp" || protocol === "tls") {
    return [
      section(`frontend ${name}`, [
        "mode tcp",
        ...binds(options),
        ...early,
        ...late,
        ...streamRouting(listener, context),
      ]),
    ];
  }

  const unclaimed = listener.sharesChallenges
    ? ` { var(txn.route) -m str ${NO_ROUTE} ${NOT_FOUND_BACKEND} }`
    : "";
  const challenges = `use_backend ${CHALLENGE_BACKEND} if { path_beg ${CHALLENGE_PATH} }${unclaimed}`;
  const rules = [
    ...early,
    // A slash ends the host, or a Host header could bring a path of its own into the key.
    "http-request set-var(txn.host) req.fhdr(host),field(1,:/),lower",
    "http-request set-var(txn.path) path",
    ...late,
    ...httpRouting(port, context),
    ...(context.answersChallenges ? [challenges] : []),
    "use_backend %[var(txn.route)]",
    `default_backend ${NOT_FOUND_BACKEND}`,
  ];
  if (!needs.some(({ type }) => type === "serverName"))
    return [section(`frontend ${name}`, [...binds(options), ...rules])];

  const socket = `unix@${layout.runFolder}/tls-${port}.sock`;
  return [
    section(`frontend ${name}_passthrough`, [
      "mode tcp",
      ...binds([]),
      ...listener.passthrough,
      ...streamRouting(listener, context),
      `default_backend ${terminatingBackend(port)}`,
    ]),
    section(`backend ${terminatingBackend(port)}`, ["mode tcp", `server local ${socket} send-proxy-v2`]),
    section(`frontend ${name}`, [bind([socket, "accept-proxy", ...options]), ...rules]),
  ];
}
