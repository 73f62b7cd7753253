import type { Dns01Solver } from "../../api/acme/dns01.js";
import type { AcmeSolver } from "../../api/acme/solver.js";
import type { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { unsupportedProvider } from "../../issuers/acme/dns01/providers.js";
import { finding, type MigrationFinding } from "./finding.js";

/** What a field means for the move. There is no message if the field is not set. */
type Remark = readonly [effect: MigrationFinding["effect"], message: string | false | undefined];

/** What the move would mean for an issuer whose spec is valid. */
export function issuerFindings(issuer: Issuer | ClusterIssuer): MigrationFinding[] {
  const { venafi, vault, acme } = issuer.spec;
  const remarks: Remark[] = [
    ["refuse", venafi && "spec.venafi: Certloom does not support Venafi"],
    ["refuse", vault?.auth.aws && "spec.vault.auth.aws: Certloom does not support Vault's AWS login"],
    ["prepare", tokenGrant(vault?.auth.kubernetes?.serviceAccountRef)],
    ...(acme?.solvers ?? []).flatMap(solverRemarks),
  ];
  return remarks.flatMap(([effect, message]) => (message ? [finding(effect, issuer, message)] : []));
}

function solverRemarks({ dns01, http01 }: AcmeSolver, index: number): Remark[] {
  const field = `spec.acme.solvers[${index}]`;
  const unsupported = dns01 && unsupportedProvider(dns01);
  const podTemplate = http01?.ingress?.podTemplate ?? http01?.gatewayHTTPRoute?.podTemplate;
  return [
    ["refuse", unsupported && `${field}.${unsupported}`],
    [
      "refuse",
      dns01?.azureDNS?.environment === "AzureGermanCloud" &&
        `${field}.dns01.azureDNS.environment: AzureGermanCloud has closed`,
    ],
    [
      "ignore",
      podTemplate && `The podTemplate of ${field}: the operator answers challenges, with no solver Pod`,
    ],
    ["prepare", dns01?.webhook && `Add ${dns01.webhook.groupName} to operator.dnsWebhookGroups`],
    ["prepare", tokenGrant(dns01?.route53?.auth?.kubernetes?.serviceAccountRef)],
    [
      "prepare",
      dns01 &&
        namesNoCredentials(dns01) &&
        `${field} uses cert-manager's own cloud identity: give that to Certloom's ServiceAccount`,
    ],
  ];
}

function namesNoCredentials({ route53, cloudDNS, azureDNS }: Dns01Solver): boolean {
  if (route53) return !route53.secretAccessKeySecretRef?.name && !route53.auth;
  if (cloudDNS) return !cloudDNS.serviceAccountSecretRef;
  return azureDNS !== undefined && !azureDNS.clientSecretSecretRef;
}

function tokenGrant(account: { name: string } | undefined): string | undefined {
  return account && `Let Certloom's ServiceAccount create tokens for the ServiceAccount ${account.name}`;
}
