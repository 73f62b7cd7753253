import { isIPv6 } from "node:net";
import type { KubeObject } from "../../api/object.js";
import { type Backend, type Endpoint, pagedStatusesOf } from "../model/backend.js";
import { fingerprint } from "../model/material.js";
import { addSettings } from "./backend-settings.js";
import type { ProxyFile } from "./files.js";
import type { Layout } from "./layout.js";
import { addPolicy } from "./policies/index.js";
import { addHop, type Hop } from "./relay.js";
import { BackendRules } from "./rules.js";
import { withServerIds } from "./server-ids.js";
import { endpointWords, serverOptionsOf } from "./server-options.js";
import { quote, section } from "./text.js";

/** A `server` line in parts. */
export interface Server {
  readonly name: string;
  /** Its address and options, unquoted: all that cannot change while it runs. */
  readonly words: readonly string[];
  readonly weight: number;
}

/** A backend section without its name and its servers. Backends of one shape can stand in for each other. */
export interface Shape {
  readonly id: string;
  readonly lines: readonly string[];
  readonly sections: readonly string[];
  readonly files: readonly ProxyFile[];
}

/** A backend in HAProxy's terms. */
export interface RenderedBackend {
  /** It stays the same as endpoints come and go. */
  readonly id: string;
  readonly name: string;
  readonly owner: KubeObject | undefined;
  readonly shape: Shape;
  /** The words that all its servers share, and the files that they name. */
  readonly serverOptions: readonly string[];
  readonly files: readonly ProxyFile[];
  readonly servers: readonly Server[];
}

const nameFrom = (text: string): string => text.replace(/[^\w.-]/g, "_");

/** Puts a backend in HAProxy's terms, with a name of its own for each server. */
export function renderBackend(backend: Backend, layout: Layout, hop?: Hop): RenderedBackend {
  const { words: serverOptions, files } = serverOptionsOf(backend, layout.dataFolder);
  const shape = shapeOf(backend, serverOptions, layout, hop);
  const names = new Set<string>();

  function serverOf(endpoint: Endpoint): Server {
    const { address, port, weight, name } = endpoint;
    // Server names must be unique, or HAProxy refuses the whole configuration. `Screening` does not check
    // servers.
    let unique = nameFrom(name || `${address}_${port}`);
    while (names.has(unique)) unique = nameFrom(`${unique}_${address}_${port}`);
    names.add(unique);
    const target = isIPv6(address) ? `[${address}]:${port}` : `${address}:${port}`;
    return { name: unique, words: [target, ...serverOptions, ...endpointWords(endpoint)], weight };
  }

  return {
    id: fingerprint(JSON.stringify([backend.name, backend.variant, shape.id, serverOptions])),
    name: nameFrom(backend.name),
    owner: backend.owner,
    shape,
    serverOptions,
    files,
    servers: withServerIds(backend.endpoints.map(serverOf), shape.lines),
  };
}

/** Thousands of backends have the same few shapes, which are held once. */
const shapes = new Map<string, WeakRef<Shape>>();
const forgetShape = new FinalizationRegistry<string>((text) => {
  if (!shapes.get(text)?.deref()) shapes.delete(text);
});

function templateLine(
  { target, resolver, slots }: NonNullable<Backend["lookup"]>,
  options: readonly string[],
): string {
  const words = [target, "resolvers", resolver, "resolve-prefer", "ipv4", "init-addr", "none", ...options];
  return `server-template srv ${slots} ${words.map(quote).join(" ")}`;
}

function shapeOf(backend: Backend, serverOptions: readonly string[], layout: Layout, hop?: Hop): Shape {
  const rules = new BackendRules(backend.mode, layout, pagedStatusesOf(backend));
  if (hop) addHop(hop, backend, rules);
  addSettings(backend, rules);
  for (const policy of backend.policies) addPolicy(policy, rules);

  const lines = [...rules.lines, ...(backend.lookup ? [templateLine(backend.lookup, serverOptions)] : [])];
  const sections = [...rules.sections];
  const text = [...lines, ...sections].join("\n");
  const known = shapes.get(text)?.deref();
  if (known) return known;

  const shape = { id: fingerprint(text), lines, sections, files: rules.files };
  shapes.set(text, new WeakRef(shape));
  forgetShape.register(shape, text);
  return shape;
}

/** A backend's section of the configuration. */
export function backendSection(name: string, shape: Shape, servers: readonly Server[] = []): string {
  const serverLines = servers.map(
    (server) => `server ${server.name} ${server.words.map(quote).join(" ")} weight ${server.weight}`,
  );
  return section(`backend ${name}`, [...shape.lines, ...serverLines]);
}
