import { AssumeRoleCommand, AssumeRoleWithWebIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { messageOf } from "../../runtime/log.js";
import { requestHandler } from "./connection.js";

/** Trust policies written for cert-manager may ask for this name. */
const SESSION = "cert-manager";

/** An access key, which has a session token if it is temporary. */
export interface AccessKey {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

/** A role, and what proves that we may assume it. With no proof, the operator's own credentials are used. */
export interface RoleRequest {
  readonly role: string;
  readonly region: string;
  readonly key?: AccessKey;
  /** The token of a service account. */
  readonly token?: string;
}

/** Whether a tenant's text can safely be part of the host name of an AWS service. */
export function isRegion(text: string): boolean {
  return /^[a-z]+(-[a-z0-9]+)+$/.test(text);
}

/** As in cert-manager, the operator's own credentials go with the operator's own region, if it has one. */
export function regionFor(named: string | undefined, ambient: boolean): string {
  const own = process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  return (ambient ? own || named : named || own) || "us-east-1";
}

/** Asks STS for a temporary key of a role. */
export async function assumeRole(
  { role, region, key, token }: RoleRequest,
  abortSignal: AbortSignal,
): Promise<AccessKey> {
  const sts = new STSClient({ region, requestHandler, credentials: key });
  const session = { RoleArn: role, RoleSessionName: SESSION };
  const options = { abortSignal };
  try {
    const { Credentials } = token
      ? await sts.send(new AssumeRoleWithWebIdentityCommand({ ...session, WebIdentityToken: token }), options)
      : await sts.send(new AssumeRoleCommand(session), options);
    const { AccessKeyId, SecretAccessKey, SessionToken } = Credentials ?? {};
    if (!AccessKeyId || !SecretAccessKey) throw new Error("STS gave no credentials");
    return { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken };
  } catch (cause) {
    throw new Error(`Cannot assume the role ${role}: ${messageOf(cause)}`, { cause });
  }
}
