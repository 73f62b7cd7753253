import type { IssuerSpec } from "../../api/cert-manager/issuer.js";
import { isStaged } from "../../api/certloom/rotation.js";
import { readRecord, recordSecretOf } from "../../api/certloom/rotation-record.js";
import { changeByRecords } from "../../api/certloom/rotation-trust.js";
import type { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import {
  type IssuerContext,
  IssuerError,
  type IssuerObject,
  PermanentError,
  type Signer,
} from "../../issuer-sdk/index.js";
import {
  constraintViolation,
  distinct,
  earliestExpiry,
  encodeCertificates,
  signCertificate,
  validityProblem,
} from "../../pki/index.js";
import { later } from "../../time/clock.js";
import { failingPermanently, requestedTemplate } from "../sign-locally.js";
import { lineageAt, readAuthority, type Unusable } from "./authority.js";
import { adopt } from "./rotation/record-secret.js";

function cannotSign(secret: ObjectRef, { reason, problem }: Unusable): IssuerError {
  return new IssuerError(`Secret ${keyOf(secret)} cannot sign: ${problem}`, { reason });
}

/** The CA's key and lineage. Whatever is wrong with them is the issuer's fault, so requests wait. */
async function loadAuthority(issuer: IssuerObject<IssuerSpec>, context: IssuerContext) {
  const name = issuer.spec.ca?.secretName;
  if (!name) throw new PermanentError("spec.ca.secretName must name the Secret that holds the CA");
  const caSecret = { namespace: context.namespace, name };
  const now = context.clock.now();

  // A staged issuer signs only with the key in its record, whatever its Secret holds by now.
  const recordSecret = isStaged(issuer) ? recordSecretOf(issuer.metadata, caSecret) : undefined;
  const recorded = recordSecret && (await context.secret(recordSecret, readSigning));
  const source = recordSecret && recorded ? recordSecret : caSecret;
  const signing = recorded ?? (await context.secret(caSecret, readSigning));
  if (!signing) {
    const message = `Secret ${keyOf(caSecret)}, named by spec.ca.secretName, does not exist`;
    throw new IssuerError(message, { reason: "ErrGetKeyPair" });
  }

  const found = usable(signing, source, now);
  if (!recordSecret || recorded) return found;
  const adopted = await adopt(context.store, { issuer, caSecret }, found.authority, now);
  return usable(readSigning(adopted), recordSecret, now);
}

/** A Secret's CA and, if the Secret is the record of a rotation, the roots that go with it. */
function readSigning(secret: Secret) {
  const record = readRecord(secret);
  return { authority: readAuthority(secret), roots: record ? changeByRecords([record]).add : [] };
}

function usable({ authority, roots }: ReturnType<typeof readSigning>, source: ObjectRef, now: Date) {
  if ("problem" in authority) throw cannotSign(source, authority);
  const lineage = lineageAt(authority, now);
  for (const certificate of lineage.path) {
    const problem = validityProblem(certificate, now);
    if (problem)
      throw cannotSign(source, { reason: "ErrInvalidKeyPair", problem: `the CA certificate ${problem}` });
  }
  return { authority, key: authority.key, ...lineage, roots: distinct([...roots, lineage.anchor]) };
}

/** `spec.ca`: certificates are signed by a CA whose key is in a Secret. */
export const caSigner: Signer<IssuerObject<IssuerSpec>> = {
  async check(issuer, context) {
    const { path } = await loadAuthority(issuer, context);
    const justExpired = later(earliestExpiry(path), 1);
    return { reason: "KeyPairVerified", message: "Signing CA verified", checkAgainAt: justExpired };
  },

  async sign(request, issuer, context) {
    const { key, path, intermediates, roots } = await loadAuthority(issuer, context);
    const certificate = failingPermanently(() => {
      const template = requestedTemplate(request, context.clock.now());
      const violation = constraintViolation(template.profile, path);
      if (violation) throw new PermanentError(`Cannot sign: ${violation}`);
      return signCertificate({ ...template, urls: issuer.spec.ca }, { key, certificate: path[0] });
    });

    return { chain: encodeCertificates([certificate, ...intermediates]), ca: encodeCertificates(roots) };
  },
};
