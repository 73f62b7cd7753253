import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { normaliseIp } from "../../pki/index.js";
import { type HistoryEntry, normalSerial } from "./entry.js";

/** Which entries are wanted. An entry must meet everything that is given. */
export interface HistoryFilter {
  readonly outcome?: HistoryEntry["outcome"];
  readonly namespace?: string;
  /** The name of a Certificate. */
  readonly certificate?: string;
  /** `NAME`, or `KIND/NAME` with the kind in any case. */
  readonly issuer?: string;
  /** A DNS name or an IP address. A wildcard certificate matches the names that it covers. */
  readonly host?: string;
  /** Hexadecimal, in any case, with or without colons. */
  readonly serial?: string;
  readonly publicKeySha256?: string;
  /** Bounds on the time of the entry. Both are included. */
  readonly since?: Date;
  readonly until?: Date;
}

type Matcher = (entry: HistoryEntry) => boolean;

/** The names, in lower case, under which a certificate is good for a host. */
function namesCovering(host: string): string[] {
  if (isIP(host)) return [normaliseIp(host).toLowerCase()];
  const name = (domainToASCII(host) || host.toLowerCase()).replace(/\.$/, "");
  return [name, name.replace(/^[^.]+\./, "*.")];
}

function hostMatcher(host: string): Matcher {
  const covering = namesCovering(host);
  const alternatives = new Set(covering.map((name) => `${isIP(host) ? "ip" : "dns"}:${name}`));
  const commonNames = new Set(covering.map((name) => `cn=${name}`));
  return ({ names = [], subject = "" }) =>
    names.some((name) => alternatives.has(name.toLowerCase())) ||
    subject.split(/(?<!\\)[,+]/).some((part) => commonNames.has(part.toLowerCase()));
}

function issuerMatcher(wanted: string): Matcher {
  const [kind = "", ...name] = wanted.split("/");
  return ({ issuer }) =>
    issuer.name === wanted ||
    (issuer.kind.toLowerCase() === kind.toLowerCase() && issuer.name === name.join("/"));
}

function serialMatcher(serial: string): Matcher {
  const wanted = normalSerial(serial);
  return (entry) => entry.outcome === "Issued" && entry.serial === wanted;
}

/** The test that a filter stands for. */
export function matcherOf({ issuer, host, serial, since, until, ...exact }: HistoryFilter): Matcher {
  const matchers: Matcher[] = [];
  for (const field of ["outcome", "namespace", "certificate", "publicKeySha256"] as const) {
    if (exact[field] !== undefined) matchers.push((entry) => entry[field] === exact[field]);
  }
  if (serial !== undefined) matchers.push(serialMatcher(serial));
  if (issuer !== undefined) matchers.push(issuerMatcher(issuer));
  if (since) matchers.push(({ time }) => Date.parse(time) >= since.getTime());
  if (until) matchers.push(({ time }) => Date.parse(time) <= until.getTime());
  if (host !== undefined) matchers.push(hostMatcher(host));
  return (entry) => matchers.every((matches) => matches(entry));
}
