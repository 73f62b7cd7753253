import type { Route53ClientConfig } from "@aws-sdk/client-route-53";
import {
  AssumeRoleCommand,
  AssumeRoleWithWebIdentityCommand,
  type Credentials,
  STSClient,
} from "@aws-sdk/client-sts";
import { HttpsProxyAgent } from "hpagent";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { environmentProxy } from "../../../../store/kubernetes/environment-proxy.js";
import { serviceAccountToken } from "../../../../store/service-account-token.js";
import { SECOND } from "../../../../time/clock.js";
import { type ProviderContext, ProviderSetupError, requireAmbientCredentials } from "../provider.js";

type Config = DnsProviderSpec<"route53">;
type Settings = Pick<Route53ClientConfig, "region" | "credentials" | "requestHandler">;

/** Trust policies written for cert-manager may ask for this name. */
const SESSION = "cert-manager";

/** What an AWS client needs to act as the solver says. With no `credentials`, it finds the operator's own. */
export async function awsSettings(config: Config, context: ProviderContext): Promise<Settings> {
  const region = config.region || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || "us-east-1";
  if (!/^[a-z]+(-[a-z0-9]+)+$/.test(region))
    throw new ProviderSetupError("route53.region must be a region, such as eu-west-1");
  const connection = { region, requestHandler: requestHandler() };

  const key = await accessKey(config, context);
  const account = config.auth?.kubernetes?.serviceAccountRef;
  if (account && (key || !config.role))
    throw new ProviderSetupError("route53.auth.kubernetes needs route53.role, and no access key");
  if (!key && !account)
    requireAmbientCredentials(context, "route53.secretAccessKeySecretRef or route53.auth");
  if (!config.role) return { ...connection, credentials: key };

  const role = { RoleArn: config.role, RoleSessionName: SESSION };
  const WebIdentityToken = account && (await accountToken(account, context));
  const sts = new STSClient({ ...connection, credentials: key });
  const options = { abortSignal: context.signal };
  try {
    const { Credentials } = WebIdentityToken
      ? await sts.send(new AssumeRoleWithWebIdentityCommand({ ...role, WebIdentityToken }), options)
      : await sts.send(new AssumeRoleCommand(role), options);
    return { ...connection, credentials: temporaryKey(Credentials) };
  } catch (cause) {
    throw new Error(`Cannot assume the role ${config.role}: ${messageOf(cause)}`, { cause });
  }
}

/** The SDK has no time limits of its own, and does not read `HTTPS_PROXY`. */
function requestHandler(): Settings["requestHandler"] {
  const proxy = environmentProxy(new URL("https://route53.amazonaws.com"), process.env);
  return {
    connectionTimeout: 10 * SECOND,
    socketTimeout: 30 * SECOND,
    httpAgent: { keepAlive: false },
    httpsAgent: proxy ? new HttpsProxyAgent({ proxy }) : { keepAlive: false },
  };
}

async function accessKey(config: Config, context: ProviderContext): Promise<Settings["credentials"]> {
  const { accessKeyID, accessKeyIDSecretRef, secretAccessKeySecretRef: secretRef } = config;
  const accessKeyId = accessKeyIDSecretRef ? await context.secret(accessKeyIDSecretRef) : accessKeyID?.trim();
  if (accessKeyId && secretRef?.name)
    return { accessKeyId, secretAccessKey: await context.secret(secretRef) };
  if (!accessKeyId && !secretRef?.name) return undefined;
  throw new ProviderSetupError(
    "route53 needs both an access key's ID and secretAccessKeySecretRef, or neither",
  );
}

function temporaryKey(credentials: Credentials | undefined): Settings["credentials"] {
  const { AccessKeyId, SecretAccessKey, SessionToken } = credentials ?? {};
  if (!AccessKeyId || !SecretAccessKey) throw new Error("STS gave no credentials");
  return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken };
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
