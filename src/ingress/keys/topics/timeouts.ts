import type { ProxySettings } from "../../model/settings.js";
import { type KeyScope, type KeyWithDefault, key, type Topic } from "../key.js";
import { time } from "../values.js";

function timeout(name: string, scope: KeyScope, byDefault: string, meaning: string): KeyWithDefault<number> {
  return key({ name: `timeout-${name}`, scope, type: time, default: byDefault, meaning });
}

/** The keys, by the model's name for each timeout. */
const timeoutKeys: Record<keyof ProxySettings["timeouts"], KeyWithDefault<number>> = {
  client: timeout("client", "global", "50s", "How long a client may be silent."),
  clientHalfClosed: timeout("client-fin", "global", "50s", "The same, on a half-closed connection."),
  connect: timeout("connect", "backend", "5s", "How long connecting to an endpoint may take."),
  requestHeaders: timeout("http-request", "backend", "5s", "How long a request's headers may take."),
  keepAlive: timeout("keep-alive", "backend", "1m", "How long to wait for a connection's next request."),
  queue: timeout("queue", "backend", "5s", "How long a request may wait for an endpoint with room."),
  response: timeout("server", "backend", "50s", "How long an endpoint may be silent."),
  halfClosed: timeout("server-fin", "backend", "50s", "The same, on a half-closed connection."),
  tunnel: timeout("tunnel", "backend", "1h", "How long a WebSocket or a TCP connection may be idle."),
};

/** How long a replaced process lives on. */
export const stopTimeout = timeout(
  "stop",
  "global",
  "10m",
  "How long a replaced process keeps its connections.",
);

export const timeouts: Topic = {
  title: "Timeouts",
  keys: [...Object.values(timeoutKeys), stopTimeout],

  proxy(proxy, { settings }) {
    proxy.process.stopTimeout = settings.get(stopTimeout);
    for (const [name, timeoutKey] of Object.entries(timeoutKeys))
      Object.assign(proxy.timeouts, { [name]: settings.get(timeoutKey) });
  },

  backend(backend, { settings }) {
    for (const [name, timeoutKey] of Object.entries(timeoutKeys)) {
      if (timeoutKey.scope === "backend" && settings.origin(timeoutKey))
        Object.assign(backend.timeouts, { [name]: settings.get(timeoutKey) });
    }
  },
};
