import type { KeyObject } from "node:crypto";
import type { ExternalAccount } from "../../acme/account-key.js";
import { createAccountSecret } from "../../acme/account-secret.js";
import { AcmeError, isFinalRefusal } from "../../acme/acme-error.js";
import type { AcmeIssuerSpec } from "../../api/acme/issuer.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { type Checked, type IssuerContext, PermanentError, RetryableError } from "../../issuer-sdk/index.js";
import { PkiError, parsePrivateKey } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import { HOUR } from "../../time/clock.js";
import { type AccountSession, type Accounts, accountKeyEntry } from "./accounts.js";
import { unsupportedProvider } from "./dns01/providers.js";
import { entryText, secretData } from "./secrets.js";
import { type ServerWaits, setback } from "./waits.js";

const BAD_SETTINGS = { reason: "InvalidConfig" };
const BAD_KEY = { reason: "ErrVerifyACMEAccount" };
const NOT_REGISTERED = "ErrRegisterACMEAccount";

/**
 * An ACME issuer is Ready once the server knows its account. After a restart, one that was Ready does not call the
 * server again.
 */
export async function checkAccount(
  accounts: Accounts,
  issuer: Issuer,
  context: IssuerContext,
): Promise<Checked> {
  const acme = issuer.spec.acme;
  if (!acme) throw new PermanentError("spec.acme is missing", BAD_SETTINGS);
  const fault = settingsFault(acme);
  if (fault) throw new PermanentError(fault, BAD_SETTINGS);

  const session = await openSession(accounts, issuer, acme, context);
  const uri = accounts.isRegistered(issuer, session)
    ? issuer.status?.acme?.uri
    : await register(session, accounts.waits, issuer, acme, context);
  accounts.registered(issuer);

  return {
    reason: "ACMEAccountRegistered",
    message: `The account is registered with ${acme.server}`,
    status: {
      acme: { uri, lastRegisteredEmail: acme.email || undefined, lastPrivateKeyHash: session.keyHash },
    },
  };
}

function settingsFault({ server, solvers = [] }: AcmeIssuerSpec): string | undefined {
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    return `spec.acme.server is "${server}", but must be the https:// URL of an ACME directory`;
  }
  for (const [index, { dns01 }] of solvers.entries()) {
    const fault = dns01 && unsupportedProvider(dns01);
    if (fault) return `spec.acme.solvers[${index}].${fault}`;
  }
  return undefined;
}

async function openSession(
  accounts: Accounts,
  issuer: Issuer,
  acme: AcmeIssuerSpec,
  context: IssuerContext,
): Promise<AccountSession> {
  const { name } = acme.privateKeySecretRef;
  const stored = await context.secret(name, secretData);
  const data = stored ?? (acme.disableAccountKeyGeneration ? undefined : await createKey(acme, context));
  const entry = entryText(data, `${context.namespace}/${name}`, accountKeyEntry(acme));
  if ("missing" in entry) {
    const cure = data ? "put the account's key there" : "create it, or unset disableAccountKeyGeneration";
    throw new PermanentError(`spec.acme.privateKeySecretRef: ${entry.missing}; ${cure}`, BAD_KEY);
  }

  try {
    return await accounts.session(issuer, acme, entry.text);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    throw new PermanentError(
      `The account key in the Secret ${name} cannot be used: ${error.message}`,
      BAD_KEY,
    );
  }
}

async function createKey(acme: AcmeIssuerSpec, { store, namespace, signal }: IssuerContext) {
  const ref = { name: acme.privateKeySecretRef.name, namespace };
  return secretData(await createAccountSecret(store, ref, accountKeyEntry(acme), signal));
}

async function register(
  { client }: AccountSession,
  waits: ServerWaits,
  issuer: Issuer,
  acme: AcmeIssuerSpec,
  context: IssuerContext,
): Promise<string> {
  const now = context.clock.now();
  const retry = (message: string, at?: Date): Error =>
    new RetryableError(message, { reason: NOT_REGISTERED, retryAfter: at && at.getTime() - now.getTime() });

  const wait = waits.of(issuer);
  if (wait) throw retry(wait.reason, wait.againAt);

  try {
    const { meta } = await client.directory();
    const offered = Object.keys(meta?.profiles ?? {});
    if (acme.profile && !offered.includes(acme.profile)) {
      const choice = offered.length > 0 ? `only ${offered.join(", ")}` : "no profiles";
      const message = `spec.acme.profile is "${acme.profile}", but the server offers ${choice}`;
      throw new RetryableError(message, { ...BAD_SETTINGS, retryAfter: HOUR });
    }
    const binding = acme.externalAccountBinding;
    return await client.register({
      email: acme.email || undefined,
      previousKey: await previousKey(acme, context),
      externalAccount: binding && (() => externalAccount(binding, context)),
    });
  } catch (error) {
    if (error instanceof PermanentError || error instanceof RetryableError) throw error;
    // What the CA objects to may be put right on its side, so even a flat refusal is tried again.
    if (isFinalRefusal(error)) {
      throw retry(`The server refused the account: ${error.message}`, new Date(now.getTime() + HOUR));
    }
    if (!(error instanceof AcmeError && (error.isRateLimit || error.retryAt))) throw retry(messageOf(error));
    const asked = setback(error, 1, now);
    await waits.keep(issuer.metadata.namespace ? Issuer : ClusterIssuer, issuer, asked);
    throw retry(asked.reason, asked.againAt);
  }
}

/** The key that a user has kept beside a new one, so that the account is rolled over and not replaced. */
async function previousKey(acme: AcmeIssuerSpec, context: IssuerContext): Promise<KeyObject | undefined> {
  const { name } = acme.privateKeySecretRef;
  const key = `${accountKeyEntry(acme)}.previous`;
  const entry = entryText(await context.secret(name, secretData), name, key);
  try {
    return "text" in entry ? parsePrivateKey(entry.text).object : undefined;
  } catch (error) {
    throw new PermanentError(`${key} in the Secret ${name} cannot be used: ${messageOf(error)}`, BAD_KEY);
  }
}

async function externalAccount(
  { keyID, keySecretRef, keyAlgorithm }: NonNullable<AcmeIssuerSpec["externalAccountBinding"]>,
  context: IssuerContext,
): Promise<ExternalAccount> {
  const field = "spec.acme.externalAccountBinding.keySecretRef";
  const data = await context.secret(keySecretRef.name, secretData);
  const entry = entryText(data, `${context.namespace}/${keySecretRef.name}`, keySecretRef.key);
  if ("missing" in entry) throw new PermanentError(`${field}: ${entry.missing}`, { reason: NOT_REGISTERED });
  if (!/^[\w+/-]+=*$/.test(entry.text)) {
    throw new PermanentError(`${field} must hold the MAC key in base64url, as the CA gave it`, {
      reason: NOT_REGISTERED,
    });
  }
  return { keyID, key: Buffer.from(entry.text, "base64url"), algorithm: keyAlgorithm ?? "HS256" };
}
