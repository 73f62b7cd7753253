import { isIPv6 } from "node:net";

/** A DNS server: a host and a port, or the URL of one that speaks DNS over HTTPS (RFC 8484). */
export type Nameserver = HostAndPort | URL;

/** Where a server listens. An IPv6 address has no brackets. */
export interface HostAndPort {
  readonly host: string;
  readonly port: number;
}

/** Reads `HOST`, `HOST:PORT`, `IPV6` or `[IPV6]:PORT`. The port is 53 unless given. */
export function parseHostAndPort(text: string): HostAndPort {
  const trimmed = text.trim();
  if (isIPv6(trimmed)) return { host: trimmed, port: 53 };

  const [, bracketed, plain, digits] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d*))?$/i.exec(trimmed) ?? [];
  const host = bracketed ?? plain;
  const port = Number(digits || 53);
  if (!host || port < 1 || port > 65535) {
    throw new Error(`"${text}" is not a nameserver: write HOST or HOST:PORT, such as 192.0.2.53:53`);
  }
  return { host, port };
}

/** Reads a host and port, or an `https://` URL. */
export function parseNameserver(text: string): Nameserver {
  return text.startsWith("https://") ? new URL(text) : parseHostAndPort(text);
}

/** A nameserver as a message shows it. */
export function nameserverText(server: Nameserver): string {
  if (server instanceof URL) return server.href;
  return isIPv6(server.host) ? `[${server.host}]:${server.port}` : `${server.host}:${server.port}`;
}

/** A domain name in the form that we compare: lower case, without the final dot. */
export function canonicalName(name: string): string {
  return name.toLowerCase().replace(/\.$/, "");
}
