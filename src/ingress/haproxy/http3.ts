import type { Listener } from "../model/listener.js";
import { boundAddresses } from "./ports.js";
import { section } from "./text.js";

/** Debian's HAProxy speaks QUIC through a layer over OpenSSL, which must be asked for. */
export const ALLOW_QUIC = section("global", [".if feature(QUIC_OPENSSL_COMPAT)", "limited-quic", ".endif"]);

/** The lines that serve HTTP/3 and tell clients of it. A HAProxy without QUIC passes over them. */
export function http3Lines({ addresses, http3 }: Listener, tlsOptions: string): string[] {
  if (!http3) return [];
  const bound = boundAddresses(addresses.map((address) => `bind ${address}`).join("\n"));
  return [
    ".if feature(QUIC)",
    ...bound.map(({ host, port }) => `bind quic${host.includes(":") ? 6 : 4}@${host}:${port} ${tlsOptions}`),
    `http-after-response set-header Alt-Svc 'h3=":${http3.advertisedPort}"; ma=3600'`,
    ".endif",
  ];
}
