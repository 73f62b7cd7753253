import type { AccessLog } from "../../model/listener.js";
import { isHarmless, unescaped } from "../formats.js";
import { type Context, type Key, type KeyScope, key, type Topic } from "../key.js";
import { matching, oneLine, oneOf, token, wholeNumber } from "../values.js";
import { isOfConfigMap } from "./snippets.js";

function format(name: string, scope: KeyScope, meaning: string): Key<string> {
  return key({ name: `${name}-log-format`, scope, type: oneLine, meaning });
}

/** A line of JSON must not be cut, and none is longer. */
const LONGEST_JSON = 16_384;

const keys = {
  endpoint: key({
    name: "syslog-endpoint",
    scope: "global",
    type: matching(/^[\w.:@/[\]-]+$/, "ADDRESS:PORT, the path of a socket, or stdout"),
    meaning:
      "Where to send a line for each request: `ADDRESS:PORT` over UDP, or `stdout`. Nothing is logged unless set.",
  }),
  envelope: key({
    name: "syslog-format",
    scope: "global",
    type: oneOf("rfc5424", "rfc3164", "raw"),
    default: "rfc5424",
    meaning: "The format of the prefix of each line.",
  }),
  length: key({
    name: "syslog-length",
    scope: "global",
    type: wholeNumber(80, 65535),
    default: "1024",
    meaning: "Where a line is cut off. With a `json` format, none is unless this is set.",
  }),
  tag: key({
    name: "syslog-tag",
    scope: "global",
    type: token,
    default: "ingress",
    meaning: "The name of the program in each line.",
  }),
  http: format("http", "global", "HAProxy's log format for requests, or `json`. Its usual one unless set."),
  https: format(
    "https",
    "global",
    "The same for connections to an HTTPS port with passthrough hosts, or `default`. They are not logged unless set.",
  ),
  auth: format(
    "auth",
    "global",
    "The same for requests to `auth-url`, or `default`. They are not logged unless set.",
  ),
  tcp: format("tcp", "global", "The same for the ports of `--tcp-services-configmap`."),
  tcpService: format(
    "tcp-service",
    "tcp",
    "The same for a `tcp-service-port`. An annotation may use only samples of the connection itself.",
  ),
};

function logOf(
  formatKey: Key<string>,
  unlessSet: AccessLog,
  { settings, view }: Context,
): AccessLog | undefined {
  if (!settings.get(keys.endpoint)) return undefined;
  const text = settings.get(formatKey);
  if (!text) return unlessSet;
  if (text === "default") return "usual";
  if (text === "json") return "json";

  const origin = settings.origin(formatKey);
  if (origin?.trusted || isHarmless(text)) return { snippet: unescaped(text) };
  view.warn(
    origin?.object,
    "InvalidKey",
    `${formatKey.name} has a sample that only a ConfigMap may use; it is ignored`,
  );
  return "usual";
}

/** What is logged of requests to authentication services. */
export function authLog(context: Context): AccessLog | undefined {
  return logOf(keys.auth, "none", context);
}

export const logging: Topic = {
  title: "Logging",
  keys: Object.values(keys),

  proxy(proxy, { settings }) {
    const endpoint = settings.get(keys.endpoint);
    if (!endpoint) return;
    const hasJson = [keys.http, keys.https, keys.auth, keys.tcp, keys.tcpService].some(
      (format) => settings.get(format) === "json",
    );
    proxy.log = {
      endpoint,
      envelope: settings.get(keys.envelope),
      longestLine: hasJson && !settings.origin(keys.length) ? LONGEST_JSON : settings.get(keys.length),
      tag: settings.get(keys.tag),
    };
  },

  listener(listener, context) {
    if (listener.protocol === "tcp" || listener.protocol === "tls") {
      listener.log = logOf(isOfConfigMap(listener) ? keys.tcp : keys.tcpService, "usual", context);
      return;
    }
    listener.log = logOf(keys.http, "usual", context);
    listener.passthroughLog = logOf(keys.https, "none", context);
  },
};
