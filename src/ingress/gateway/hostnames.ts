import { ANY_HOST, type HostPattern } from "../model/routing.js";

// A host name of the Gateway API is a name, a wildcard for one or more labels, or empty for all.

const HOSTNAME = /^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** Whether a text is a name or a wildcard, as the CRDs ask. */
export function isHostname(text: string): boolean {
  return text.length <= 253 && HOSTNAME.test(text);
}

/** Whether `outer` matches every name that `inner` matches. */
export function includes(outer: string, inner: string): boolean {
  return outer === "" || outer === inner || (outer.startsWith("*.") && inner.endsWith(outer.slice(1)));
}

/** The names that a listener and a route have in common. */
export function intersection(listener: string, route: readonly string[]): string[] {
  if (route.length === 0) return [listener];
  const common = route.flatMap((name) => {
    if (includes(listener, name)) return [name];
    return includes(name, listener) ? [listener] : [];
  });
  return [...new Set(common)];
}

/** The model's patterns for a host name. */
export function patternsOf(hostname: string): HostPattern[] {
  if (hostname === "") return [ANY_HOST];
  return hostname.startsWith("*.") ? [hostname, `*${hostname}`] : [hostname];
}
