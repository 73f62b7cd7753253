import { fingerprint } from "../model/material.js";
import type { HttpRoute, Share } from "../model/routing.js";

/**
 * Keeps a client with one backend of a route that has several. The session cookie names only an endpoint, so
 * the route sets a second cookie that names the backend. For each backend, an extra route matches that cookie
 * first.
 */
export function withPinnedBackends(route: HttpRoute): HttpRoute[] {
  if (route.backends.length < 2) return [route];
  const pinned: HttpRoute[] = [];

  const backends = route.backends.map(({ backend, weight }): Share => {
    if (!backend.affinity) return { backend, weight };
    const { cookie, maxAge, lifetime } = backend.affinity;
    const [name, value] = [`${cookie}-backend`, fingerprint(backend.name).slice(0, 12)];
    const conditions = [...route.conditions, { type: "cookie", name, value, isPin: true } as const];
    pinned.push({ ...route, conditions, backends: [{ backend, weight: 1 }] });

    const age = maxAge ?? lifetime;
    const header = `${name}=${value}; Path=/; HttpOnly${age ? `; Max-Age=${age}` : ""}`;
    const pinning = { type: "responseHeaders", add: [["Set-Cookie", [header]]] } as const;
    return { backend: { ...backend, policies: [...backend.policies, pinning] }, weight };
  });
  return [...pinned, { ...route, backends }];
}
