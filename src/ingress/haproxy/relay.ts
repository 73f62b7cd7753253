/**
 * HAProxy runs no `http-response` rule on an answer of its own, such as a 504, so nothing could fetch an error
 * page for it. A backend that wants such pages is split into two hops. The first has the policies, and sends
 * requests to the inner listener. The second has the endpoints, and its failures reach the first as responses.
 */
import { keyOf } from "../../api/object.js";
import { type Backend, pagedStatusesOf } from "../model/backend.js";
import { INNER_PORT } from "../model/listener.js";
import { fingerprint } from "../model/material.js";
import type { Policy } from "../model/policies.js";
import type { HttpRoute } from "../model/routing.js";
import { innerSocket, type Layout, routeMap } from "./layout.js";
import type { BackendRules } from "./rules.js";
import { IS_HTTPS, OFFLOADED } from "./samples.js";
import { CONSULTED_HEADER, FAILURE } from "./scripts/consulting.js";
import { quote } from "./text.js";

/** One of the two backends of a relayed route. */
export type Hop = "first" | "second";

const FAILURE_STATUSES = [502, 503, 504];

const NO_LIMIT = 2 ** 31 - 1;

/** HAProxy may wait a second between two tries. The other second is to spare. */
const MARGIN_FOR_EACH_TRY = 2000;

const HEADER_START = "x-certloom-hop-";
const HEADERS = {
  host: `${HEADER_START}host`,
  https: `${HEADER_START}https`,
  hashKey: `${HEADER_START}hash-key`,
  failed: `${HEADER_START}failed`,
};

/**
 * Whether a backend needs two hops, and can have them. FastCGI and the PROXY protocol tell the endpoint of the
 * client's connection, which the second hop does not have.
 */
export function needsRelay(backend: Backend): boolean {
  const wantsPages = pagedStatusesOf(backend).some((status) => FAILURE_STATUSES.includes(status));
  return wantsPages && !backend.fastCgi && !backend.proxyProtocol;
}

/** A session chooses an endpoint. A rate in the first hop would stall the second until it timed out. */
function isForSecondHop({ type }: Policy): boolean {
  return type === "sessionCookie" || type === "responseRate";
}

/**
 * How long the first hop waits: longer than all the tries of the second. It needs a limit, since at the most
 * connections the inner listener accepts none, and first hops could hold them all for ever.
 */
function firstHopTimeout({ timeouts, sendTimeout = 0, retries }: Backend): number {
  const { connect = 0, queue = 0, response = NO_LIMIT } = timeouts;
  const eachTry = queue + connect + Math.max(response, sendTimeout) + MARGIN_FOR_EACH_TRY;
  return Math.min(eachTry * ((retries?.attempts ?? 0) + 1), NO_LIMIT);
}

/** Divides a backend's settings and policies between the hops. */
export function hopsOf(backend: Backend): Record<Hop, Backend> {
  const { name, variant, owner, service, mode, protocol, balancing, policies } = backend;
  const hashKey = balancing?.by === "hash" ? balancing.key : undefined;
  const first: Backend = {
    ...{ name, variant, owner, service, mode, protocol },
    endpoints: [],
    timeouts: { response: firstHopTimeout(backend), tunnel: NO_LIMIT },
    policies: policies.filter((policy) => !isForSecondHop(policy)),
  };
  if (hashKey) first.policies.unshift({ type: "requestHeaders", set: [[HEADERS.hashKey, hashKey]] });

  const second: Backend = {
    ...backend,
    name: `${name}_endpoints`,
    balancing: hashKey ? { by: "hash", key: [{ field: "header", name: HEADERS.hashKey }] } : balancing,
    policies: [{ type: "noAccessLog" }, ...policies.filter(isForSecondHop)],
  };
  return { first, second };
}

/**
 * The value `~rID` for a backend of a route. It does not follow the backend's settings, since after a reload
 * the old worker's first hop calls the new worker's second.
 */
export function relayPointer(site: string, route: HttpRoute, backend: Backend): string {
  const owners = [route.owner, backend.owner].map((owner) => owner && keyOf(owner.metadata));
  const identity = [site, owners, route.path, route.conditions, route.rank, backend.name, backend.variant];
  return `~r${fingerprint(JSON.stringify(identity))}`;
}

/** The entries of the route map for such a value. */
export function relayEntries(
  pointer: string,
  ids: Record<Hop, string>,
  hasEndpoints: boolean,
): [key: string, value: string][] {
  const entries: [string, string][] = [
    [`${INNER_PORT}/${pointer}/`, ids.second],
    [`${pointer}/0`, ids.first],
  ];
  return hasEndpoints ? [...entries, [`${pointer}/1`, "_has_endpoints"]] : entries;
}

/** The frontend's actions that lead from such a value to the first hop. */
export function relayRouting(layout: Layout): string[] {
  const isRelayed = "if { var(txn.route) -m beg ~r }";
  return [
    `set-var(txn.relay) var(txn.route) ${isRelayed}`,
    `set-var(txn.route) var(txn.route),concat(/0),map_beg(${routeMap(layout)}) ${isRelayed}`,
  ];
}

function addFirstHop({ protocol }: Backend, rules: BackendRules): void {
  const { layout } = rules;
  const hasEndpoints = `{ var(txn.relay),concat(/1),map_beg(${routeMap(layout)}) -m found }`;
  const options = protocol === "h2" ? " proto h2" : "";
  rules.add("settings", `server _second_hop ${quote(innerSocket(layout))}${options}`);
  rules.add(
    "relay",
    `http-request set-header ${CONSULTED_HEADER} %[var(txn.relay)]`,
    `http-request set-header ${HEADERS.host} %[var(txn.host)]`,
    `http-request del-header ${HEADERS.https}`,
    `http-request set-header ${HEADERS.https} 1 if ${IS_HTTPS}`,
    `http-response set-var(${FAILURE}) status if { res.fhdr(${HEADERS.failed}) -m found }`,
    `http-response del-header ${HEADERS.failed}`,
  );
  if (rules.pagedStatuses.includes(502))
    rules.add(
      "relay",
      `http-response set-var(${FAILURE}) int(502) if { var(${FAILURE}) -m int 503 } ${hasEndpoints}`,
    );
}

function addSecondHop(rules: BackendRules): void {
  rules.add(
    "prepare",
    `http-request set-var(txn.host) req.fhdr(${HEADERS.host})`,
    `http-request set-var(${OFFLOADED}) int(1) if { req.fhdr(${HEADERS.https}) -m found }`,
  );
  rules.add(
    "relay",
    `http-request del-header ${HEADER_START} -m beg`,
    "http-response set-var(txn.answered) bool(true)",
    `http-response del-header ${HEADERS.failed}`,
    `http-after-response set-header ${HEADERS.failed} 1 if { status ge 500 } !{ var(txn.answered) -m found }`,
  );
}

/** Adds the lines that join a hop to the other. */
export function addHop(hop: Hop, backend: Backend, rules: BackendRules): void {
  if (hop === "first") addFirstHop(backend, rules);
  else addSecondHop(rules);
}
