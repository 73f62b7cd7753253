import { isIPv4, isIPv6, SocketAddress } from "node:net";
import { malformed } from "./der.js";
import { PkiError } from "./pki-error.js";

const ipv4MappedPrefix = Buffer.from("00000000000000000000ffff", "hex");

function groupBytes(groups: string): number[] {
  if (groups === "") return [];
  return groups.split(":").flatMap((group) => {
    if (group.includes(".")) return group.split(".").map(Number);
    const value = Number.parseInt(group, 16);
    return [value >> 8, value & 0xff];
  });
}

function unmapped(bytes: Buffer): Buffer {
  return bytes.length === 16 && bytes.subarray(0, 12).equals(ipv4MappedPrefix) ? bytes.subarray(12) : bytes;
}

/** The 4 or 16 bytes of an address. `::ffff:1.2.3.4` is the IPv4 address. */
export function ipBytes(address: string): Buffer {
  if (isIPv4(address)) return Buffer.from(groupBytes(address));
  if (!isIPv6(address) || address.includes("%"))
    throw new PkiError(`${JSON.stringify(address)} is not an IP address`);

  const [head = [], tail = []] = address.split("::").map(groupBytes);
  const bytes = Buffer.alloc(16);
  bytes.set(head);
  bytes.set(tail, 16 - tail.length);
  return unmapped(bytes);
}

/** The canonical text of an address (RFC 5952). */
export function ipText(bytes: Buffer): string {
  const address = unmapped(bytes);
  if (address.length === 4) return address.join(".");
  if (address.length !== 16) throw malformed();

  const groups = address.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  return new SocketAddress({ address: groups, family: "ipv6" }).address;
}

/** One spelling for each address, so that equal texts mean equal bytes. */
export function normaliseIp(address: string): string {
  return ipText(ipBytes(address));
}

/** A CIDR range as a name constraint holds it: the network, then the mask. */
export function rangeBytes(cidr: string): Buffer {
  const [, address = "", prefix] = /^(.+)\/(\d{1,3})$/.exec(cidr) ?? [];
  const bytes = prefix === undefined ? undefined : ipBytes(address);
  if (!bytes || Number(prefix) > bytes.length * 8) {
    throw new PkiError(`${JSON.stringify(cidr)} is not an IP range such as 10.0.0.0/8`);
  }

  const mask = bytes.map((_, index) => 0xff00 >> Math.min(8, Math.max(0, Number(prefix) - index * 8)));
  return Buffer.concat([bytes.map((byte, index) => byte & (mask[index] ?? 0)), mask]);
}

/** The reverse of `rangeBytes`. */
export function rangeText(bytes: Buffer): string {
  const size = bytes.length / 2;
  const maskBits = [...bytes.subarray(size)].map((byte) => byte.toString(2)).join("");
  return `${ipText(bytes.subarray(0, size))}/${maskBits.replaceAll("0", "").length}`;
}

/** Whether an address lies in a CIDR range. */
export function isInRange(address: string, cidr: string): boolean {
  const bytes = ipBytes(address);
  const range = rangeBytes(cidr);
  return (
    range.length === bytes.length * 2 &&
    bytes.every((byte, index) => (byte & range.readUInt8(bytes.length + index)) === range[index])
  );
}
