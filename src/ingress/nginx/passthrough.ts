import { RouteRefusal } from "../keys/key.js";
import { type Backend, closedBackend } from "../model/backend.js";
import type { Policy } from "../model/policies.js";
import type { RouteContext } from "./annotation.js";
import { backendOf, orClosed, upstreamOf } from "./route.js";

/** The guards that must read a request. */
const HTTP_GUARDS: readonly Policy["type"][] = ["basicAuth", "externalAuth", "anyOf", "clientCertificate"];

/** The backend that receives a host's TLS connections undecrypted. It comes from the location for `/`. */
export function passthroughBackend(context: RouteContext): Backend {
  const { location } = context;
  return orClosed(context, "tcp", () => {
    const { name, policies } = backendOf(location.target, context);
    if (name === closedBackend("http").name) return closedBackend("tcp");
    if (policies.some(({ type }) => HTTP_GUARDS.includes(type)))
      throw new RouteRefusal(
        location.ingress,
        "ssl-passthrough leaves the proxy no way to authenticate a client",
      );

    const backend = upstreamOf({ ...location.target, mode: "tcp" }, context);
    backend.policies.push(...policies.filter(({ type }) => type === "access"));
    return backend;
  });
}
