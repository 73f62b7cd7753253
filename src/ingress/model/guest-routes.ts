/**
 * Orders the routes of guests among a host's own. A guest is a namespace that adds paths to another's host.
 */
import { isDeepStrictEqual } from "node:util";
import { encodePath, literalStart } from "./patterns.js";
import { byPrecedence, withoutTrailingSlash } from "./precedence.js";
import { type HttpRoute, isChallenge, type PathMatch } from "./routing.js";

/** A guest's route for a path that an earlier namespace has. */
export interface LostPath {
  readonly guest: HttpRoute;
  readonly winner: HttpRoute;
}

/** The "stem" of a match: the prefix that every matching path has, in lower case. */
function stemOf({ type, value }: PathMatch): string {
  return withoutTrailingSlash(type === "regex" ? literalStart(value) : encodePath(value)).toLowerCase();
}

/**
 * Whether `route` gives way to `guest`. A fallback always does, except to a guest's fallback of equal or
 * later rank.
 */
function yields(route: HttpRoute, guest: HttpRoute): boolean {
  return Boolean(route.isFallback) && !(guest.isFallback && guest.rank >= route.rank);
}

/**
 * Whether a route already has the guest's path. A regular expression has every path that begins with its
 * stem.
 */
function names(route: HttpRoute, guest: HttpRoute): boolean {
  if (yields(route, guest)) return false;
  if (isChallenge(guest.path) && !isChallenge(route.path)) return false;
  const [stem, guestStem] = [stemOf(route.path), stemOf(guest.path)];
  return route.path.type === "regex" ? guestStem.startsWith(stem) : guestStem === stem;
}

/**
 * Whether `route` must come before `guest`, because the guest would otherwise take requests for the route's
 * path.
 */
function goesBefore(route: HttpRoute, guest: HttpRoute): boolean {
  const isBelow = stemOf(route.path).startsWith(stemOf(guest.path));
  return names(route, guest) || (isBelow && !yields(route, guest));
}

/** Whether the guest has all of the route's conditions. If not, some requests still reach the guest. */
function asksNoMore(route: HttpRoute, guest: HttpRoute): boolean {
  return route.conditions.every((condition) =>
    guest.conditions.some((other) => isDeepStrictEqual(condition, other)),
  );
}

/**
 * Adds a condition that the path begins with the regular expression's stem, in case we computed the stem
 * wrongly.
 */
function heldToStem(guest: HttpRoute): HttpRoute {
  const value = stemOf(guest.path);
  if (guest.path.type !== "regex" || value === "") return guest;
  return { ...guest, conditions: [...guest.conditions, { type: "pathStart", value }] };
}

/**
 * Adds one namespace's routes to the existing ones. Both lists are in order of precedence. A guest can have a
 * path below an existing one, such as `/x` below `/`. It can never take the existing path itself, whatever
 * its type, rank or conditions.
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
