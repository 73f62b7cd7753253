import { key, type Topic } from "../key.js";
import { boolean, matching } from "../values.js";

/** Whether a host's TLS is left to its backend. */
export const sslPassthrough = key({
  name: "ssl-passthrough",
  scope: "host",
  type: boolean,
  default: "false",
  meaning: "Passes TLS connections, still encrypted, to the backend of the host's root path.",
});
/** Where such a host's plain HTTP goes. */
export const passthroughHttpPort = key({
  name: "ssl-passthrough-http-port",
  scope: "host",
  type: matching(/^[a-z0-9-]+$/, "the number or name of a port"),
  meaning: "The port of that Service that takes plain HTTP. Unless set, plain HTTP is redirected to HTTPS.",
});

export const passthrough: Topic = { title: "TLS passthrough", keys: [sslPassthrough, passthroughHttpPort] };
