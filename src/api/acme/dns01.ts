import * as z from "zod";
import { blankableSecretKeyRef, requiredText, secretEntry, text } from "../schema/fields.js";
import { allOf, filled, implies } from "../schema/predicate.js";
import { exactlyOneOf, patternRule, withRules } from "../schema/rule.js";
import { akamai, azureDNS, cloudDNS, cloudflare, digitalocean, route53 } from "./dns01-clouds.js";

const TSIG_ALGORITHMS = ["HMACMD5", "HMACSHA1", "HMACSHA256", "HMACSHA512"];

const nameserver = withRules(z.string().max(300), [
  patternRule(
    String.raw`^(\[[0-9A-Fa-f:.]+\]|[^\s:/]+)(:[0-9]{0,5})?$`,
    "must be a host with an optional port, such as 192.0.2.1:53 or [2001:db8::1]:53",
  ),
]);

const tsigAlgorithm = withRules(z.string().max(32), [
  {
    message: `must be one of ${TSIG_ALGORITHMS.join(", ")}`,
    cel: `self == "" || self.upperAscii() in ${JSON.stringify(TSIG_ALGORITHMS)}`,
    holds: (value) => value === "" || TSIG_ALGORITHMS.includes(value.toUpperCase()),
  },
]);

const tsigSecret = allOf(filled("tsigSecretSecretRef.name"), filled("tsigSecretSecretRef.key"));

const rfc2136 = withRules(
  z.object({
    nameserver: nameserver.describe("The server that takes updates, as `host:port`. The default port is 53."),
    protocol: z.enum(["TCP", "UDP"]).optional().describe("How updates are sent. The default is `UDP`."),
    tsigKeyName: text("The name of the TSIG key. Without it updates are not signed."),
    tsigAlgorithm: tsigAlgorithm
      .optional()
      .describe("`HMACMD5` (the default), `HMACSHA1`, `HMACSHA256` or `HMACSHA512`."),
    tsigSecretSecretRef: blankableSecretKeyRef
      .optional()
      .describe("The Secret entry that holds the TSIG key, in base64."),
  }),
  [
    {
      field: "tsigSecretSecretRef",
      message: "is required with tsigKeyName, with both name and key",
      ...implies(filled("tsigKeyName"), tsigSecret),
    },
    {
      field: "tsigKeyName",
      message: "is required with tsigSecretSecretRef",
      ...implies(tsigSecret, filled("tsigKeyName")),
    },
  ],
);

const acmeDNS = z.object({
  host: requiredText("The URL of the acme-dns server."),
  accountSecretRef: secretEntry.describe("The Secret entry that holds the accounts, as JSON by domain."),
});

const webhook = z.object({
  groupName: requiredText("The API group that the webhook serves."),
  solverName: requiredText("The solver's name within that group."),
  config: z
    .unknown()
    .meta({ "x-kubernetes-preserve-unknown-fields": true })
    .optional()
    .describe("Settings that are passed to the webhook as they are."),
});

const providers = z.object({
  rfc2136: rfc2136.optional().describe("A DNS server that takes dynamic updates (RFC 2136)."),
  route53: route53.optional().describe("Amazon Route 53."),
  cloudDNS: cloudDNS.optional().describe("Google Cloud DNS."),
  azureDNS: azureDNS.optional().describe("Azure DNS."),
  cloudflare: cloudflare.optional().describe("Cloudflare."),
  digitalocean: digitalocean.optional().describe("DigitalOcean."),
  akamai: akamai.optional().describe("Akamai Edge DNS."),
  acmeDNS: acmeDNS.optional().describe("An acme-dns server."),
  webhook: webhook.optional().describe("A cert-manager DNS webhook, reached through the API server."),
});

/** The schema of a solver's `dns01`. */
export const dns01 = withRules(
  providers.extend({
    cnameStrategy: z
      .enum(["None", "Follow"])
      .optional()
      .describe("`Follow` puts the record where a CNAME at `_acme-challenge` leads. The default is `None`."),
  }),
  [exactlyOneOf(...providers.keyof().options)],
);

/** How to answer a challenge with a TXT record. */
export type Dns01Solver = z.infer<typeof dns01>;

/** The field that names a DNS provider. */
export type DnsProviderName = keyof z.infer<typeof providers>;

/** The settings of one DNS provider: `DnsProviderSpec<"route53">`. */
export type DnsProviderSpec<Name extends DnsProviderName> = NonNullable<Dns01Solver[Name]>;
