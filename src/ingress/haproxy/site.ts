import { type Backend, closedBackend, countingCopyOf, respondingBackend } from "../model/backend.js";
import { closedInPlaceOf, isGuarded } from "../model/guarded-routes.js";
import { INNER_PORT, type Listener } from "../model/listener.js";
import { fingerprint, type PemKeyPair } from "../model/material.js";
import { type Site, siteKey } from "../model/model.js";
import {
  ANY_HOST,
  type HostPattern,
  type HttpRoute,
  type Placed,
  type StreamRoute,
  type TlsHost,
} from "../model/routing.js";
import { type RenderedBackend, renderBackend } from "./backend.js";
import { rootEntries } from "./chain-depth.js";
import {
  backendConfigUnit,
  type ConfigUnit,
  certificateConfigUnit,
  testConfigUnit,
  tlsOptionsConfigUnit,
} from "./config-units.js";
import { authorityOptions, contentFile, type ProxyFile } from "./files.js";
import type { Layout } from "./layout.js";
import { hopsOf, needsRelay, relayEntries, relayPointer } from "./relay.js";
import { addRouteEntries, addSplitEntries, type Chains, NO_ROUTE, testOf } from "./route-map.js";
import { tlsParameterWords } from "./server-options.js";
import { type BackendUse, useOf } from "./traffic-names.js";
import { withUsableRetries } from "./usable-retries.js";

/** The kinds of host pattern, in the order in which a request tries them. */
export type Level = "exact" | "wildcard" | "deep" | "any";

/** Something that a site needs of its port's frontend, which only a reload can add. */
export type FrontendRequirement =
  | { readonly type: "listener"; readonly protocol: Listener["protocol"] }
  | { readonly type: "chain"; readonly level: Level; readonly id: string; readonly tests: readonly string[] }
  | { readonly type: "serverName" | "deepWildcards" | "listenerIds" | "relay" }
  /** The first line of the port's certificate list. */
  | { readonly type: "defaultLine"; readonly line: string };

/** A site in HAProxy's terms. */
export interface RenderedSite {
  readonly key: string;
  readonly port: number;
  /** Entries of the route map, each after those that it points to. Backends are named by their IDs. */
  readonly entries: ReadonlyMap<string, string>;
  readonly backends: ReadonlyMap<string, RenderedBackend>;
  /** The Ingresses and routes that send traffic to each of these backends. */
  readonly uses: readonly BackendUse[];
  /** Lines of the port's certificate list. */
  readonly certificateLines: readonly string[];
  /** The files that those lines name. */
  readonly files: readonly ProxyFile[];
  readonly needs: readonly FrontendRequirement[];
}

/** What rendering a site takes. */
export interface SiteContext {
  readonly listener: Listener;
  readonly layout: Layout;
  readonly defaultCertificate: PemKeyPair;
  /** A fallback certificate that HAProxy always accepts. */
  readonly generatedCertificate: PemKeyPair;
  /** In a chroot, HAProxy cannot reach its inner listener. */
  readonly canRelay: boolean;
  /** Whether HAProxy accepts a unit, as far as is known. */
  accepts(unit: ConfigUnit): boolean;
  /** What the running HAProxy holds under a file's name. */
  loaded(path: string): string | undefined;
}

/** The backend that ends TLS on a port where some hosts pass through. */
export const terminatingBackend = (port: number): string => `_end_tls_${port}`;

function levelOf(host: HostPattern): Level {
  if (host === ANY_HOST) return "any";
  if (host.startsWith("**.")) return "deep";
  return host.startsWith("*.") ? "wildcard" : "exact";
}

/** A route whose match HAProxy refuses is left out. If it is a guarded path, a closed route takes its place. */
function usableRoute(route: HttpRoute, { accepts }: SiteContext): HttpRoute | undefined {
  const isUsable = (each: HttpRoute, outcome?: string): boolean => {
    const test = testOf(each);
    return !test || accepts(testConfigUnit(test, route.owner, outcome));
  };
  if (route.path.type === "regex" && isGuarded(route)) {
    const closed = closedInPlaceOf(route);
    const outcome = `the paths that begin with ${closed.path.value} are closed, since it has a guard`;
    if (!isUsable(closed)) return undefined;
    if (!isUsable({ ...route, conditions: [] }, outcome)) return closed;
  }
  return isUsable(route) ? route : undefined;
}

/** Renders a site, leaving out or closing what HAProxy refuses. It gives nothing for one that serves nothing. */
export function renderSite(site: Site, context: SiteContext): RenderedSite | undefined {
  const { port, host } = site;
  const { protocol } = context.listener;
  const key = siteKey(site);
  const level = levelOf(host);
  const entries = new Map<string, string>();
  const backends = new Map<string, RenderedBackend>();
  const uses: BackendUse[] = [];
  const needs: FrontendRequirement[] = [{ type: "listener", protocol }];

  function backendId(backend: Backend, { owner }: Placed): string {
    const wanted = renderBackend(backend, context.layout);
    const accepted = context.accepts(backendConfigUnit(wanted));
    const rendered = accepted ? wanted : renderBackend(closedBackend(backend.mode), context.layout);
    backends.set(rendered.id, rendered);
    const isReported = port !== INNER_PORT && (owner || backend.service);
    if (isReported) uses.push(useOf(rendered.id, backend, owner));
    return rendered.id;
  }

  /** The value that leads to a backend, in one hop or in two. */
  function backendValue(backend: Backend, route: StreamRoute | HttpRoute): string {
    if (!context.canRelay || !("path" in route) || !needsRelay(backend)) return backendId(backend, route);
    const hops = hopsOf(backend);
    const first = renderBackend(hops.first, context.layout, "first");
    const second = renderBackend(hops.second, context.layout, "second");
    const verdicts = [first, second].map((hop) => context.accepts(backendConfigUnit(hop)));
    if (verdicts.includes(false)) return backendId(closedBackend("http"), route);

    backends.set(first.id, first).set(second.id, second);
    uses.push(
      { ...useOf(first.id, backend, route.owner), needsEndpoints: false },
      { ...useOf(second.id, backend, route.owner), countsTraffic: false },
    );
    needs.push({ type: "relay" });
    const pointer = relayPointer(key, route, backend);
    const ids = { first: first.id, second: second.id };
    for (const entry of relayEntries(pointer, ids, backend.endpoints.length > 0)) entries.set(...entry);
    return pointer;
  }

  function routeValue(wanted: Backend, route: StreamRoute | HttpRoute): string {
    const backend = withUsableRetries(wanted, context.accepts);
    const id = backendValue(backend, route);
    const copy = countingCopyOf(backend);
    if (!copy) return id;
    const pointer = `~b${fingerprint(key + id)}`;
    entries.set(`${pointer}/0`, id).set(`${pointer}/1`, backendValue(copy, route));
    return pointer;
  }

  function targetOf(route: StreamRoute | HttpRoute, otherwise: () => Backend): string {
    const taking = route.backends.filter(({ weight }) => weight > 0);
    if (taking.length === 0) return backendId(otherwise(), route);
    const targets = taking.map(({ backend, weight }) => ({ target: routeValue(backend, route), weight }));
    return addSplitEntries(key, targets, entries);
  }

  if (protocol === "http" || protocol === "https") {
    const candidates = site.routes
      .flatMap((route) => usableRoute(route, context) ?? [])
      .map((route) => ({
        path: route.path,
        test: testOf(route),
        target: targetOf(route, () => respondingBackend(500)),
      }));
    if (site.routes.some(({ normalizesPath }) => normalizesPath)) entries.set(`${port}%${host}?`, NO_ROUTE);
    const chains: Chains = new Map();
    addRouteEntries(key, candidates, entries, chains);
    for (const [id, tests] of chains) needs.push({ type: "chain", level, id, tests });
  }

  const streamKey = `${port}!${host}?`;
  if (site.stream && protocol !== "http") {
    entries.set(
      streamKey,
      targetOf(site.stream, () => closedBackend("tcp")),
    );
    if (protocol === "https" || (protocol === "tcp" && level !== "any")) needs.push({ type: "serverName" });
  } else if (site.tls && protocol === "https" && level !== "any") {
    entries.set(streamKey, terminatingBackend(port));
  }
  if (site.tls?.listenerId && protocol === "https") {
    entries.set(`${port}@${host}?`, `_${fingerprint(site.tls.listenerId)}`);
    needs.push({ type: "listenerIds" });
  }
  if (level === "deep") needs.push({ type: "deepWildcards" });

  const endsTls = (protocol === "https" || protocol === "tls") && level !== "deep";
  const { lines, files } =
    endsTls && (site.tls || level === "any") ? renderTls(site, context) : { lines: [], files: [] };
  const authority = endsTls ? site.tls?.clientAuthority?.authority : undefined;
  for (const entry of authority ? rootEntries(key, authority) : []) entries.set(...entry);
  const defaultLine = level === "any" && lines.shift();
  if (defaultLine) needs.push({ type: "defaultLine", line: defaultLine });

  if (entries.size === 0 && lines.length === 0 && files.length === 0) return undefined;
  return { key, port, entries, backends, uses, certificateLines: lines, files, needs };
}

/** A site's lines of the certificate list. For `ANY_HOST`, the first is the port's default. */
function renderTls({ port, host, tls }: Site, context: SiteContext): { lines: string[]; files: ProxyFile[] } {
  const { defaultCertificate } = context;
  const { dataFolder } = context.layout;
  const options = optionsOf(tls, context);
  const line = (path: string, filter: string): string =>
    [path, options.text, filter].filter(Boolean).join(" ");

  /**
   * The file for a certificate. If HAProxy refuses the new content, the file keeps its current content, if
   * any.
   */
  function fileOf({ pem }: PemKeyPair, path: string): ProxyFile[] {
    // Check the loaded content too: HAProxy does not validate a certificate until a list uses it.
    const content = [pem, context.loaded(path)].find(
      (each) => each && context.accepts(certificateConfigUnit(each, dataFolder, tls?.owner)),
    );
    return content ? [{ type: "cert", path, content }] : [];
  }
  const named = (certificates: readonly PemKeyPair[]): ProxyFile[] =>
    certificates.flatMap((pair) => fileOf(pair, `${dataFolder}/secret-${fingerprint(pair.id)}.pem`));

  const defaultPath = `${dataFolder}/default-${port}.pem`;
  if (host !== ANY_HOST) {
    const files = named(tls?.certificates ?? []);
    const paths = files.length > 0 ? files.map(({ path }) => path) : [defaultPath];
    return {
      lines: [...new Set(paths)].map((path) => line(path, host)),
      files: [...files, ...options.files],
    };
  }

  const all = tls?.certificates ?? [];
  const [defaultFile] = [...all, defaultCertificate].flatMap((pair) => fileOf(pair, defaultPath));
  // If there are several certificates, each is also served for its own names.
  const others = all.length > 1 ? named(all) : [];
  return {
    lines: [line(defaultPath, "!*"), ...others.map(({ path }) => line(path, ""))],
    files: [
      defaultFile ?? { type: "cert", path: defaultPath, content: context.generatedCertificate.pem },
      ...others,
      ...options.files,
    ],
  };
}

/** Options that HAProxy refuses are left out. Routes that need a client's certificate then refuse everyone. */
function optionsOf(tls: TlsHost | undefined, context: SiteContext): { text: string; files: ProxyFile[] } {
  const client = tls?.clientAuthority;
  const trust = client && authorityOptions(client.authority, context.layout.dataFolder);
  const words = [
    ...(trust ? [...trust.words, "verify", client.verify] : []),
    ...tlsParameterWords(tls?.parameters),
  ];
  const none = { text: "", files: [] };
  if (words.length === 0 || words.some((word) => !/^[!-~]+$/.test(word) || /[[\]]|<</.test(word)))
    return none;

  const text = `[${words.join(" ")}]`;
  const files = trust?.files ?? [];
  const sample = contentFile(context.layout.dataFolder, "cert", context.generatedCertificate.pem);
  return context.accepts(tlsOptionsConfigUnit(text, sample, files, tls?.owner)) ? { text, files } : none;
}
