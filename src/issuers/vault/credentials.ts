import type { VaultIssuerSpec } from "../../api/cert-manager/issuer-vault.js";
import { type Secret, secretText } from "../../api/kubernetes/core.js";
import { type IssuerContext, PermanentError } from "../../issuer-sdk/index.js";
import {
  encodeCertificates,
  encodePrivateKey,
  keyMatches,
  PkiError,
  parseCertificates,
  parsePrivateKey,
} from "../../pki/index.js";
import type { AwsLogin } from "./aws-login.js";
import type { Tls } from "./client.js";

/** How a token is had. */
export type VaultLogin =
  | { readonly method: "token"; readonly token: string }
  | { readonly method: "post"; readonly mount: string; readonly body: object; readonly tls?: Tls }
  | { readonly method: "aws"; readonly mount: string; readonly aws: AwsLogin }
  | {
      readonly method: "serviceAccount";
      readonly mount: string;
      readonly role: string;
      readonly account: { readonly name: string; readonly audiences?: readonly string[] };
    };

/** All that an issuer's Secrets add to its spec. */
export interface VaultCredentials {
  readonly tls: Tls;
  readonly login: VaultLogin;
}

/** One entry of a Secret, and the field of `spec.vault` that names it. */
interface Entry {
  readonly field: string;
  readonly name: string;
  readonly key: string;
}

const entry = (field: string, ref: { name?: string; key?: string }, defaultKey: string): Entry => ({
  field: `spec.vault.${field}`,
  name: ref.name ?? "",
  key: ref.key || defaultKey,
});

const whole = (secret: Secret): Secret => secret;

async function readEntry({ field, name, key }: Entry, context: IssuerContext): Promise<string> {
  const secret = await context.secret(name, whole);
  if (!secret) throw new Error(`${field}: there is no Secret "${name}" in namespace ${context.namespace}`);
  const text = secretText(secret, key)?.trim();
  if (!text) throw new Error(`${field}: Secret "${name}" has nothing under the key "${key}"`);
  return text;
}

function parsed<T>(field: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof PkiError ? new Error(`${field}: ${error.message}`) : error;
  }
}

async function readRoots(vault: VaultIssuerSpec, context: IssuerContext): Promise<string | undefined> {
  const source = vault.caBundleSecretRef && entry("caBundleSecretRef", vault.caBundleSecretRef, "ca.crt");
  const pem = source ? await readEntry(source, context) : Buffer.from(vault.caBundle ?? "", "base64");
  if (pem.length === 0) return undefined;
  return parsed(source?.field ?? "spec.vault.caBundle", () => encodeCertificates(parseCertificates(pem)));
}

async function readKeyPair(certificate: Entry, privateKey: Entry, context: IssuerContext): Promise<Tls> {
  const chainPem = await readEntry(certificate, context);
  const keyPem = await readEntry(privateKey, context);
  const chain = parsed(certificate.field, () => parseCertificates(chainPem));
  const key = parsed(privateKey.field, () => parsePrivateKey(keyPem));
  if (!keyMatches(key, chain[0]))
    throw new Error(`${privateKey.field}: the key does not match the certificate`);
  return { cert: encodeCertificates(chain), key: encodePrivateKey(key, "PKCS8") };
}

/** Of several methods, the first of this order is used, as in cert-manager. */
async function readLogin({ auth }: VaultIssuerSpec, context: IssuerContext): Promise<VaultLogin> {
  const { tokenSecretRef, appRole, clientCertificate, kubernetes, aws } = auth;
  if (tokenSecretRef) {
    const token = await readEntry(entry("auth.tokenSecretRef", tokenSecretRef, "token"), context);
    return { method: "token", token };
  }

  if (appRole) {
    const secretId = await readEntry(entry("auth.appRole.secretRef", appRole.secretRef, "secretId"), context);
    const body = { role_id: appRole.roleId.trim(), secret_id: secretId };
    return { method: "post", mount: `v1/auth/${appRole.path || "approle"}`, body };
  }

  if (clientCertificate) {
    const { name, mountPath, secretName } = clientCertificate;
    const part = (key: string): Entry =>
      entry("auth.clientCertificate.secretName", { name: secretName }, key);
    const tls = secretName ? await readKeyPair(part("tls.crt"), part("tls.key"), context) : undefined;
    return { method: "post", mount: mountPath || "v1/auth/cert", body: { name }, tls };
  }

  if (kubernetes) {
    const { role, serviceAccountRef, secretRef = {} } = kubernetes;
    const mount = kubernetes.mountPath || "v1/auth/kubernetes";
    if (serviceAccountRef) return { method: "serviceAccount", mount, role, account: serviceAccountRef };
    const jwt = await readEntry(entry("auth.kubernetes.secretRef", secretRef, "token"), context);
    return { method: "post", mount, body: { role, jwt } };
  }

  if (aws) return { method: "aws", mount: aws.mountPath || "v1/auth/aws", aws };
  throw new PermanentError(
    "spec.vault.auth needs tokenSecretRef, appRole, clientCertificate, kubernetes or aws",
  );
}

/** Reads an issuer's credentials. They come from its own namespace alone, never from `VAULT_*` variables. */
export async function readCredentials(
  vault: VaultIssuerSpec,
  context: IssuerContext,
): Promise<VaultCredentials> {
  const { clientCertSecretRef, clientKeySecretRef, serverName } = vault;
  const login = await readLogin(vault, context);
  const ca = await readRoots(vault, context);
  const keyPair =
    clientCertSecretRef &&
    clientKeySecretRef &&
    (await readKeyPair(
      entry("clientCertSecretRef", clientCertSecretRef, "tls.crt"),
      entry("clientKeySecretRef", clientKeySecretRef, "tls.key"),
      context,
    ));
  return { login, tls: { ca, servername: serverName || undefined, ...keyPair } };
}
