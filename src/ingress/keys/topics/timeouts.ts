import { type KeyWithDefault, key, type Scope, type Topic } from "../key.js";
import { time } from "../values.js";

function timeout(name: string, scope: Scope, byDefault: string, meaning: string): KeyWithDefault<number> {
  return key({ name: `timeout-${name}`, scope, type: time, default: byDefault, meaning });
}

/** The keys, by HAProxy's name for each timeout. */
const timeoutKeys = Object.entries({
  client: timeout("client", "global", "50s", "How long a client may be silent."),
  "client-fin": timeout("client-fin", "global", "50s", "The same, on a half-closed connection."),
  connect: timeout("connect", "backend", "5s", "How long connecting to an endpoint may take."),
  "http-request": timeout("http-request", "backend", "5s", "How long a request's headers may take."),
  "http-keep-alive": timeout(
    "keep-alive",
    "backend",
    "1m",
    "How long to wait for a connection's next request.",
  ),
  queue: timeout("queue", "backend", "5s", "How long a request may wait for an endpoint with room."),
  server: timeout("server", "backend", "50s", "How long an endpoint may be silent."),
  "server-fin": timeout("server-fin", "backend", "50s", "The same, on a half-closed connection."),
  tunnel: timeout("tunnel", "backend", "1h", "How long a WebSocket or a TCP connection may be idle."),
});

/** How long a replaced process lives on. */
export const stopTimeout = timeout(
  "stop",
  "global",
  "10m",
  "How long a replaced process keeps its connections.",
);

export const timeouts: Topic = {
  title: "Timeouts",
  keys: [...timeoutKeys.map(([, timeoutKey]) => timeoutKey), stopTimeout],

  proxy(proxy, { settings }) {
    proxy.global.push(`hard-stop-after ${settings.get(stopTimeout)}`);
    for (const [name, timeoutKey] of timeoutKeys)
      proxy.defaults.push(`timeout ${name} ${settings.get(timeoutKey)}`);
  },

  backend(backend, { settings }) {
    for (const [name, timeoutKey] of timeoutKeys) {
      if (timeoutKey.scope === "backend" && settings.origin(timeoutKey)) {
        backend.lines.settings.push(`timeout ${name} ${settings.get(timeoutKey)}`);
      }
    }
  },
};
