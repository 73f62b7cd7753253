import type { Agent, Backend, BackendTls, Endpoint, HealthCheck } from "../model/backend.js";
import type { TlsParameters } from "../model/material.js";
import { authorityOptions, contentFile, type ProxyFile } from "./files.js";
import { argument } from "./text.js";

/** Words, unquoted, and the files that they name. */
export interface Options {
  readonly words: string[];
  readonly files: ProxyFile[];
}

/** HAProxy's defaults, spelled out: a server that is added at run time reuses no connection without them. */
const POOLING = ["pool-max-conn", "-1", "pool-purge-delay", "5s"];

/** Each word that has a value, followed by that. */
function given(options: Record<string, string | number | undefined>): string[] {
  return Object.entries(options).flatMap(([word, value]) => (value ? [word, String(value)] : []));
}

/** The words for versions and ciphers, on a `server` line or in a `crt-list`. */
export function tlsParameterWords(parameters: TlsParameters = {}): string[] {
  const { alpn, ciphers, cipherSuites, minVersion, maxVersion, snippet = [] } = parameters;
  const words = {
    alpn,
    ciphers,
    ciphersuites: cipherSuites,
    "ssl-min-ver": minVersion,
    "ssl-max-ver": maxVersion,
  };
  return [...given(words), ...snippet];
}

function tlsOptions(tls: BackendTls, dataFolder: string): Options {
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
  // From 3.3, HAProxy asks for the request's host unless told otherwise. This variable is never set.
  else words.push("sni", "var(txn.no_server_name)");
  if (verifyName) words.push("verifyhost", verifyName);

  if (clientCertificate) {
    const file = contentFile(dataFolder, "cert", clientCertificate.pem);
    files.push(file);
    words.push("crt", file.path);
  }
  return { words: [...words, ...tlsParameterWords(tls.parameters)], files };
}

function checkWords({ interval, onlyAfterFailure, address, port, rise, fall }: HealthCheck): string[] {
  const intervals = onlyAfterFailure
    ? { inter: "60s", fastinter: interval, downinter: interval, observe: "layer4", "error-limit": 1 }
    : { inter: interval };
  return ["check", ...given({ ...intervals, addr: address, port, rise, fall })];
}

function agentWords({ port, address, interval, greeting }: Agent): string[] {
  const options = {
    "agent-port": port,
    "agent-addr": address,
    "agent-inter": interval,
    "agent-send": greeting,
  };
  return ["agent-check", ...given(options)];
}

/** What all the servers of a backend share. */
export function serverOptionsOf(backend: Backend, dataFolder: string): Options {
  const { protocol, capacity, proxyProtocol, healthCheck, agent } = backend;
  const tls = backend.tls && tlsOptions(backend.tls, dataFolder);
  const words = [
    ...POOLING,
    ...(protocol === "h2" ? ["proto", "h2", ...(tls ? ["alpn", "h2"] : [])] : []),
    ...(backend.fastCgi ? ["proto", "fcgi"] : []),
    ...(tls?.words ?? []),
    ...given({ maxconn: capacity?.active, maxqueue: capacity?.queued }),
    ...(proxyProtocol ? [proxyProtocol === "v1" ? "send-proxy" : `send-proxy-${proxyProtocol}`] : []),
    ...(healthCheck ? checkWords(healthCheck) : []),
    ...(agent ? agentWords(agent) : []),
  ];
  return { words, files: tls?.files ?? [] };
}

/** The words for one endpoint's `server` line alone. */
export function endpointWords({ sourceAddress, id, cookie }: Endpoint): string[] {
  return given({ source: sourceAddress, id, cookie });
}
