import { BlockList, isIP } from "node:net";

/** Go never sends these through a proxy that the environment names. */
const ALWAYS_DIRECT = ["127.0.0.0/8", "::1"];

/** The host and port of a server, as `NO_PROXY` is compared with them. */
interface Destination {
  readonly host: string;
  readonly port: string;
}

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for a server, by the rules of Go's `net/http`. */
export function environmentProxy(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const plain = server.protocol === "http:";
  const proxy = (plain ? env.HTTP_PROXY || env.http_proxy : env.HTTPS_PROXY || env.https_proxy)?.trim();
  if (!proxy) return undefined;

  const destination = { host: withoutBrackets(server.hostname), port: server.port || (plain ? "80" : "443") };
  const exceptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  const direct =
    destination.host === "localhost" ||
    [...ALWAYS_DIRECT, ...exceptions].some((entry) => covers(entry.trim(), destination));

  if (direct) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** An entry is `*`, an address range, or an address or a name with an optional port. */
function covers(entry: string, { host, port }: Destination): boolean {
  if (entry === "*") return true;
  const [, network, prefix] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInRange(host, network, Number(prefix));

  const [, name = entry, onlyPort = port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  return isIP(host) ? isInRange(host, withoutBrackets(name)) : coversName(name, host);
}

/** `a.test` covers itself and the names below it; `.a.test` and `*.a.test` only those below. */
function coversName(entry: string, name: string): boolean {
  return entry !== "" && (name === entry || name.endsWith(`.${entry.replace(/^\*?\./, "")}`));
}

/** Without a prefix length, the range is the one address. */
function isInRange(host: string, network: string, prefix?: number): boolean {
  const version = isIP(network);
  const bits = version === 4 ? 32 : 128;
  if (version === 0 || version !== isIP(host) || (prefix ?? bits) > bits) return false;

  const family = version === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(network, prefix ?? bits, family);
  return range.check(host, family);
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}
