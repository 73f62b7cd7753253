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

function sendTimeoutDiffers(values: ReadonlyMap<string, string>): boolean {
  const send = Number(values.get("proxy-send-timeout"));
  const read = Number(values.get("proxy-read-timeout") ?? 60);
  return send > read || (send < read && /grpc|fcgi/i.test(values.get("backend-protocol") ?? ""));
}

const keys = {
  connect: annotation("proxy-connect-timeout", seconds, "How long connecting may take.", byDefault("5")),
  read: annotation(
    "proxy-read-timeout",
    seconds,
    "How long an endpoint may be silent, on a WebSocket too.",
    byDefault("60"),
  ),
  send: annotation(
    "proxy-send-timeout",
    seconds,
    "How long an endpoint may take none of a request's body. Unless set, it is `proxy-read-timeout`, where nginx has 60.",
    {
      scope: "backend",
      partial: true,
      differs:
        "If it is longer than `proxy-read-timeout`, it also takes that one's place for the response to a body of over 64 kB or of no announced length. If it is shorter, it has no effect on gRPC, FastCGI and WebSockets.",
      differsIf: sendTimeoutDiffers,
    },
  ),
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
      "HAProxy counts tries, not time. If timeouts are tried again, a request has at most as many tries as `proxy-read-timeout` lets begin in this time, even if they fail sooner. A try may begin later after a failure of another kind, or after a slow connect.",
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
    const send = Math.max(1, settings.get(keys.send) ?? silence);
    if (send !== silence) backend.sendTimeout = send;
    Object.assign(backend.timeouts, {
      connect: settings.get(keys.connect) || 1,
      response: silence,
      tunnel: silence,
    });
    backend.retries = retriesOf(context, silence);
  },
};
