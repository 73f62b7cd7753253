import { STSClient } from "@aws-sdk/client-sts";
import type { VaultIssuerSpec } from "../../api/cert-manager/issuer-vault.js";
import { base64 } from "../../api/kubernetes/core.js";
import { type IssuerContext, PermanentError } from "../../issuer-sdk/index.js";
import { requestHandler } from "../aws/connection.js";
import { assumeRole, isRegion, regionFor } from "../aws/identity.js";

/** An issuer's `spec.vault.auth.aws`. */
export type AwsLogin = NonNullable<VaultIssuerSpec["auth"]["aws"]>;

const BODY = "Action=GetCallerIdentity&Version=2011-06-15";

/**
 * The body of a login by Vault's AWS method: a signed request to STS, which Vault sends on to learn who we are.
 * `token` is a service account's, and assumes `iamRoleArn`. Without it the operator's own identity signs.
 */
export async function awsLoginBody(
  aws: AwsLogin,
  token: string | undefined,
  { signal }: Pick<IssuerContext, "signal">,
): Promise<object> {
  const region = regionFor(aws.region, token === undefined);
  if (!isRegion(region))
    throw new PermanentError("spec.vault.auth.aws.region must be a region, such as eu-west-1");
  const role = { role: aws.iamRoleArn ?? "", region, token };
  const credentials = token === undefined ? undefined : await assumeRole(role, signal);

  const hostname = `sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  const signer = await new STSClient({ region, requestHandler, credentials }).config.signer();
  const { headers } = await signer.sign({
    method: "POST",
    protocol: "https:",
    hostname,
    path: "/",
    body: BODY,
    headers: {
      host: hostname,
      "content-type": "application/x-www-form-urlencoded; charset=utf-8",
      ...(aws.vaultHeaderValue && { "x-vault-aws-iam-server-id": aws.vaultHeaderValue }),
    },
  });

  return {
    role: aws.role,
    iam_http_request_method: "POST",
    iam_request_url: base64(`https://${hostname}/`),
    iam_request_headers: base64(JSON.stringify(headers)),
    iam_request_body: base64(BODY),
  };
}
