/**
 * Rate limits as leaky buckets. For each client and rate, the table holds the time at which the bucket will
 * be empty. Each request that passes moves that time on by one interval.
 */
import type { RateLimit } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";

/** A table holds 32 bits, so times in ticks of 10 µs wrap round after 11 hours. Entries expire long before. */
const TICKS_PER_SECOND = 100_000;
const WRAP = 2 ** 32 - 1;

export function addBuckets(limit: RateLimit & { burst: number }, rules: BackendRules): void {
  const { atOnce, perSecond, perMinute, exempt, burst, status, atOnceStatus = status } = limit;
  const buckets = [[perMinute, 60] as const, [perSecond, 1] as const].flatMap(([count, seconds], index) => {
    if (!count) return [];
    const interval = Math.max(1, Math.round((seconds * TICKS_PER_SECOND) / count));
    return [{ index, interval, depth: interval * count * burst, level: `txn.bucket_${index}` }];
  });
  const longest = Math.max(0, ...buckets.map(({ depth, interval }) => depth + interval));
  const expiry = Math.ceil(longest / TICKS_PER_SECOND) + 60;
  const isTracked = "{ sc1_tracked }";

  rules.add("settings", `stick-table type ipv6 size 200k expire ${expiry}s store conn_cur,gpt(2)`);
  rules.add(
    "rateLimit",
    `http-request track-sc1 src${exempt?.length ? ` unless ${rules.isAmong("src", exempt)}` : ""}`,
    "http-request set-var(txn.now) date(0,us),div(10)",
  );
  for (const { index, interval, depth, level } of buckets) {
    rules.add(
      "rateLimit",
      `http-request set-var(${level}) sc_get_gpt(${index},1),sub(txn.now),and(${WRAP}) if ${isTracked}`,
      `http-request set-var(${level}) int(0) if { var(${level}) -m int gt ${depth + interval} } || { sc_get_gpt(${index},1) eq 0 }`,
    );
    rules.refuse("rateLimit", status, `if { var(${level}) -m int gt ${depth} }`);
  }
  rules.add(
    "rateLimit",
    ...buckets.map(
      ({ index, interval, level }) =>
        `http-request sc-set-gpt(${index},1) var(${level}),add(txn.now),add(${interval}),and(${WRAP}) if ${isTracked}`,
    ),
  );
  if (atOnce) rules.refuse("rateLimit", atOnceStatus, `if { sc1_conn_cur gt ${atOnce} }`);
}
