import { networkInterfaces } from "node:os";

export const IP_MODES = ["v4", "v6", "v4v6", "lo", "node", "auto"] as const;
export type IpMode = (typeof IP_MODES)[number];

/** The global key that `--ip-mode` stands for. Its last three modes go by this machine's or Pod's addresses. */
export function ipModeKeys(mode: IpMode | undefined): Record<string, string> {
  if (!mode) return {};
  if (mode.startsWith("v")) return { "ip-mode": mode };

  const addresses = Object.values(networkInterfaces())
    .flatMap((own) => own ?? [])
    .filter(({ internal, scopeid }) => internal === (mode === "lo") && !scopeid);
  const has = (family: string): boolean => addresses.some((address) => address.family === family);
  return { "ip-mode": has("IPv6") ? (has("IPv4") ? "v4v6" : "v6") : "v4" };
}
