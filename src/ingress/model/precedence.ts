import { type KubeObject, keyOf } from "../../api/object.js";
import type { HttpRoute, PathMatch, RequestCondition } from "./routing.js";

/** Orders texts by their code units, which is the same in every locale. */
export function byText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** The oldest first, then by namespace and name. What the operator set up, with no object, is oldest. */
export function byAge(a: KubeObject | undefined, b: KubeObject | undefined): number {
  if (!a || !b) return Number(Boolean(a)) - Number(Boolean(b));
  return (
    byText(a.metadata.creationTimestamp ?? "", b.metadata.creationTimestamp ?? "") ||
    byText(keyOf(a.metadata), keyOf(b.metadata))
  );
}

/** The path that a prefix stands for: `/a/` and `/a` are the same, and `/` is empty. */
export function withoutTrailingSlash(path: string): string {
  let end = path.length;
  while (path[end - 1] === "/") end--;
  return path.slice(0, end);
}

/**
 * How specific a path is. A regular expression has no useful length, so it comes after every path except `/`.
 */
function specificity({ type, value }: PathMatch): number {
  if (type === "exact") return Number.MAX_SAFE_INTEGER;
  if (type === "regex") return 1.5;
  return Math.max(1, type === "prefix" ? withoutTrailingSlash(value).length : value.length);
}

const countOf = (type: RequestCondition["type"]) => (route: HttpRoute) =>
  route.conditions.filter((condition) => condition.type === type && !("isPin" in condition)).length;

/** What makes one route of a host win over another, in order. The higher figure wins. */
const merits: readonly ((route: HttpRoute) => number)[] = [
  (route) => -route.rank,
  (route) => specificity(route.path),
  (route) => (route.path.type === "regex" ? route.path.value.length : 0),
  (route) => route.priority ?? 0,
  countOf("method"),
  countOf("header"),
  countOf("cookie"),
  countOf("query"),
  (route) => Number(route.path.type === "prefix"),
];

/** The route that wins first, by the rules that Ingress and the Gateway API share. */
export function byPrecedence(a: HttpRoute, b: HttpRoute): number {
  for (const merit of merits) {
    const difference = merit(b) - merit(a);
    if (difference !== 0) return difference;
  }
  return byAge(a.owner, b.owner);
}
