import { quote } from "../../haproxy/text.js";
import { isHarmless } from "../formats.js";
import { type Context, type Key, key, type Scope, type Topic } from "../key.js";
import { integer, matching, oneLine, oneOf, token } from "../values.js";
import { isOfConfigMap } from "./snippets.js";

function format(name: string, scope: Scope, meaning: string): Key<string> {
  return key({ name: `${name}-log-format`, scope, type: oneLine, meaning });
}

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
    meaning: "What stands before each line.",
  }),
  length: key({
    name: "syslog-length",
    scope: "global",
    type: integer(80, 65535),
    default: "1024",
    meaning: "Where a line is cut off.",
  }),
  tag: key({
    name: "syslog-tag",
    scope: "global",
    type: token,
    default: "ingress",
    meaning: "The name of the program in each line.",
  }),
  http: format("http", "global", "HAProxy's log format for requests. Its usual one unless set."),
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

/** A format as people write it for HAProxy's configuration: in quotes, or with its blanks and quotes escaped. */
function unescaped(text: string): string {
  const [, single] = /^'(.*)'$/.exec(text) ?? [];
  return single ?? text.replace(/^"(.*)"$/, "$1").replace(/\\([ "'#\\])/g, "$1");
}

function logLines(
  formatKey: Key<string>,
  usual: "httplog" | "tcplog",
  byDefault: boolean,
  { settings, view }: Context,
): string[] {
  if (!settings.get(keys.endpoint)) return [];
  const text = settings.get(formatKey) ?? (byDefault ? "default" : undefined);
  if (!text) return ["no log"];
  if (text === "default") return [`option ${usual}`];

  const origin = settings.origin(formatKey);
  if (origin?.trusted || isHarmless(text)) return [`log-format ${quote(unescaped(text))}`];
  view.warn(
    origin?.object,
    "InvalidKey",
    `${formatKey.name} has a sample that only a ConfigMap may use; it is ignored`,
  );
  return [`option ${usual}`];
}

/** The lines that log requests to authentication services. */
export function authLogLines(context: Context): string[] {
  return logLines(keys.auth, "httplog", false, context);
}

export const logging: Topic = {
  title: "Logging",
  keys: Object.values(keys),

  proxy(proxy, { settings }) {
    const endpoint = settings.get(keys.endpoint);
    if (!endpoint) return;
    proxy.global.push(
      `log ${endpoint} len ${settings.get(keys.length)} format ${settings.get(keys.envelope)} local0`,
      `log-tag ${settings.get(keys.tag)}`,
    );
    proxy.defaults.push("log global", "option dontlognull");
  },

  listener(listener, context) {
    if (listener.protocol === "tcp" || listener.protocol === "tls") {
      listener.early.push(
        ...logLines(isOfConfigMap(listener) ? keys.tcp : keys.tcpService, "tcplog", true, context),
      );
      return;
    }
    listener.early.push(...logLines(keys.http, "httplog", true, context));
    listener.passthrough.push(...logLines(keys.https, "tcplog", false, context));
  },
};
