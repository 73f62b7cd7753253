/** The annotations and keys that have no effect here, and what follows from each. */
import type { Layer } from "../keys/settings.js";

/** `needless` has nothing to do in our design. `refused` gets a Warning. `guard` closes its route. */
export type AnnotationOutcome = "needless" | "refused" | "guard";

export interface Unsupported {
  readonly outcome: AnnotationOutcome;
  readonly reason: string;
  readonly names: readonly string[];
  /** Values that ask for nothing, or for what is done anyway. */
  readonly harmless?: RegExp;
}

const OFF = /^(false|f|0|off)$/i;

export const UNSUPPORTED_ANNOTATIONS: readonly Unsupported[] = [
  {
    outcome: "needless",
    reason:
      "HAProxy streams bodies through one buffer and never to disk, and a response's headers may fill that buffer. `large-client-header-buffers` in the ConfigMap makes it larger.",
    names: [
      "client-body-buffer-size",
      "proxy-buffer-size",
      "proxy-buffering",
      "proxy-buffers-number",
      "proxy-busy-buffers-size",
      "proxy-max-temp-file-size",
      "proxy-request-buffering",
    ],
  },
  {
    outcome: "needless",
    reason: "HAProxy keeps and shares connections by itself, and both requests have the same ID.",
    names: [
      "auth-keepalive",
      "auth-keepalive-requests",
      "auth-keepalive-share-vars",
      "auth-keepalive-timeout",
    ],
  },
  {
    outcome: "needless",
    reason: "nginx dropped server push in 1.25.1, and browsers have too.",
    names: ["http2-push-preload"],
  },
  {
    outcome: "refused",
    reason: "HAProxy speaks HTTP/1.1 to endpoints, and sets `Connection` by itself.",
    names: ["proxy-http-version", "connection-proxy-header"],
    harmless: /^(1\.1|keep-alive|upgrade)$/i,
  },
  {
    outcome: "refused",
    reason: "The server's order of ciphers holds for every host of a port.",
    names: ["ssl-prefer-server-ciphers"],
    harmless: /^(true|t|1)$/i,
  },
  {
    outcome: "refused",
    reason: "HAProxy cannot send a copy of a request.",
    names: ["mirror-target", "mirror-host", "mirror-request-body"],
  },
  {
    outcome: "refused",
    reason: "The proxy makes no spans. It passes `traceparent` on as it is.",
    names: ["enable-opentelemetry", "opentelemetry-operation-name", "opentelemetry-trust-incoming-span"],
    harmless: OFF,
  },
  {
    outcome: "refused",
    reason: "Rewrites are not logged.",
    names: ["enable-rewrite-log"],
    harmless: OFF,
  },
  {
    outcome: "refused",
    reason: "There is no ModSecurity to give it to.",
    names: ["modsecurity-transaction-id"],
  },
  {
    outcome: "guard",
    reason: "Certloom has no ModSecurity.",
    names: ["enable-modsecurity", "enable-owasp-core-rules", "modsecurity-snippet"],
    harmless: OFF,
  },
  {
    outcome: "guard",
    reason: "Certloom serves TCP only by `--tcp-services-configmap` or a TCPRoute.",
    names: ["stream-snippet"],
  },
];

export const UNSUPPORTED_KEYS: readonly Unsupported[] = [
  {
    outcome: "needless",
    reason: "These size nginx's own tables, buffers and pools.",
    names: [
      "client-header-buffer-size",
      "enable-multi-accept",
      "keep-alive-requests",
      "map-hash-bucket-size",
      "max-worker-open-files",
      "proxy-headers-hash-bucket-size",
      "proxy-headers-hash-max-size",
      "reuse-port",
      "server-name-hash-bucket-size",
      "server-name-hash-max-size",
      "ssl-buffer-size",
      "ssl-session-cache-size",
      "upstream-keepalive-connections",
      "upstream-keepalive-requests",
      "upstream-keepalive-time",
      "upstream-keepalive-timeout",
      "variables-hash-bucket-size",
      "variables-hash-max-size",
    ],
  },
  {
    outcome: "needless",
    reason: "No text of an annotation or a path reaches the proxy as a directive.",
    names: ["annotations-risk-level", "annotation-value-word-blocklist", "strict-validate-path-type"],
  },
  {
    outcome: "needless",
    reason: "The proxy never tells its version.",
    names: ["server-tokens"],
  },
  {
    outcome: "refused",
    reason: "Use the [keys for logging](ingress-keys.md).",
    names: [
      "log-format-upstream",
      "log-format-escape-json",
      "log-format-stream",
      "access-log-path",
      "error-log-level",
      "skip-access-log-urls",
    ],
  },
  {
    outcome: "refused",
    reason: "HAProxy has no Brotli, GeoIP or OCSP fetching.",
    names: ["enable-brotli", "use-geoip", "use-geoip2", "enable-ocsp"],
    harmless: OFF,
  },
  {
    outcome: "refused",
    reason: "HAProxy has a thread for each CPU, unless `nbthread` is set.",
    names: ["worker-processes"],
    harmless: /^auto$/,
  },
  { outcome: "refused", reason: "Certloom runs no nginx.", names: ["main-snippet", "stream-snippet"] },
  { outcome: "guard", reason: "Certloom runs no Lua plugins.", names: ["plugins"] },
];

/** Unknown names that look as if they limit access. Ignoring one could leave a protected route open. */
const GUARDING =
  /^(global-)?auth-|snippet|modsecurity|waf|influx|-source-range$|^(global-)?(rate-)?limit|^secure-verify/;

/** Why a name in a layer has no effect. Returns nothing if there is no need to warn. */
export function unsupportedIn(
  { values, trusted }: Layer,
  name: string,
): Omit<Unsupported, "names"> | undefined {
  const tables = trusted ? [...UNSUPPORTED_KEYS, ...UNSUPPORTED_ANNOTATIONS] : UNSUPPORTED_ANNOTATIONS;
  const entry = tables.find(({ names }) => names.includes(name));
  if (entry)
    return entry.harmless?.test(values.get(name)?.trim() ?? "") ? { ...entry, outcome: "needless" } : entry;
  // The ConfigMap also holds haproxy-ingress's keys. That dialect warns about keys which neither dialect
  // knows.
  if (trusted) return undefined;
  return {
    outcome: GUARDING.test(name) ? "guard" : "refused",
    reason: "Certloom does not know it.",
  };
}
