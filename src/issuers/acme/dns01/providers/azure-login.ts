import { readFile } from "node:fs/promises";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { path } from "../http-api.js";
import { accessToken } from "../oauth.js";
import { type ProviderContext, ProviderSetupError, requireAmbientCredentials } from "../provider.js";

type Config = DnsProviderSpec<"azureDNS">;

/** Where one of Azure's clouds logs in, and where it manages resources. */
export interface Cloud {
  readonly login: string;
  readonly management: string;
}

const clouds: Partial<Record<NonNullable<Config["environment"]>, Cloud>> = {
  AzurePublicCloud: {
    login: "https://login.microsoftonline.com",
    management: "https://management.azure.com",
  },
  AzureChinaCloud: {
    login: "https://login.chinacloudapi.cn",
    management: "https://management.chinacloudapi.cn",
  },
  AzureUSGovernmentCloud: {
    login: "https://login.microsoftonline.us",
    management: "https://management.usgovcloudapi.net",
  },
};

/** The cloud that a solver names. */
export function cloudOf({ environment }: Config): Cloud {
  const cloud = clouds[environment || "AzurePublicCloud"];
  if (cloud) return cloud;
  throw new ProviderSetupError(
    `azureDNS.environment ${environment} has closed; use one of ${Object.keys(clouds).join(", ")}`,
  );
}

/** A token of the solver's service principal, else of the operator's workload identity or managed identity. */
export async function azureToken(config: Config, cloud: Cloud, context: ProviderContext): Promise<string> {
  const { AZURE_AUTHORITY_HOST, AZURE_FEDERATED_TOKEN_FILE, AZURE_CLIENT_ID, AZURE_TENANT_ID } = process.env;
  const scope = `${cloud.management}/.default`;

  function logIn(tenant: string | undefined, client: string | undefined, proof: object): Promise<string> {
    if (!tenant || !client) throw new ProviderSetupError("azureDNS needs both a clientID and a tenantID");
    const url = (AZURE_AUTHORITY_HOST || cloud.login).replace(/\/$/, "") + path`/${tenant}/oauth2/v2.0/token`;
    const grant = { grant_type: "client_credentials", client_id: client, scope, ...proof };
    return accessToken({ name: "Microsoft Entra ID", url }, grant, context);
  }

  if (config.clientSecretSecretRef) {
    return logIn(config.tenantID, config.clientID, {
      client_secret: await context.secret(config.clientSecretSecretRef),
    });
  }

  requireAmbientCredentials(context, "azureDNS.clientID, tenantID and clientSecretSecretRef");
  const { clientID, tenantID, resourceID } = config.managedIdentity ?? {};
  // As in cert-manager, a workload identity comes first, and then `resourceID` is not read.
  if (AZURE_FEDERATED_TOKEN_FILE) {
    return logIn(tenantID || AZURE_TENANT_ID, clientID || AZURE_CLIENT_ID, {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: (await readFile(AZURE_FEDERATED_TOKEN_FILE, "utf8")).trim(),
    });
  }

  const { ManagedIdentityCredential } = await import("@azure/identity");
  try {
    const credential = resourceID
      ? new ManagedIdentityCredential({ resourceId: resourceID })
      : new ManagedIdentityCredential({ clientId: clientID || undefined });
    return (await credential.getToken(scope, { abortSignal: context.signal })).token;
  } catch (cause) {
    throw new Error(`The operator has no Azure identity of its own: ${messageOf(cause)}`, { cause });
  }
}
