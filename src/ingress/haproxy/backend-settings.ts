import type { Affinity, Backend, Balancing, Retries } from "../model/backend.js";
import type { ProxySettings } from "../model/settings.js";
import { addFastCgi } from "./fast-cgi.js";
import type { BackendRules } from "./rules.js";
import { addSendTimeout } from "./send-timeout.js";
import { quote } from "./text.js";

const TIMEOUTS: Record<keyof ProxySettings["timeouts"], string> = {
  client: "client",
  clientHalfClosed: "client-fin",
  connect: "connect",
  requestHeaders: "http-request",
  keepAlive: "http-keep-alive",
  queue: "queue",
  response: "server",
  halfClosed: "server-fin",
  tunnel: "tunnel",
};

const ALGORITHMS = { roundRobin: "roundrobin", leastConnections: "leastconn", random: "random(2)" };

const RETRY_CAUSES: Record<Retries["on"][number], string> = {
  connectFailure: "conn-failure",
  brokenResponse: "empty-response junk-response",
  timeout: "response-timeout",
};

/** The lines for timeouts, in a backend or in `defaults`. */
export function timeoutLines(timeouts: ProxySettings["timeouts"]): string[] {
  return Object.entries(TIMEOUTS).flatMap(([field, name]) => {
    const length = timeouts[field as keyof typeof TIMEOUTS];
    return length === undefined ? [] : `timeout ${name} ${length}`;
  });
}

function addBalancing(balancing: Balancing, rules: BackendRules): void {
  if (balancing.by === "hash") {
    rules.add("requestHeaders", `http-request set-var-fmt(txn.hashed) ${rules.format(balancing.key)}`);
    rules.add("settings", "balance hash var(txn.hashed)");
  } else {
    rules.add(
      "settings",
      `balance ${balancing.by === "snippet" ? balancing.words.join(" ") : ALGORITHMS[balancing.by]}`,
    );
  }
  // Only consistent hashing lets endpoints come and go without a reload.
  rules.add("settings", "hash-type consistent");
}

function affinityLines(affinity: Affinity): string[] {
  const { cookie, mode, secret, sameSite, path, maxAge, idleTimeout, lifetime } = affinity;
  const options = [
    affinity.isPrivate && "indirect nocache",
    affinity.httpOnly && "httponly",
    ...(affinity.snippet ?? []),
    affinity.preserve && "preserve",
    sameSite && `attr SameSite=${sameSite}`,
    affinity.secure && "secure",
    // HAProxy always writes `path=/` first. A second `path` overrides it, since browsers use the last one.
    path && `attr ${quote(`Path=${path}`)}`,
    maxAge !== undefined && `attr Max-Age=${maxAge}`,
    idleTimeout && `maxidle ${idleTimeout}s`,
    lifetime && `maxlife ${lifetime}s`,
    ...(affinity.domains ?? []).map((domain) => `domain ${quote(domain)}`),
    secret !== undefined && "dynamic",
  ];
  return [
    ["cookie", quote(cookie), mode, ...options.filter(Boolean)].join(" "),
    ...(secret === undefined ? [] : [`dynamic-cookie-key ${quote(secret)}`]),
  ];
}

function addRetries({ attempts, on, statuses = [], nonIdempotent }: Retries, rules: BackendRules): void {
  const causes = [...on.map((cause) => RETRY_CAUSES[cause]), ...statuses];
  rules.add(
    "settings",
    `retries ${attempts}`,
    `retry-on ${causes.join(" ") || "none"}`,
    "option redispatch 1",
  );
  if (rules.mode === "http" && !nonIdempotent)
    rules.add("prepare", "http-request disable-l7-retry if { method POST PATCH LOCK }");
}

/** Adds the lines for all of a backend but its policies and its servers. */
export function addSettings(backend: Backend, rules: BackendRules): void {
  const { mode, timeouts, balancing, affinity, retries, healthCheck } = backend;
  rules.add("settings", `mode ${mode}`, ...timeoutLines(timeouts));
  addSendTimeout(backend, rules);
  if (balancing) addBalancing(balancing, rules);
  if (healthCheck?.path) rules.add("settings", `option httpchk GET ${quote(healthCheck.path)}`);
  if (affinity) rules.add("settings", ...affinityLines(affinity));
  if (retries) addRetries(retries, rules);
  if (backend.fastCgi) addFastCgi(backend.fastCgi, rules);
}
