import { INNER_PORT, type Listener } from "../model/listener.js";
import { CHALLENGE_PATH } from "../model/routing.js";
import { logLines } from "./access-log.js";
import { clientIsRootRules } from "./chain-depth.js";
import { addForwarding } from "./forwarding.js";
import { ALLOW_QUIC, http3Lines } from "./http3.js";
import { certificateList, innerSocket, type Layout } from "./layout.js";
import { FRONTEND_PHASES, type FrontendPhase, PhasedLines } from "./phases.js";
import { revokedClientRules } from "./revoked-clients.js";
import { NO_ROUTE } from "./route-map.js";
import { type FrontendContext, httpRouting, innerRouting, streamRouting } from "./routing-rules.js";
import { CONSULTED_HEADER } from "./scripts/consulting.js";
import { terminatingBackend } from "./site.js";
import { choicePrerequisites, endsRules, snippetPrerequisites } from "./snippets.js";
import { quote, section } from "./text.js";

export const NOT_FOUND_BACKEND = "_not_found";
export const CHALLENGE_BACKEND = "_acme_challenges";

/** Which client certificates have passed a full handshake, and for which server name. */
export const VERIFIED_CLIENTS = "_verified_clients";

/**
 * TLS 1.3 allows resuming a session under another server name without checking the client certificate again.
 * Without this record, a certificate from one host's CA would give access to every host on the port.
 */
const CLIENT_AND_NAME = "ssl_c_der,sha2,hex,concat(,sess.name),sha2";
const RESUMPTION_RULES = [
  "tcp-request session set-var(sess.name) ssl_fc_sni,lower if { ssl_c_used }",
  `tcp-request session reject if { ssl_c_used } { ssl_c_verify 0 } { ssl_fc_is_resumed } !{ ${CLIENT_AND_NAME},in_table(${VERIFIED_CLIENTS}) }`,
  `tcp-request session track-sc2 ${CLIENT_AND_NAME} table ${VERIFIED_CLIENTS} if { ssl_c_used } { ssl_c_verify 0 }`,
];

const NOTE_TARGET = [
  // Cut the host at a slash. Otherwise a Host header could inject a path into the lookup key.
  "http-request set-var(txn.host) req.fhdr(host),field(1,:/),rtrim(.),lower",
  "http-request set-var(txn.path) path",
];
const USE_ROUTE = ["use_backend %[var(txn.route)]", `default_backend ${NOT_FOUND_BACKEND}`];

const bindLine = (words: readonly string[]): string => `bind ${words.map(quote).join(" ")}`;

function bindLines(listener: Listener, options: readonly string[]): string[] {
  const { addresses, snippets, acceptsProxyProtocol } = listener;
  const words = [...(snippets.socket ?? []), ...(acceptsProxyProtocol ? ["accept-proxy"] : []), ...options];
  return addresses.map((address) => bindLine([address, ...words]));
}

function tlsOptions({ protocol, port, alpn, routesJudgeCertificates }: Listener, layout: Layout): string[] {
  if (protocol !== "https" && protocol !== "tls") return [];
  return [
    ...["ssl", "crt-list", certificateList(layout, port)],
    ...(routesJudgeCertificates ? ["ca-ignore-err", "all", "crt-ignore-err", "all"] : []),
    ...(alpn ? ["alpn", alpn] : []),
  ];
}

/** What frontends for requests and for connections share. */
function commonRules(listener: Listener, mode: "http" | "tcp", layout: Layout): PhasedLines<FrontendPhase> {
  const { protocol, snippets } = listener;
  const rules = new PhasedLines(FRONTEND_PHASES);
  rules.add("settings", ...logLines(listener.log, mode, layout));
  const revoked = revokedClientRules(listener.port, layout);
  if (protocol === "https" || protocol === "tls")
    rules.add("connection", ...RESUMPTION_RULES, ...revoked.session, ...clientIsRootRules(layout));
  if (listener.isClosed) rules.add("connection", "tcp-request content reject");
  if (protocol === "https" && mode === "http") rules.add("trust", revoked.request);
  rules.add("earlySnippet", ...(snippets.early ?? []));
  rules.add("lateSnippet", ...(snippets.late ?? []));
  return rules;
}

function requestRules(listener: Listener, context: FrontendContext): string[] {
  const { port, protocol, httpsPort, sharesChallenges, snippets } = listener;
  const rules = commonRules(listener, "http", context.layout);
  addForwarding(listener, rules);

  rules.add("prepare", ...NOTE_TARGET, ...snippetPrerequisites(snippets.late ?? []));
  if (protocol === "http") {
    // If the Host header has our HTTP port, the client reached us directly, so redirect it to our HTTPS port.
    const moved = httpsPort ? `,regsub(:${port}$,:${httpsPort})` : "";
    rules.add("prepare", `http-request set-var(txn.https_host) ${quote(`req.fhdr(host)${moved}`)}`);
  }

  const unclaimed = sharesChallenges ? ` { var(txn.route) -m str ${NO_ROUTE} ${NOT_FOUND_BACKEND} }` : "";
  const challenges = `use_backend ${CHALLENGE_BACKEND} if { path_beg ${CHALLENGE_PATH} }${unclaimed}`;
  const lookups = httpRouting(port, context);
  const choices = choicePrerequisites(snippets.late ?? [], context.layout);
  if (choices.length > 0 || endsRules(snippets.late ?? [])) {
    // Leave out the rules that end processing early: they would make a routed request skip the snippet.
    rules.add("earlyRouting", ...lookups.filter((line) => !endsRules([line])), ...choices);
  } else {
    rules.add("routing", ...lookups);
  }
  rules.add("routing", ...(context.answersChallenges ? [challenges] : []), ...USE_ROUTE);
  return rules.lines;
}

/**
 * The internal listener through which HAProxy calls authentication and error services. A header names the
 * service.
 */
function innerFrontend({ log }: Listener, { layout }: FrontendContext): string {
  return section("frontend _front_inner", [
    bindLine([innerSocket(layout)]),
    ...logLines(log, "http", layout),
    ...NOTE_TARGET,
    // Read the first such header: any later one is among those that a user has set for the service.
    `http-request set-var(txn.consulted) req.fhdr(${CONSULTED_HEADER},1)`,
    `http-request del-header ${CONSULTED_HEADER}`,
    innerRouting("txn.consulted", layout),
    ...USE_ROUTE,
  ]);
}

/** The sections that serve a port. */
export function renderFrontend(listener: Listener, context: FrontendContext): string[] {
  const { port, protocol } = listener;
  const { layout, needs } = context;
  if (port === INNER_PORT) return [innerFrontend(listener, context)];

  const name = `_front_${protocol}_${port}`;
  const options = tlsOptions(listener, layout);
  if (protocol === "tcp" || protocol === "tls") {
    const rules = commonRules(listener, "tcp", layout);
    rules.add("routing", ...streamRouting(listener, context));
    return [section(`frontend ${name}`, ["mode tcp", ...bindLines(listener, options), ...rules.lines])];
  }

  const overQuic = tlsOptions({ ...listener, alpn: "h3" }, layout).join(" ");
  const rules = [...requestRules(listener, context), ...http3Lines(listener, overQuic)];
  const global = listener.http3 ? [ALLOW_QUIC] : [];
  if (!needs.some(({ type }) => type === "serverName"))
    return [...global, section(`frontend ${name}`, [...bindLines(listener, options), ...rules])];

  const socket = `unix@${layout.runFolder}/tls-${port}.sock`;
  return [
    ...global,
    section(`frontend ${name}_passthrough`, [
      "mode tcp",
      ...bindLines(listener, []),
      ...logLines(listener.passthroughLog, "tcp", layout),
      ...(listener.snippets.passthrough ?? []),
      ...streamRouting(listener, context),
      `default_backend ${terminatingBackend(port)}`,
    ]),
    section(`backend ${terminatingBackend(port)}`, ["mode tcp", `server local ${socket} send-proxy-v2`]),
    section(`frontend ${name}`, [bindLine([socket, "accept-proxy", ...options]), ...rules]),
  ];
}
