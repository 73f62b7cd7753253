import type { Route53ClientConfig } from "@aws-sdk/client-route-53";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { serviceAccountToken } from "../../../../store/service-account-token.js";
import { requestHandler } from "../../../aws/connection.js";
import { type AccessKey, assumeRole, isRegion, regionFor } from "../../../aws/identity.js";
import { type ProviderContext, ProviderSetupError, requireAmbientCredentials } from "../provider.js";

type Config = DnsProviderSpec<"route53">;
type Settings = Pick<Route53ClientConfig, "region" | "credentials" | "requestHandler">;

/** What an AWS client needs to act as the solver says. With no `credentials`, it finds the operator's own. */
export async function awsSettings(config: Config, context: ProviderContext): Promise<Settings> {
  const key = await accessKey(config, context);
  const account = config.auth?.kubernetes?.serviceAccountRef;
  if (account && (key || !config.role))
    throw new ProviderSetupError("route53.auth.kubernetes needs route53.role, and no access key");
  const ambient = !key && !account;
  const region = regionFor(config.region, ambient && context.ambientCredentials);
  if (!isRegion(region)) throw new ProviderSetupError("route53.region must be a region, such as eu-west-1");
  if (ambient) requireAmbientCredentials(context, "route53.secretAccessKeySecretRef or route53.auth");
  if (!config.role) return { region, requestHandler, credentials: key };

  const token = account && (await accountToken(account, context));
  const credentials = await assumeRole({ role: config.role, region, key, token }, context.signal);
  return { region, requestHandler, credentials };
}

async function accessKey(config: Config, context: ProviderContext): Promise<AccessKey | undefined> {
  const { accessKeyID, accessKeyIDSecretRef, secretAccessKeySecretRef: secretRef } = config;
  const accessKeyId = accessKeyIDSecretRef ? await context.secret(accessKeyIDSecretRef) : accessKeyID?.trim();
  if (accessKeyId && secretRef?.name)
    return { accessKeyId, secretAccessKey: await context.secret(secretRef) };
  if (!accessKeyId && !secretRef?.name) return undefined;
  throw new ProviderSetupError(
    "route53 needs both an access key's ID and secretAccessKeySecretRef, or neither",
  );
}

async function accountToken(
  { name, audiences }: { name: string; audiences?: string[] },
  { store, namespace, signal }: ProviderContext,
): Promise<string> {
  const wanted = audiences?.length ? audiences : ["sts.amazonaws.com"];
  try {
    return await serviceAccountToken(store, { namespace, name }, wanted, signal);
  } catch (cause) {
    throw new Error(
      `route53.auth.kubernetes: no token for the service account ${namespace}/${name}: ${messageOf(cause)}`,
      { cause },
    );
  }
}
