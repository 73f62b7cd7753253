import type { Issuer } from "../../api/cert-manager/issuer.js";
import { isStaged, signingSecretOf } from "../../api/certloom/rotation.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { validityProblem } from "../../pki/index.js";
import { type Ca, type Lineage, lineageAt, type Unusable } from "./ca.js";
import type { CaKey } from "./ca-key.js";

/** A CA that can sign now. */
export interface SigningCa extends Lineage {
  readonly key: CaKey;
}

/** Reads a Secret through `CaLoader.load`. It gives nothing if the Secret does not exist. */
export type CaReader = (secret: ObjectRef) => Promise<Ca | Unusable | undefined>;

/** The CA that a CA issuer signs with now, or why it has none. */
export async function signingCaOf(
  issuer: Issuer,
  caSecret: ObjectRef,
  read: CaReader,
  now: Date,
): Promise<SigningCa | Unusable> {
  // A staged issuer signs with the key that was put aside for it, whatever its own Secret holds by now.
  const putAside = isStaged(issuer) ? [signingSecretOf(issuer.metadata, caSecret)] : [];

  for (const source of [...putAside, caSecret]) {
    const ca = await read(source);
    if (!ca) continue;
    const found = "problem" in ca ? ca : validAt(ca, now);
    if (!("problem" in found)) return found.key.inDevice ? withLoginIn(await read(caSecret), found) : found;
    return { ...found, problem: `Secret ${keyOf(source)} cannot sign: ${found.problem}` };
  }
  const problem = `Secret ${keyOf(caSecret)}, named by spec.ca.secretName, does not exist`;
  return { reason: "ErrGetKeyPair", problem };
}

/** `ca` with the login that an issuer's own Secret has now, if that is for the same device. */
export function withLoginIn(own: Ca | Unusable | undefined, ca: SigningCa): SigningCa {
  return own && !("problem" in own) ? { ...ca, key: ca.key.withLoginOf(own.key) } : ca;
}

/** A CA with the path that is valid at `now`, or why it has none. */
export function validAt(ca: Ca, now: Date): SigningCa | Unusable {
  const lineage = lineageAt(ca, now);
  const invalid = lineage.path.map((certificate) => validityProblem(certificate, now)).find(Boolean);
  if (invalid) return { reason: "ErrInvalidKeyPair", problem: `the CA certificate ${invalid}` };
  return { key: ca.key, ...lineage };
}
