import type { NameServers, ProcessSettings, ProxySettings, StatusPage } from "../model/settings.js";
import { timeoutLines } from "./backend-settings.js";
import { contentFile, type ProxyFile } from "./files.js";
import { adminSocket, type Layout } from "./layout.js";
import { errorFileLines, returning } from "./policies/pages.js";
import { PATHS_SCRIPT } from "./scripts/paths.js";
import { tlsParameterWords } from "./server-options.js";
import { quote, section } from "./text.js";

type AddFile = (content: string, type?: ProxyFile["type"]) => string;

/** A line for each keyword that has a value. */
function linesFor(values: Record<string, string | number | false | undefined>): string[] {
  return Object.entries(values).flatMap(([keyword, value]) =>
    value === undefined || value === false || value === "" ? [] : `${keyword} ${value}`,
  );
}

function processLines(process: ProcessSettings, layout: Layout): string[] {
  const { threads = 1, pinning, user } = process;
  return linesFor({
    "hard-stop-after": process.stopTimeout,
    maxconn: process.maxConnections,
    // A kilobyte of each buffer is kept free for the headers that rules add.
    "tune.bufsize": process.maxHeaderBytes && process.maxHeaderBytes + 1024,
    // The rest of the buffer is for the headers of a page that a script fetches.
    "set-var proc.longest_page": process.maxHeaderBytes && `int(${process.maxHeaderBytes - 7 * 1024})`,
    nbthread: process.threads,
    "cpu-map": pinning === "inOrder" ? `auto:1/1-${threads} 0-${threads - 1}` : pinning?.snippet,
    "mworker-max-reloads": process.maxReloads,
    user,
    "unix-bind user": user,
    group: process.group,
    chroot: process.chroot && `${layout.runFolder}/empty`,
  });
}

function globalLines(settings: ProxySettings, layout: Layout, addFile: AddFile): string[] {
  const { tls = {}, dhParameters, log } = settings;
  const { ciphers, cipherSuites, ...versions } = tls;
  return [
    `stats socket ${adminSocket(layout)} mode 660 level admin`,
    "stats timeout 24d",
    ...linesFor({
      "ssl-default-bind-ciphers": ciphers,
      "ssl-default-bind-ciphersuites": cipherSuites,
      "ssl-default-bind-options": tlsParameterWords(versions).join(" "),
      "tune.ssl.default-dh-param": settings.dhBits,
      "ssl-dh-param-file": dhParameters && addFile(dhParameters),
      log: log && `${log.endpoint} len ${log.longestLine} format ${log.envelope} local0`,
      "log-tag": log?.tag,
      "lua-load-per-thread": settings.normalizesPaths && addFile(PATHS_SCRIPT),
    }),
    ...processLines(settings.process, layout),
    ...(settings.snippets.global ?? []),
  ];
}

function defaultLines(settings: ProxySettings, addFile: AddFile): string[] {
  return [
    "mode http",
    // Without this, a reload closes idle connections just as a client may be sending its next request.
    "option idle-close-on-response",
    settings.sticksToDeadEndpoints ? "option persist" : "option redispatch",
    ...timeoutLines(settings.timeouts),
    ...errorFileLines(settings.errorPages ?? new Map(), addFile),
    ...(settings.log ? ["log global", "option dontlognull"] : []),
    ...(settings.snippets.defaults ?? []),
  ];
}

function resolverSection(resolver: NameServers): string {
  return section(`resolvers ${resolver.name}`, [
    ...resolver.nameservers.map((address, index) => `nameserver ns${index} ${address}`),
    `accepted_payload_size ${resolver.longestAnswer}`,
    `hold valid ${resolver.validFor}`,
    `timeout resolve ${resolver.validFor}`,
    `hold obsolete ${resolver.obsoleteFor}`,
    `timeout retry ${resolver.retryAfter}`,
  ]);
}

function pageLines(page: StatusPage): string[] {
  const notFound = "http-request return status 404";
  switch (page.type) {
    case "healthz":
      return ["monitor-uri /healthz", notFound];
    case "prometheus":
      return [
        "http-request use-service prometheus-exporter if { path /metrics }",
        `http-request ${returning(200, page.root)} if { path / }`,
        notFound,
      ];
    case "stats":
      return [
        "stats enable",
        "stats uri /",
        "stats show-legends",
        ...linesFor({ "stats auth": page.login && quote(page.login) }),
      ];
  }
}

function pageSection(page: StatusPage, addFile: AddFile): string {
  const words = [page.address];
  if (page.type === "stats" && page.acceptsProxyProtocol) words.push("accept-proxy");
  if (page.type === "stats" && page.certificate)
    words.push("ssl", "crt", addFile(page.certificate.pem, "cert"));
  const bind = `bind ${words.map(quote).join(" ")}`;
  return section(`frontend ${page.type}`, [bind, "no log", ...(page.snippet ?? []), ...pageLines(page)]);
}

/** The sections for the proxy's settings, and the files that they name. */
export function renderSettings(
  settings: ProxySettings,
  layout: Layout,
): { sections: string[]; files: ProxyFile[] } {
  const files: ProxyFile[] = [];
  const addFile: AddFile = (content, type = "plain") => {
    const file = contentFile(layout.dataFolder, type, content);
    files.push(file);
    return file.path;
  };
  const own = settings.snippets.sections ?? [];
  const sections = [
    section("global", globalLines(settings, layout, addFile)),
    section("defaults", defaultLines(settings, addFile)),
    ...settings.resolvers.map(resolverSection),
    ...(own.length > 0 ? [`${own.join("\n")}\n`] : []),
    ...settings.statusPages.map((page) => pageSection(page, addFile)),
  ];
  return { sections, files };
}
