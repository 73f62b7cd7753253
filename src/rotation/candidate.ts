import { keyOf, type ObjectRef } from "../api/object.js";
import type { Ca, Unusable } from "../authority/keys/ca.js";
import { validAt } from "../authority/keys/signing-ca.js";
import type { CaPath } from "../authority/trust/published-trust.js";
import { messageOf } from "../runtime/log.js";
import { isDistrusted } from "./advance.js";
import { caLabel } from "./messages.js";
import type { RotationSettings } from "./settings.js";
import { hasSameAccess, type SigningSecret } from "./signing-secret.js";

/** The CA in an issuer's own Secret, or why it is unfit to sign. */
export type CandidateCa =
  | { readonly ca: Ca; readonly path: CaPath; readonly problem?: undefined }
  | { readonly ca?: undefined; readonly path?: undefined; readonly problem: string };

/** Judges what an issuer's own Secret holds. */
export function candidateIn(
  caSecret: ObjectRef,
  ca: Ca | Unusable | undefined,
  settings: RotationSettings,
  now: Date,
): CandidateCa {
  const unfit = (why: string): CandidateCa => ({
    problem: `Secret ${keyOf(caSecret)} holds no CA to rotate to: ${why}`,
  });
  if (!ca) return unfit("it does not exist");
  if ("problem" in ca) return unfit(ca.problem);

  const valid = validAt(ca, now);
  if ("problem" in valid) return unfit(valid.problem);
  const { path } = valid;
  return isDistrusted(path, settings)
    ? unfit(`${caLabel(path)} is distrusted; put a new key pair there`)
    : { ca, path };
}

/** A Secret only claims a key in a device. One that the issuer does not sign with yet must show that it can. */
export async function checked(
  candidate: CandidateCa,
  caSecret: ObjectRef,
  stored: SigningSecret | undefined,
): Promise<CandidateCa> {
  try {
    if (candidate.ca && !hasSameAccess(stored, candidate.ca.key)) await candidate.ca.key.check();
    return candidate;
  } catch (error) {
    return { problem: `The key of Secret ${keyOf(caSecret)} cannot sign: ${messageOf(error)}` };
  }
}
