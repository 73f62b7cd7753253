/** Where the routes of other namespaces go among those of a host's own. */
import { isDeepStrictEqual } from "node:util";
import { encodePath } from "./patterns.js";
import { byPrecedence, withoutTrailingSlash } from "./precedence.js";
import { type HttpRoute, isChallenge, type PathMatch } from "./routing.js";

/** A guest's route for a path that an earlier namespace has. */
export interface LostPath {
  readonly guest: HttpRoute;
  readonly winner: HttpRoute;
}

/** The plain text that every match of a regular expression begins with, as far as is easy to tell. */
function literalStart(pattern: string): string {
  let depth = 0;
  for (const character of pattern.replace(/\\.|\[[^\]]*\]/g, "")) {
    if (character === "|" && depth <= 0) return "";
    depth += Number(character === "(") - Number(character === ")");
  }
  const [, text = "", next = ""] = /^\^?(?:\(\?i\))?\^?([\w/-]*)(.?)/.exec(pattern) ?? [];
  return /[?*{]/.test(next) ? text.slice(0, -1) : text;
}

/** What every path that matches begins with, in lower case. */
function stemOf({ type, value }: PathMatch): string {
  return withoutTrailingSlash(type === "regex" ? literalStart(value) : encodePath(value)).toLowerCase();
}

/** A fallback leaves every path to guests, and keeps its place only against a fallback that is no stronger. */
function yields(route: HttpRoute, guest: HttpRoute): boolean {
  return Boolean(route.isFallback) && !(guest.isFallback && guest.rank >= route.rank);
}

/** Whether a route names the guest's path. A regular expression names all that it may match. */
function names(route: HttpRoute, guest: HttpRoute): boolean {
  if (yields(route, guest)) return false;
  if (isChallenge(guest.path) && !isChallenge(route.path)) return false;
  const [stem, guestStem] = [stemOf(route.path), stemOf(guest.path)];
  return route.path.type === "regex" ? guestStem.startsWith(stem) : guestStem === stem;
}

/** Whether a guest would take requests for a route's own path if it went first. */
function goesBefore(route: HttpRoute, guest: HttpRoute): boolean {
  const isBelow = stemOf(route.path).startsWith(stemOf(guest.path));
  return names(route, guest) || (isBelow && !yields(route, guest));
}

/** A route with other conditions leaves the guest the requests that do not meet them. */
function asksNoMore(route: HttpRoute, guest: HttpRoute): boolean {
  return route.conditions.every((condition) =>
    guest.conditions.some((other) => isDeepStrictEqual(condition, other)),
  );
}

/** The proxy holds a regular expression to its stem, in case we have misread it. */
function heldToStem(guest: HttpRoute): HttpRoute {
  const value = stemOf(guest.path);
  if (guest.path.type !== "regex" || value === "") return guest;
  return { ...guest, conditions: [...guest.conditions, { type: "pathStart", value }] };
}

/**
 * Adds one namespace's routes to those that are there, each list with the winner first. A guest can have
 * a path below one that is there, such as `/x` below `/`. It never has that path itself, whatever its
 * type, rank or conditions.
 */
export function withGuests(
  routes: readonly HttpRoute[],
  guests: readonly HttpRoute[],
): { routes: HttpRoute[]; lost: LostPath[] } {
  const placed = guests.map((guest) => {
    const usual = routes.findIndex((route) => isChallenge(guest.path) || byPrecedence(guest, route) < 0);
    const earliest = routes.findLastIndex((route) => goesBefore(route, guest)) + 1;
    return { route: heldToStem(guest), position: Math.max(earliest, usual < 0 ? routes.length : usual) };
  });
  const all = [...placed, ...routes.map((route, position) => ({ route, position }))];

  return {
    routes: all.sort((a, b) => a.position - b.position).map(({ route }) => route),
    lost: guests.flatMap((guest) => {
      const winner = routes.find((route) => names(route, guest) && asksNoMore(route, guest));
      return winner ? [{ guest, winner }] : [];
    }),
  };
}
