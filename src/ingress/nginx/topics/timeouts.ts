import { boolean, listOf, oneOf, wholeNumber } from "../../keys/values.js";
import type { Retries } from "../../model/backend.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { seconds } from "../values.js";

const STATUSES = [403, 404, 429, 500, 502, 503, 504];
const CAUSES = [
  "off",
  "error",
  "timeout",
  "invalid_header",
  "non_idempotent",
  ...STATUSES.map((status) => `http_${status}`),
];

/** Stands for "as many as there are endpoints". */
const MANY_TRIES = 10;

const byDefault = (value: string) => ({ scope: "backend", default: value }) as const;

const keys = {
  connect: annotation("proxy-connect-timeout", seconds, "How long connecting may take.", byDefault("5")),
  read: annotation(
    "proxy-read-timeout",
    seconds,
    "How long an endpoint may be silent, on a WebSocket too.",
    byDefault("60"),
  ),
  send: annotation("proxy-send-timeout", seconds, "How long an endpoint may take no data.", {
    scope: "backend",
    partial: true,
    differs:
      "A request with a body, and a WebSocket, have one timeout for both directions: the longer of this and `proxy-read-timeout`.",
    differsIf: (values) => values.get("proxy-send-timeout") !== (values.get("proxy-read-timeout") ?? "60"),
  }),
  causes: annotation(
    "proxy-next-upstream",
    listOf(oneOf(...CAUSES), /\s/),
    "The failures after which a request is sent to another endpoint.",
    {
      ...byDefault("error timeout"),
      differs:
        "`http_429` works with HAProxy 3.0.11 and later, as in the image. With 2.6, it gets a Warning and has no effect.",
      differsIf: (values) => Boolean(values.get("proxy-next-upstream")?.includes("http_429")),
    },
  ),
  tries: annotation(
    "proxy-next-upstream-tries",
    wholeNumber(0, 100),
    "How many tries it has in all.",
    byDefault("3"),
  ),
  within: annotation("proxy-next-upstream-timeout", seconds, "No try begins after this time.", {
    ...byDefault("0"),
    partial: true,
    differs:
      "HAProxy counts tries, not time. Timeouts are tried again only as often as fits in this time, but a try after any other failure may begin later.",
    differsIf: (values) => values.get("proxy-next-upstream-timeout") !== "0",
  }),
  anyMethod: annotation("retry-non-idempotent", boolean, "Sends POST and PATCH again too.", {
    scope: "global",
  }),
};

function retriesOf({ settings }: RouteContext, silence: number): Retries {
  const causes = settings.get(keys.causes);
  const has = (cause: string): boolean => causes.includes(cause) && !causes.includes("off");

  const within = settings.get(keys.within) || Infinity;
  const retriesTimeouts = has("timeout") && silence < within;
  const tries = settings.get(keys.tries) || MANY_TRIES;
  return {
    attempts: Math.min(tries, retriesTimeouts ? Math.ceil(within / silence) : tries) - 1,
    on: [
      ...(has("error") || has("timeout") ? ["connectFailure" as const] : []),
      ...(has("error") || has("invalid_header") ? ["brokenResponse" as const] : []),
      ...(retriesTimeouts ? ["timeout" as const] : []),
    ],
    statuses: STATUSES.filter((status) => has(`http_${status}`)),
    nonIdempotent: has("non_idempotent") || settings.get(keys.anyMethod),
  };
}

export const nginxTimeouts: AnnotationTopic = {
  title: "Timeouts and retries",
  annotations: Object.values(keys),

  apply(backend, context) {
    const { settings } = context;
    // To HAProxy, 0 is no limit at all.
    const silence = Math.max(1, settings.get(keys.read));
    const longest = Math.max(silence, settings.get(keys.send) ?? 0);
    if (longest > silence) backend.uploadTimeout = longest;
    Object.assign(backend.timeouts, {
      connect: settings.get(keys.connect) || 1,
      response: silence,
      tunnel: longest,
    });
    backend.retries = retriesOf(context, silence);
  },
};
