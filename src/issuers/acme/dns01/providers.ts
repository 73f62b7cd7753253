import type { Dns01Solver } from "../../../api/acme/dns01.js";
import { SECOND } from "../../../time/clock.js";
import { type DnsProvider, type OpenProvider, type ProviderContext, ProviderSetupError } from "./provider.js";

type ProviderName = Exclude<keyof Dns01Solver, "cnameStrategy">;
type Providers = {
  readonly [Name in ProviderName]?: () => Promise<OpenProvider<NonNullable<Dns01Solver[Name]>>>;
};

/** Each provider by its field of `solvers[].dns01`. Its code loads when it is first used. */
const providers: Providers = {
  rfc2136: async () => (await import("./providers/rfc2136.js")).openRfc2136,
  cloudflare: async () => (await import("./providers/cloudflare.js")).openCloudflare,
  route53: async () => (await import("./providers/route53.js")).openRoute53,
  cloudDNS: async () => (await import("./providers/cloud-dns.js")).openCloudDns,
  azureDNS: async () => (await import("./providers/azure-dns.js")).openAzureDns,
  digitalocean: async () => (await import("./providers/digitalocean.js")).openDigitalOcean,
  acmeDNS: async () => (await import("./providers/acme-dns.js")).openAcmeDns,
  webhook: async () => (await import("./providers/webhook.js")).openWebhook,
};

/** Why a solver's provider cannot be used, if it is not one of ours. */
export function unsupportedProvider(solver: Dns01Solver): string | undefined {
  const name = providerName(solver);
  if (name && providers[name]) return undefined;
  const fault = name ? `dns01.${name} is not supported` : "dns01 names no provider";
  return `${fault}; use one of ${Object.keys(providers).join(", ")}`;
}

/** The provider that a solver names. */
export async function openProvider(solver: Dns01Solver, context: ProviderContext): Promise<DnsProvider> {
  const name = providerName(solver);
  const load = name && providers[name];
  if (!name || !load) throw new ProviderSetupError(unsupportedProvider(solver));
  const open = (await load()) as OpenProvider<unknown>;
  return open(solver[name], context);
}

/**
 * How long a record is given to spread once the nameservers that answer us have it. A cloud's nameservers are
 * anycast, and a CA looks from several places. Those of RFC 2136 and acme-dns are the ones that we asked.
 */
export function usualSettlingTime(solver: Dns01Solver): number {
  return solver.rfc2136 || solver.acmeDNS ? 0 : 30 * SECOND;
}

function providerName(solver: Dns01Solver): ProviderName | undefined {
  const names = Object.keys(solver).filter((field) => field !== "cnameStrategy") as ProviderName[];
  return names.find((name) => solver[name]);
}
