/** What a rule says of its backends, beside its filters. Each function throws `UnsupportedRule`. */
import type { HTTPRouteRule } from "../../api/kubernetes/gateway-routes.js";
import { SECOND } from "../../time/clock.js";
import { parseDuration } from "../../time/duration.js";
import type { Affinity, Retries } from "../model/backend.js";
import { fingerprint } from "../model/material.js";
import { checkedToken, UnsupportedRule } from "./matches.js";

/** The longest timeout that the proxy takes, about 24 days. */
const NO_TIMEOUT = 2 ** 31 - 1;
const RETRIED_STATUSES = [401, 403, 404, 408, 425, 500, 501, 502, 503, 504];
const USUAL_ATTEMPTS = 2;

function duration(text: string | undefined, field: string): number | undefined {
  if (text === undefined) return undefined;
  if (/^(\d{1,5}(h|m|s|ms)){1,4}$/.test(text)) return parseDuration(text);
  throw new UnsupportedRule(`the ${field} ${JSON.stringify(text)} is not a duration such as 10s`);
}

/** The shorter of a rule's timeouts, in milliseconds, which limits each wait for a backend. */
export function timeoutOf({ timeouts }: HTTPRouteRule): number | undefined {
  const limits = [timeouts?.request, timeouts?.backendRequest]
    .filter((text) => text !== undefined)
    .map((text) => duration(text, "timeout") || NO_TIMEOUT);
  return limits.length > 0 ? Math.min(NO_TIMEOUT, ...limits) : undefined;
}

/** When a rule's requests are sent again. */
export function retriesOf({ retry, timeouts }: HTTPRouteRule): Retries | undefined {
  if (!retry) return undefined;
  const { attempts = USUAL_ATTEMPTS, codes = [] } = retry;
  if (duration(retry.backoff, "retry.backoff"))
    throw new UnsupportedRule("retry.backoff is not supported: the proxy retries at once");
  const other = codes.find((code) => !RETRIED_STATUSES.includes(code));
  if (other)
    throw new UnsupportedRule(`retry.codes has ${other}; only ${RETRIED_STATUSES.join(", ")} are supported`);

  // The proxy cannot limit the total time of all tries. So retry after a timeout only if all tries fit in
  // `timeouts.request`.
  const each = duration(timeouts?.backendRequest, "timeout");
  const fits = each && each * (attempts + 1) <= (duration(timeouts?.request, "timeout") || Infinity);
  return {
    attempts,
    on: ["connectFailure", "brokenResponse", ...(fits ? (["timeout"] as const) : [])],
    statuses: [...new Set(codes)],
    nonIdempotent: true,
  };
}

/** The cookie that keeps a client with one endpoint. `ruleId` tells the rule from all others. */
export function affinityOf({ sessionPersistence }: HTTPRouteRule, ruleId: string): Affinity | undefined {
  if (!sessionPersistence) return undefined;
  const { type = "Cookie", sessionName, cookieConfig } = sessionPersistence;
  if (type !== "Cookie") throw new UnsupportedRule(`sessionPersistence of type ${type} is not supported`);

  const [lifetime, idleTimeout] = (["absoluteTimeout", "idleTimeout"] as const).map(
    (field) => Math.ceil((duration(sessionPersistence[field], field) ?? 0) / SECOND) || undefined,
  );
  const isPermanent = cookieConfig?.lifetimeType === "Permanent";
  if (isPermanent && !lifetime) throw new UnsupportedRule("a Permanent cookie needs absoluteTimeout");
  const cookie = checkedToken(sessionName ?? `session-${fingerprint(ruleId).slice(0, 8)}`);
  return {
    ...{ cookie, mode: "insert", secret: fingerprint(ruleId), isPrivate: true, httpOnly: true },
    ...{ lifetime, idleTimeout, maxAge: isPermanent ? lifetime : undefined },
  };
}
