/** A guarded route is never left out: its requests would go to another route, which may have no guard. */
import { type Backend, closedBackend } from "./backend.js";
import { literalStart } from "./patterns.js";
import type { Policy } from "./policies.js";
import type { HttpRoute } from "./routing.js";

/** The policies that may refuse a client. The model cannot tell what a snippet does. */
const GUARDS: ReadonlySet<Policy["type"]> = new Set([
  "access",
  "anyOf",
  "basicAuth",
  "blockedHeader",
  "clientCertificate",
  "digestAuth",
  "externalAuth",
  "rateLimit",
  "snippet",
]);

function refusesSome({ name, mode, policies }: Backend): boolean {
  return name === closedBackend(mode).name || policies.some(({ type }) => GUARDS.has(type));
}

/** Whether a route has a guard, or is closed. */
export function isGuarded({ backends }: HttpRoute): boolean {
  return backends.some(({ backend }) => refusesSome(backend));
}

/**
 * Takes the place of a route whose regular expression cannot be used. It closes every path that begins with
 * the plain text at the start of that expression.
 */
export function closedInPlaceOf(route: HttpRoute): HttpRoute {
  const start = literalStart(route.path.value);
  return {
    ...route,
    path: { type: "begin", value: start.startsWith("/") ? start : "/" },
    backends: [{ backend: closedBackend("http"), weight: 1 }],
  };
}
