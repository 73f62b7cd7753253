import * as z from "zod";
import { PermanentError } from "../../issuer-sdk/index.js";

/** What the `revoke` endpoint of a PKI engine answers, also for a certificate that was revoked before. */
export const revokeAnswer = z.object({ data: z.object({ revocation_time: z.number() }) });

/** Vault refuses a certificate that it did not sign with status 500, so only its words tell that from an outage. */
export const NOT_ITS_CERTIFICATE = /unable to verify signature|same serial but different value/;

/** The ways in which a path that signs can end, after the engine's mount. */
const SIGNING_PATH =
  /^\/*(.+?)\/(?:issuer\/[^/]+\/|root\/)?(?:sign\/[^/]+|sign-verbatim(?:\/[^/]+)?|sign-intermediate)\/*$/;

/** The `revoke` endpoint of the PKI engine that `spec.vault.path` signs with. */
export function revokePathOf(signingPath: string): string {
  const mount = SIGNING_PATH.exec(signingPath)?.[1];
  if (mount) return `v1/${mount}/revoke`;
  throw new PermanentError(
    `spec.vault.path (${signingPath}) is not that of a PKI engine, such as pki/sign/web`,
    {
      reason: "Unsupported",
    },
  );
}
