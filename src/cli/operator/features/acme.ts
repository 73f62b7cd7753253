import { Option } from "commander";
import { Challenge } from "../../../api/acme/challenge.js";
import { Order } from "../../../api/acme/order.js";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import { HTTPRoute } from "../../../api/kubernetes/gateway-routes.js";
import { Ingress } from "../../../api/kubernetes/networking.js";
import { EndpointSlice, Endpoints, Service } from "../../../api/kubernetes/services.js";
import { commaList } from "../../../api/text-values.js";
import { type Nameserver, parseNameserver } from "../../../issuers/acme/dns/nameserver.js";
import type { OwnPod } from "../../../issuers/acme/http01/endpoints.js";
import type { AcmeOptions } from "../../../issuers/acme/index.js";
import { type ListenAddress, parseListenAddress } from "../../../runtime/health-server.js";
import { parseDuration } from "../../../time/duration.js";
import { flagValue } from "../../exit.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import { addressFlag, durationFlag } from "../../flags/value-flags.js";
import type { Mode, Setting } from "../feature.js";

/** The values of `acmeFlags`. */
export interface AcmeFlags {
  readonly acmeHttp01Listen?: ListenAddress;
  readonly acmeHttp01Address?: string;
  readonly acmeHttp01SolverNameservers?: Nameserver[];
  readonly acmeHttp01ExactPath: boolean;
  readonly acmeRenewalInformation: boolean;
  readonly dns01RecursiveNameservers?: Nameserver[];
  readonly dns01RecursiveNameserversOnly: boolean;
  readonly dns01CheckRetryPeriod: number;
  readonly dns01SettlingTime?: number;
  readonly maxConcurrentChallenges: number;
  readonly issuerAmbientCredentials: boolean;
  readonly clusterIssuerAmbientCredentials: boolean;
}

/** The kinds that the ACME issuer reads and writes. */
export const acmeKinds = [
  Order,
  Challenge,
  Certificate,
  Ingress,
  HTTPRoute,
  Service,
  EndpointSlice,
  Endpoints,
];

/** The flags of the ACME issuer. */
export function acmeFlags(mode: Mode): Option[] {
  const usualAddress = mode === "folder" ? "127.0.0.1:8089" : ":8089";
  return [
    new Option(
      "--acme-http01-listen <host:port>",
      `where to answer HTTP-01 challenges (default: ${usualAddress}, from the first challenge on)`,
    ).argParser(flagValue(parseListenAddress)),
    addressFlag(
      "acme-http01-address",
      "the address at which proxies reach this process (default: the one it listens on, or the machine's)",
    ),
    nameserversFlag("acme-http01-solver-nameservers", "the resolvers of the HTTP-01 self-check"),
    booleanFlag(
      "acme-http01-exact-path",
      "give a challenge's path the pathType Exact, not ImplementationSpecific",
      true,
    ),
    booleanFlag("acme-renewal-information", "ask ACME servers when to renew", true),
    nameserversFlag("dns01-recursive-nameservers", "the resolvers that find zones and their nameservers"),
    booleanFlag(
      "dns01-recursive-nameservers-only",
      "look for DNS-01 records at those resolvers, not at the authoritative servers",
      false,
    ),
    durationFlag("dns01-check-retry-period", "the longest time between two looks for a DNS-01 record", "10s"),
    new Option(
      "--dns01-settling-time <duration>",
      "how long to wait once the nameservers show a DNS-01 record (default: 30s; 0s for rfc2136 and acmeDNS)",
    ).argParser(flagValue(parseDuration)),
    new Option(
      "--max-concurrent-challenges <number>",
      "how many records or routes one solver changes at once",
    )
      .default(60)
      .argParser(flagValue(parseCount)),
    booleanFlag("issuer-ambient-credentials", "let Issuers use this process's cloud credentials", false),
    booleanFlag(
      "cluster-issuer-ambient-credentials",
      "let ClusterIssuers use this process's cloud credentials",
      true,
    ),
  ];
}

/** What the flags mean to the issuer. */
export function acmeOptions(flags: AcmeFlags, { mode, clusterResourceNamespace }: Setting): AcmeOptions {
  return {
    clusterResourceNamespace,
    concurrentChanges: flags.maxConcurrentChallenges,
    renewalInformation: flags.acmeRenewalInformation,
    http01: {
      listen: flags.acmeHttp01Listen,
      host: mode === "folder" ? (flags.acmeHttp01Address ?? "127.0.0.1") : undefined,
      address: flags.acmeHttp01Address,
      pod: mode === "cluster" ? ownPod(flags.acmeHttp01Address) : undefined,
      pathType: flags.acmeHttp01ExactPath ? "Exact" : "ImplementationSpecific",
      nameservers: flags.acmeHttp01SolverNameservers ?? [],
    },
    dns01: {
      nameservers: flags.dns01RecursiveNameservers ?? [],
      nameserversOnly: flags.dns01RecursiveNameserversOnly,
      checkRetryPeriod: flags.dns01CheckRetryPeriod,
      settlingTime: flags.dns01SettlingTime,
      ambientCredentials: {
        issuer: flags.issuerAmbientCredentials,
        clusterIssuer: flags.clusterIssuerAmbientCredentials,
      },
    },
  };
}

/** The Pod that the chart's variables name, unless challenges are answered at an address that is not its own. */
function ownPod(address: string | undefined): OwnPod | undefined {
  const { POD_NAME: name, POD_NAMESPACE: namespace, POD_IP: ip, NODE_NAME: nodeName } = process.env;
  const isElsewhere = address && ip && address !== ip;
  return name && namespace && !isElsewhere ? { name, namespace, nodeName } : undefined;
}

function nameserversFlag(name: string, description: string): Option {
  const parseList = flagValue((text) => commaList(text).map(parseNameserver));
  return new Option(`--${name} <host:port,...>`, `${description} (default: the system's)`).argParser(
    (text, earlier: Nameserver[] = []) => [...earlier, ...parseList(text)],
  );
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error("Write a whole number above 0.");
  return Number(text);
}
