import { BlockList, isIP } from "node:net";

/** kubectl never sends these through a proxy that the environment names. */
const ALWAYS_DIRECT = ["localhost", "127.0.0.0/8", "::1"];

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for a server, as kubectl reads them. */
export function environmentProxy(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const plain = server.protocol === "http:";
  const proxy = plain ? env.HTTP_PROXY || env.http_proxy : env.HTTPS_PROXY || env.https_proxy;
  if (!proxy) return undefined;

  const host = server.hostname.replace(/^\[|\]$/g, "");
  const hostAndPort = `${server.hostname}:${server.port || (plain ? 80 : 443)}`;
  const exceptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  const direct = [...ALWAYS_DIRECT, ...exceptions]
    .map((entry) => entry.trim())
    .some(
      (entry) =>
        entry === "*" ||
        coversAddress(entry, host) ||
        coversName(entry, host) ||
        coversName(entry, hostAndPort),
    );

  if (direct) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** `a.test` covers itself and the names below it; `.a.test` and `*.a.test` only those below. */
function coversName(entry: string, name: string): boolean {
  return entry !== "" && (name === entry || name.endsWith(`.${entry.replace(/^\*?\./, "")}`));
}

function coversAddress(entry: string, host: string): boolean {
  const [, network = "", prefix = ""] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const version = isIP(network);
  if (version === 0 || version !== isIP(host) || Number(prefix) > (version === 4 ? 32 : 128)) return false;

  const family = version === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(network, Number(prefix), family);
  return range.check(host, family);
}
