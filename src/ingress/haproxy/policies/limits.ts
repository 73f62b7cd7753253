import type { BodyLimit, RateLimit } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";

export function addRateLimit(limit: RateLimit, rules: BackendRules): void {
  const { atOnce, perSecond, perMinute, exempt, status } = limit;
  const [rule, refusal] =
    rules.mode === "http"
      ? ["http-request", `deny deny_status ${status}`]
      : ["tcp-request content", "reject"];
  const counters = `conn_cur,conn_rate(1s)${perMinute ? ",http_req_rate(1m)" : ""}`;
  const limits = Object.entries({ conn_cur: atOnce, conn_rate: perSecond, http_req_rate: perMinute });

  rules.add("settings", `stick-table type ipv6 size 200k expire 5m store ${counters}`);
  rules.add(
    "rateLimit",
    `${rule} track-sc1 src${exempt?.length ? ` unless ${rules.isAmong("src", exempt)}` : ""}`,
    ...limits.flatMap(([counter, most]) =>
      most ? `${rule} ${refusal} if { sc1_${counter} gt ${most} }` : [],
    ),
  );
}

export function addBodyLimit({ bytes }: BodyLimit, rules: BackendRules): void {
  rules.add("bodyLimit", `http-request deny deny_status 413 if { req.body_size gt ${bytes} }`);
}
