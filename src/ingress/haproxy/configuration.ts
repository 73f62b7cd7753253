import type { Listener } from "../model/listener.js";
import { byText } from "../model/precedence.js";
import type { ProxySettings } from "../model/settings.js";
import { backendSection, type RenderedBackend, type Shape } from "./backend.js";
import { CHALLENGE_BACKEND, NOT_FOUND_BACKEND, renderFrontend, VERIFIED_CLIENTS } from "./frontend.js";
import { renderSettings } from "./global.js";
import { certificateList, type Layout, namesMap, routeMap } from "./layout.js";
import { renderRevokedMaps } from "./revoked-clients.js";
import type { FrontendRequirement, RenderedSite } from "./site.js";
import { section } from "./text.js";
import { namesEntry, namesOf, type TrafficNames, usesByBackend } from "./traffic-names.js";

/**
 * The part of the configuration that belongs to no site: settings and listeners. Changing it needs a reload.
 */
export interface Frame {
  readonly settings: ProxySettings;
  readonly listeners: ReadonlyMap<number, Listener>;
  /** The shapes of which many spares are kept. */
  readonly expected: readonly Shape[];
  /** A port on the loopback address that answers ACME challenges for every host. */
  readonly challengePort: number | undefined;
}

/** HAProxy's files, and what a HAProxy that has read them holds. */
export interface Configuration {
  /** Contents by path, with the configuration file last. */
  readonly files: ReadonlyMap<string, string>;
  readonly frame: Frame;
  readonly sites: readonly RenderedSite[];
  /** By ID. */
  readonly backends: ReadonlyMap<string, { readonly name: string; readonly backend: RenderedBackend }>;
  /** The names under which each backend's traffic is reported, by the backend's name. */
  readonly names: ReadonlyMap<string, TrafficNames>;
  /** The names of empty backends, by the ID of their shape. */
  readonly spares: ReadonlyMap<string, readonly string[]>;
  /** The lines of each port's certificate list. */
  readonly certificateLists: ReadonlyMap<number, readonly string[]>;
  /** The `needKey` of each frontend requirement that this configuration meets. */
  readonly met: ReadonlySet<string>;
}

/** An empty backend costs about 10 kB. */
const EXPECTED_SPARES = 128;
const FEWEST_SPARES = 2;
const SPARES_PER_USE = 0.25;

/** A unique key for one frontend requirement on one port. */
export function needKey(port: number, need: FrontendRequirement): string {
  return `${port} ${need.type === "chain" ? `${need.level} ${need.id}` : Object.values(need).join(" ")}`;
}

/** A value of the route map, with backends' names in the place of their IDs. */
export function withNames(value: string, nameOf: (id: string) => string | undefined): string {
  return value
    .split(":")
    .map((part) => nameOf(part) ?? part)
    .join(":");
}

/** Renders all files. If two sites have different versions of one backend or file, the later site wins. */
export function renderConfiguration(
  frame: Frame,
  sites: readonly RenderedSite[],
  layout: Layout,
): Configuration {
  const backends = nameBackends(sites);
  const shapes = new Map<string, Shape>(frame.expected.map((shape) => [shape.id, shape]));
  for (const { backend } of backends.values()) shapes.set(backend.shape.id, backend.shape);
  const spares = nameSpares(
    frame,
    [...backends.values()].map(({ backend }) => backend.shape),
  );

  const ordered = sites.toSorted((a, b) => byText(a.key, b.key));
  const met = new Set<string>();
  const certificateLists = new Map<number, string[]>();
  const frontends = [...frame.listeners.values()].flatMap((listener) => {
    const { port, protocol } = listener;
    const own = ordered.filter((site) => site.port === port);
    const needs = new Map(own.flatMap((site) => site.needs).map((need) => [needKey(port, need), need]));
    for (const key of [...needs.keys(), needKey(port, { type: "listener", protocol })]) met.add(key);

    const first = [...needs.values()].flatMap((need) => (need.type === "defaultLine" ? [need.line] : []));
    if (first.length > 0)
      certificateLists.set(port, [...first, ...own.flatMap((site) => site.certificateLines)]);
    return renderFrontend(listener, {
      layout,
      needs: [...needs.values()],
      normalizesPaths: frame.settings.normalizesPaths,
      answersChallenges: Boolean(frame.challengePort),
    });
  });

  const usedShapes = [...shapes.values()].sort((a, b) => byText(a.id, b.id));
  const global = renderSettings(frame.settings, layout);
  const sections = [
    ...global.sections,
    ...fixedSections(frame),
    ...frontends,
    ...new Set(usedShapes.flatMap((shape) => shape.sections)),
    ...[...backends.values()].map(({ name, backend }) =>
      backendSection(name, backend.shape, backend.servers),
    ),
    ...usedShapes.flatMap((shape) => (spares.get(shape.id) ?? []).map((name) => backendSection(name, shape))),
    ...standIns(frontends, [...global.sections, ...frontends], backends),
  ];

  const named = [
    ...global.files,
    ...usedShapes.flatMap((shape) => shape.files),
    ...[...backends.values()].flatMap(({ backend }) => backend.files),
    ...sites.flatMap((site) => site.files),
  ];
  const entries = ordered.flatMap((site) => [...site.entries]);
  const files = new Map(named.map(({ path, content }) => [path, content]));
  for (const [port, lines] of certificateLists)
    files.set(certificateList(layout, port), `${lines.join("\n")}\n`);
  files.set(
    routeMap(layout),
    entries.map(([key, value]) => `${key} ${withNames(value, (id) => backends.get(id)?.name)}\n`).join(""),
  );
  const uses = usesByBackend(ordered);
  const names = new Map([...backends].map(([id, { name }]) => [name, namesOf(uses.get(id) ?? [])]));
  if (frontends.some((frontend) => frontend.includes(namesMap(layout))))
    files.set(
      namesMap(layout),
      [...names].map(([name, own]) => `${name} ${namesEntry(name, own)}\n`).join(""),
    );
  for (const [path, content] of renderRevokedMaps(ordered, layout)) files.set(path, content);
  files.set(layout.configFile, sections.join("\n"));
  return { files, frame, sites, backends, names, spares, certificateLists, met };
}

function nameBackends(sites: readonly RenderedSite[]): Configuration["backends"] {
  const latest = new Map(sites.flatMap((site) => [...site.backends]));
  const sorted = [...latest.values()].sort((a, b) => byText(a.name, b.name) || byText(a.id, b.id));
  return new Map(
    sorted.map((backend, index) => {
      const isTaken = sorted[index - 1]?.name === backend.name;
      return [backend.id, { name: isTaken ? `${backend.name}_${backend.id}` : backend.name, backend }];
    }),
  );
}

function nameSpares({ expected }: Frame, used: readonly Shape[]): Configuration["spares"] {
  const uses = new Map(expected.map(({ id }) => [id, 0]));
  for (const { id } of used) uses.set(id, (uses.get(id) ?? 0) + 1);

  return new Map(
    [...uses].map(([id, count]) => {
      const fewest = expected.some((shape) => shape.id === id) ? EXPECTED_SPARES : FEWEST_SPARES;
      const length = Math.max(fewest, Math.ceil(count * SPARES_PER_USE));
      return [id, Array.from({ length }, (_, index) => `_spare_${id.slice(0, 16)}_${index}`)];
    }),
  );
}

function fixedSections({ challengePort }: Frame): string[] {
  return [
    section(`backend ${VERIFIED_CLIENTS}`, ["stick-table type binary len 32 size 200k expire 1d"]),
    section(`backend ${NOT_FOUND_BACKEND}`, ["http-request return status 404 default-errorfiles"]),
    ...(challengePort
      ? [section(`backend ${CHALLENGE_BACKEND}`, [`server local 127.0.0.1:${challengePort}`])]
      : []),
  ];
}

/** Empty backends for the names that an operator's snippet uses and that do not exist at present. */
function standIns(
  frontends: readonly string[],
  others: readonly string[],
  backends: Configuration["backends"],
): string[] {
  const namesIn = (sections: readonly string[], pattern: RegExp): string[] =>
    [...sections.join("").matchAll(pattern)].map(([, name = ""]) => name);
  const missing = new Set(namesIn(frontends, /^ *use_backend +([a-z0-9][\w.-]*)/gm));
  for (const name of namesIn(others, /^ *(?:backend|listen) +(\S+)/gm)) missing.delete(name);
  for (const { name } of backends.values()) missing.delete(name);
  return [...missing].map((name) => section(`backend ${name}`, []));
}
