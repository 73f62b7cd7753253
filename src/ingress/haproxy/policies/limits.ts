import type { BodyLimit, RateLimit, ResponseRate } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { bodyIsLongerThan } from "../samples.js";
import { BODY_LIMIT_SCRIPT } from "../scripts/body-limit.js";
import { RESPONSE_RATE_SCRIPT } from "../scripts/response-rate.js";
import { addBuckets } from "./buckets.js";

export function addRateLimit(limit: RateLimit, rules: BackendRules): void {
  const { atOnce, perSecond, perMinute, exempt, status } = limit;
  if (limit.burst !== undefined) {
    addBuckets({ ...limit, burst: limit.burst }, rules);
    return;
  }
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

export function addBodyLimit({ bytes, counts }: BodyLimit, rules: BackendRules): void {
  rules.refuse("bodyLimit", 413, `if ${bodyIsLongerThan(bytes)}`);
  if (counts !== true) return;

  const has = (header: string): string => `{ req.fhdr(${header}) -m found }`;
  // Data after an upgrade, such as to a WebSocket, is not a body.
  const isUnannounced = `${has("transfer-encoding")} || !${has("content-length")} !${has("upgrade")}`;
  rules.script(BODY_LIMIT_SCRIPT);
  rules.add("settings", "filter lua.body_limit");
  // Once a backend has another filter, HAProxy requires the compression filter to be declared explicitly.
  rules.addOnce("settings", "filter compression");
  rules.add(
    "bodyLimit",
    `http-request set-var(txn.body_limit) int(${bytes}) if ${isUnannounced}`,
    "http-after-response set-status 413 if { var(txn.body_too_long) -m found }",
  );
}

export function addResponseRate({ bytesPerSecond, freeBytes }: ResponseRate, rules: BackendRules): void {
  rules.script(RESPONSE_RATE_SCRIPT);
  // Compression comes first, so that the bytes are counted as the client gets them.
  rules.addOnce("settings", "filter compression");
  rules.add("settings", "filter lua.response_rate");
  rules.add(
    "prepare",
    `http-request set-var(txn.bytes_per_second) int(${bytesPerSecond})`,
    `http-request set-var(txn.free_bytes) int(${freeBytes})`,
  );
}
