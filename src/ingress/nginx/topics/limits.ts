import { keyOf } from "../../../api/object.js";
import { boolean, wholeNumber } from "../../keys/values.js";
import { type AnnotationTopic, annotation } from "../annotation.js";
import { errorStatus, ranges, size } from "../values.js";

const guards = { guards: true };
const refusal = { scope: "global", default: "503" } as const;
const rate = wholeNumber(0, 10_000_000);

const keys = {
  perSecond: annotation(
    "limit-rps",
    rate,
    "Requests a second from one address, for each Service of the Ingress.",
    guards,
  ),
  perMinute: annotation("limit-rpm", rate, "The same for a minute.", guards),
  burst: annotation(
    "limit-burst-multiplier",
    wholeNumber(0, 300),
    "How many times that rate may come at once.",
    {
      default: "5",
    },
  ),
  atOnce: annotation(
    "limit-connections",
    wholeNumber(),
    "How many requests one address may have open.",
    guards,
  ),
  exempt: annotation(
    "limit-allowlist",
    ranges,
    "Addresses without these limits. Its older name `limit-whitelist` works too.",
  ),
  rateStatus: annotation(
    "limit-req-status-code",
    errorStatus,
    "The status for a rate that is too high.",
    refusal,
  ),
  atOnceStatus: annotation(
    "limit-conn-status-code",
    errorStatus,
    "The status for too many open requests.",
    refusal,
  ),
  body: annotation("proxy-body-size", size, "A longer body gets 413. `0` is no limit.", {
    scope: "backend",
    default: "1m",
  }),
  log: annotation("enable-access-log", boolean, "With `false`, the path's requests are not logged.", {
    default: "true",
  }),
};

export const limits: AnnotationTopic = {
  title: "Limits and logging",
  annotations: Object.values(keys),

  apply(backend, { settings, location }) {
    if (!settings.get(keys.log)) backend.policies.push({ type: "noAccessLog" });

    const [perSecond, perMinute, atOnce] = [keys.perSecond, keys.perMinute, keys.atOnce].map((key) =>
      settings.get(key),
    );
    const hasLimits = Boolean(perSecond || perMinute || atOnce);
    const bytes = settings.get(keys.body);
    // Do not count the bytes of a gRPC stream: it is many messages, not one body. FastCGI bodies always have
    // a length.
    const takesBodies =
      backend.protocol === "h1" && !backend.fastCgi && !(location.isFallback && !location.target.service);
    if (bytes > 0)
      backend.policies.push({ type: "bodyLimit", bytes, counts: takesBodies && (hasLimits || "apart") });

    if (!hasLimits) return;
    // Each backend counts for itself, and two Ingresses of one Service must not share a count.
    if (location.ingress) backend.variant += keyOf(location.ingress.metadata);
    backend.policies.push({
      type: "rateLimit",
      perSecond,
      perMinute,
      atOnce,
      burst: settings.get(keys.burst),
      exempt: settings.get(keys.exempt),
      status: settings.get(keys.rateStatus),
      atOnceStatus: settings.get(keys.atOnceStatus),
    });
  },
};
