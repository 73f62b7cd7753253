import { isIPv6 } from "node:net";
import type { KubeObject } from "../../api/object.js";
import { type Backend, type BackendTls, type Endpoint, PHASES } from "../model/backend.js";
import { type Authority, contentFile, fingerprint, type ProxyFile } from "../model/material.js";
import { renderFilter } from "./filters.js";
import { withServerIds } from "./server-ids.js";
import { argument, quote, section } from "./text.js";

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

/** HAProxy's defaults, spelled out: a server that is added at run time reuses no connection without them. */
const POOLING = ["pool-max-conn", "-1", "pool-purge-delay", "5s"];

const nameFrom = (text: string): string => text.replace(/[^\w.-]/g, "_");

/** Puts a backend in HAProxy's terms, with a name of its own for each server. */
export function renderBackend(backend: Backend, dataFolder: string): RenderedBackend {
  const tls = backend.tls && tlsOptions(backend.tls, dataFolder);
  const h2 = backend.protocol === "h2" ? ["proto", "h2", ...(tls ? ["alpn", "h2"] : [])] : [];
  const serverOptions = [...POOLING, ...h2, ...(tls?.words ?? []), ...backend.serverOptions];
  const shape = shapeOf(backend, serverOptions);
  const names = new Set<string>();

  function serverOf({ address, port, weight, name, options = [] }: Endpoint): Server {
    // Servers are not screened, and two of one name would make HAProxy refuse the whole configuration.
    let unique = nameFrom(name || `${address}_${port}`);
    while (names.has(unique)) unique = nameFrom(`${unique}_${address}_${port}`);
    names.add(unique);
    const target = isIPv6(address) ? `[${address}]:${port}` : `${address}:${port}`;
    return { name: unique, words: [target, ...serverOptions, ...options], weight };
  }

  return {
    id: fingerprint(JSON.stringify([backend.name, backend.variant, shape.id, serverOptions])),
    name: nameFrom(backend.name),
    owner: backend.owner,
    shape,
    serverOptions,
    files: tls?.files ?? [],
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

function shapeOf(backend: Backend, serverOptions: readonly string[]): Shape {
  const filters = backend.filters.map(renderFilter);
  const lines = [
    `mode ${backend.mode}`,
    ...PHASES.flatMap((phase) => [
      ...backend.lines[phase],
      ...filters.flatMap((filter) => (filter.phase === phase ? filter.lines : [])),
    ]),
    ...(backend.timeout === undefined ? [] : [`timeout server ${backend.timeout}`]),
    ...(backend.lookup ? [templateLine(backend.lookup, serverOptions)] : []),
  ];
  const text = [...lines, ...backend.sections].join("\n");
  const known = shapes.get(text)?.deref();
  if (known) return known;

  const shape = { id: fingerprint(text), lines, sections: backend.sections, files: backend.files };
  shapes.set(text, new WeakRef(shape));
  forgetShape.register(shape, text);
  return shape;
}

/** The options that name an authority's files, on a `server` line or in a `crt-list`. */
export function authorityOptions(
  authority: Authority,
  dataFolder: string,
): { words: string[]; files: ProxyFile[] } {
  const files = [contentFile(dataFolder, "ca-file", authority.certificates)];
  if (authority.revocations) files.push(contentFile(dataFolder, "crl-file", authority.revocations));
  return { words: files.flatMap(({ type, path }) => [type, path]), files };
}

function tlsOptions(tls: BackendTls, dataFolder: string): { words: string[]; files: ProxyFile[] } {
  const { authority, serverName, verifyName, clientCertificate } = tls;
  const trust =
    authority === "system"
      ? { words: ["ca-file", "@system-ca"], files: [] }
      : authority && authorityOptions(authority, dataFolder);
  const words = ["ssl", "verify", trust ? "required" : "none", ...(trust?.words ?? [])];
  const files: ProxyFile[] = [...(trust?.files ?? [])];

  if (serverName === "host") words.push("sni", "var(txn.host)");
  else if (serverName === "sni") words.push("sni", "ssl_fc_sni");
  else if (serverName) words.push("sni", `str(${argument(serverName.fixed)})`, "check-sni", serverName.fixed);
  if (verifyName) words.push("verifyhost", verifyName);

  if (clientCertificate) {
    const file = contentFile(dataFolder, "cert", clientCertificate.pem);
    files.push(file);
    words.push("crt", file.path);
  }
  return { words, files };
}

/** A backend's section of the configuration. */
export function backendSection(name: string, shape: Shape, servers: readonly Server[] = []): string {
  const serverLines = servers.map(
    (server) => `server ${server.name} ${server.words.map(quote).join(" ")} weight ${server.weight}`,
  );
  return section(`backend ${name}`, [...shape.lines, ...serverLines]);
}
