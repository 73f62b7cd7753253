/**
 * Routes as entries of one map, in which HAProxy finds the longest key that a text begins with.
 * A request is looked up as `PORT/HOST/PATH?`. A value is a backend, or one of these:
 *
 * - `~`: no route of this host matches.
 * - `~iID`: look up this value followed by the path in lower case.
 * - `~cID:A:B:Z`: try the conditions of the chain ID; the first that holds picks A, the second B, none Z.
 * - `~bID`: look up this value followed by `/1` for a body of no announced length, else by `/0`.
 * - `~rID`: the route has two hops. Look up this value followed by `/0` for the first.
 * - `~sID`: look up this value followed by a random number.
 */
import { fingerprint } from "../model/material.js";
import { encodePath } from "../model/patterns.js";
import { withoutTrailingSlash } from "../model/precedence.js";
import type { HttpRoute, PathMatch, RequestCondition } from "../model/routing.js";
import { argument, quote } from "./text.js";

export const NO_ROUTE = "~";

/**
 * Random numbers run from `SPLIT_RANGE` to `2 * SPLIT_RANGE - 1`, so that all have the same number of digits.
 */
export const SPLIT_RANGE = 10_000;

/** A route, its target, and the HAProxy condition for whatever a map lookup cannot test. */
export interface RouteCandidate {
  readonly path: PathMatch;
  readonly test: string;
  readonly target: string;
}

/** The tests of a chain, in order, by its ID. */
export type Chains = Map<string, readonly string[]>;

/** The HAProxy condition for the parts of a route's match that its key in the map does not cover. */
export function testOf({ path, conditions }: HttpRoute): string {
  const pathTest = path.type === "regex" ? [`{ var(txn.path) -m reg ${quote(`^(?:${path.value})`)} }`] : [];
  return [...pathTest, ...conditions.map(conditionTest)].join(" ");
}

function conditionTest(condition: RequestCondition): string {
  const regex = `-m reg ${quote(`(?:${condition.value})`)}`;
  const equals = condition.value ? `-m bin ${Buffer.from(condition.value).toString("hex")}` : "-m len 0";
  if (condition.type === "hostRegex") return `{ var(txn.host) ${regex} }`;
  if (condition.type === "pathStart") return `{ path -m beg -i ${quote(condition.value)} }`;
  if (condition.type === "method") return `{ method,concat() ${equals} }`;

  const name = argument(condition.name);
  const fetches = {
    header: `req.fhdr(${name})`,
    cookie: `req.cook(${name})`,
    query: `urlp(${name}),url_dec(1)`,
  };
  const fetch = fetches[condition.type];
  return `{ ${quote(fetch)} ${condition.regex ? regex : equals} }`;
}

const ignoresCase = ({ type, value, caseSensitive }: PathMatch): boolean =>
  type === "begin" && !caseSensitive && /[a-z]/i.test(encodePath(value));

function keysOf(path: PathMatch): string[] {
  if (path.type === "regex" || ignoresCase(path)) return ["/"];
  const value = encodePath(path.value);
  if (path.type === "begin") return [value];
  if (path.type === "exact") return [`${value}?`];
  const stem = withoutTrailingSlash(value);
  return stem ? [`${stem}/`, `${stem}?`] : ["/"];
}

/**
 * Adds the map entries for a site's routes, and the chains that they use. Pass the routes in order of
 * precedence.
 */
export function addRouteEntries(
  site: string,
  candidates: readonly RouteCandidate[],
  entries: Map<string, string>,
  chains: Chains,
): void {
  const byKey = new Map<string, number[]>();
  const anyCase: { index: number; start: string }[] = [];
  candidates.forEach(({ path }, index) => {
    if (ignoresCase(path)) anyCase.push({ index, start: encodePath(path.value).toLowerCase() });
    for (const key of keysOf(path))
      byKey.set(key, [...(byKey.get(key) ?? []), ...(ignoresCase(path) ? [] : [index])]);
  });

  /** The map value for requests that match these routes' paths and begin with `start`, ignoring case. */
  function valueFor(matching: readonly number[], start: string): string {
    const more = anyCase.filter((route) => start.startsWith(route.start)).map(({ index }) => index);
    const ordered = [...matching, ...more].sort((a, b) => a - b).flatMap((index) => candidates[index] ?? []);
    const sure = ordered.findIndex(({ test }) => test === "");
    const tested = sure < 0 ? ordered : ordered.slice(0, sure);
    const otherwise = ordered[sure]?.target ?? NO_ROUTE;
    if (tested.length === 0) return otherwise;

    const tests = tested.map(({ test }) => test);
    const id = fingerprint(tests.join("\n"));
    chains.set(id, tests);
    return [`~c${id}`, ...tested.map(({ target }) => target), otherwise].join(":");
  }

  for (const key of byKey.keys()) {
    const matching = [...key].flatMap((_, last) => byKey.get(key.slice(0, last + 1)) ?? []);
    const lower = key.toLowerCase();
    const longer = anyCase.filter(({ start }) => start.length > lower.length && start.startsWith(lower));
    if (longer.length === 0) {
      entries.set(site + key, valueFor(matching, lower));
      continue;
    }
    const pointer = `~i${fingerprint(site + key)}`;
    entries.set(`${pointer}/`, valueFor(matching, lower));
    for (const { start } of longer) entries.set(pointer + start, valueFor(matching, start));
    entries.set(site + key, pointer);
  }
}

/** Adds the entries that share traffic among targets, and gives the value that leads to them. */
export function addSplitEntries(
  site: string,
  shares: readonly { target: string; weight: number }[],
  entries: Map<string, string>,
): string {
  const [first, ...others] = shares;
  if (first && others.length === 0) return first.target;

  const pointer = `~s${fingerprint(JSON.stringify([site, shares]))}`;
  const total = shares.reduce((sum, { weight }) => sum + weight, 0);
  let next = SPLIT_RANGE;
  let passed = 0;
  for (const { target, weight } of shares) {
    passed += weight;
    const end = SPLIT_RANGE + Math.round((passed / total) * SPLIT_RANGE);
    while (next < end) {
      // The key 123 stands for the hundred numbers from 12300.
      const span = [1000, 100, 10].find((size) => next % size === 0 && next + size <= end) ?? 1;
      entries.set(`${pointer}/${next / span}`, target);
      next += span;
    }
  }
  return pointer;
}
