import { isDeepStrictEqual } from "node:util";
import type { ZodType } from "zod";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import type { VaultIssuerSpec } from "../../api/cert-manager/issuer-vault.js";
import { keyOf } from "../../api/object.js";
import { type IssuerContext, IssuerError, PermanentError, type Signer } from "../../issuer-sdk/index.js";
import { PkiError, parseRequest } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import { DAY, MINUTE } from "../../time/clock.js";
import { type AmbientCredentials, ambientRefusal } from "../ambient-credentials.js";
import { VaultError } from "./client.js";
import { readCredentials, type VaultLogin } from "./credentials.js";
import { NOT_ITS_CERTIFICATE, revokeAnswer, revokePathOf } from "./revoke-call.js";
import { VaultSession, type VaultToken, WRONG_SECRET_ID } from "./session.js";
import { parametersOf, signAnswer, signedOf } from "./sign-call.js";

const reason = "VaultError";

/** No call says that an issuer is gone, so a session is dropped once it has lain unused for this long. */
const KEEP_UNUSED_FOR = 32 * DAY;

/** Statuses of Vault, or of a proxy before it, that say nothing about the request. */
const OUTAGE = [502, 503, 504];

/**
 * Vault locks an AppRole out, for all its users, after five failed logins that are each within
 * 15 minutes of the last. A mended Secret is tried at once all the same.
 */
const PAST_LOCKOUT = 16 * MINUTE;

interface Kept {
  readonly session: VaultSession;
  readonly madeFrom: unknown;
  usedAt: number;
}

function vaultOf({ spec: { vault } }: Issuer): VaultIssuerSpec {
  if (vault && URL.canParse(vault.server) && /^https?:$/.test(new URL(vault.server).protocol)) return vault;
  throw new PermanentError("spec.vault.server must be a URL such as https://vault.example.com:8200", {
    reason,
  });
}

/** An AWS login without a service account is made with the operator's own identity. */
function checkAmbientUse(login: VaultLogin, { metadata }: Issuer, ambient: AmbientCredentials): void {
  if (login.method !== "aws" || login.aws.serviceAccountRef) return;
  const clusterWide = metadata.namespace === undefined;
  if (clusterWide ? ambient.clusterIssuer : ambient.issuer) return;
  throw new PermanentError(ambientRefusal("spec.vault.auth.aws.serviceAccountRef", clusterWide), { reason });
}

/** Whatever goes wrong before Vault has seen the request is the issuer's fault. */
async function blamingIssuer<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw error instanceof PermanentError ? error : new IssuerError(messageOf(error), { reason });
  }
}

/** Only `check` waits so long: after a refusal in `sign` it looks once more, as the Secret may be new. */
async function checkLogin(session: VaultSession, context: IssuerContext): Promise<void> {
  try {
    await session.token(context);
  } catch (error) {
    const message = messageOf(error);
    throw new IssuerError(message, {
      reason,
      retryAfter: WRONG_SECRET_ID.test(message) ? PAST_LOCKOUT : undefined,
    });
  }
}

/** A 403 stays a plain error, as policies and tokens get mended while the request is retried. */
function classified(error: unknown): unknown {
  if (error instanceof PkiError) return new PermanentError(error.message);
  if (!(error instanceof VaultError)) return error;
  if (error.status === 400) return new PermanentError(error.message);
  const isOutage = error.status === undefined || OUTAGE.includes(error.status);
  return isOutage ? new IssuerError(error.message, { reason }) : error;
}

async function post<T>(
  session: VaultSession,
  call: { readonly path: string; readonly body: object; readonly answer: ZodType<T> },
  context: IssuerContext,
): Promise<T> {
  const { path, body, answer } = call;
  const send = ({ value }: VaultToken): Promise<T> =>
    session.client.post({ path, body, token: value, signal: context.signal }, answer);

  const token = await blamingIssuer(session.token(context));
  try {
    return await send(token);
  } catch (error) {
    if (!(error instanceof VaultError) || error.status !== 403) throw error;
    // The login may have been revoked or used up.
    session.discard(token);
    const fresh = await blamingIssuer(session.token(context));
    if (fresh.value === token.value) throw error;
    return await send(fresh);
  }
}

/** Makes the issuer that has the PKI engine of HashiCorp Vault sign. It keeps each issuer's login. */
export function vaultSigner(ambient: AmbientCredentials): Signer<Issuer> {
  const sessions = new Map<string, Kept>();

  async function sessionOf(issuer: Issuer, context: IssuerContext): Promise<VaultSession> {
    const vault = vaultOf(issuer);
    const credentials = await readCredentials(vault, context);
    checkAmbientUse(credentials.login, issuer, ambient);
    const key = keyOf(issuer.metadata);
    const madeFrom = [issuer.metadata.uid, vault, credentials];
    const now = context.clock.now().getTime();

    const kept = sessions.get(key);
    if (kept && isDeepStrictEqual(kept.madeFrom, madeFrom)) {
      kept.usedAt = now;
      return kept.session;
    }
    for (const [other, { usedAt }] of sessions) if (now - usedAt > KEEP_UNUSED_FOR) sessions.delete(other);
    const session = new VaultSession(issuer.metadata, vault, credentials);
    sessions.set(key, { session, madeFrom, usedAt: now });
    return session;
  }

  return {
    async check(issuer, context) {
      const session = await blamingIssuer(sessionOf(issuer, context));
      await blamingIssuer(session.client.requireHealth(context.signal));
      await checkLogin(session, context);
      return { reason: "VaultVerified", message: "Vault verified" };
    },

    async sign(request, issuer, context) {
      try {
        const parsed = parseRequest(request.csr);
        const session = await blamingIssuer(sessionOf(issuer, context));
        const answer = await post(
          session,
          { path: `v1/${vaultOf(issuer).path}`, body: parametersOf(request, parsed), answer: signAnswer },
          context,
        );
        return signedOf(answer, parsed, context.clock.now());
      } catch (error) {
        throw classified(error);
      }
    },

    async revoke({ certificate }, issuer, context) {
      try {
        const session = await blamingIssuer(sessionOf(issuer, context));
        // Given the certificate in place of its serial number, Vault checks that it signed it.
        const call = {
          path: revokePathOf(vaultOf(issuer).path),
          body: { certificate },
          answer: revokeAnswer,
        };
        await post(session, call, context);
      } catch (error) {
        if (error instanceof VaultError && NOT_ITS_CERTIFICATE.test(error.message))
          throw new PermanentError(error.message);
        throw classified(error);
      }
    },
  };
}
