import type { IssuerSpec } from "../../api/cert-manager/issuer.js";
import {
  type IssuerContext,
  IssuerError,
  type IssuerObject,
  PermanentError,
  type Signer,
} from "../../issuer-sdk/index.js";
import {
  constraintViolation,
  earliestExpiry,
  encodeCertificates,
  signCertificate,
  validityProblem,
} from "../../pki/index.js";
import { failingPermanently, requestedTemplate } from "../sign-locally.js";
import { lineageAt, readAuthority } from "./authority.js";

/** The CA's key and lineage. Whatever is wrong with them is the issuer's fault, so requests wait. */
async function loadAuthority(issuer: IssuerObject<IssuerSpec>, context: IssuerContext) {
  const name = issuer.spec.ca?.secretName;
  if (!name) throw new PermanentError("spec.ca.secretName must name the Secret that holds the CA");

  const where = `Secret ${context.namespace}/${name}`;
  const unusable = (reason: string, problem: string) =>
    new IssuerError(`${where} cannot sign: ${problem}`, { reason });

  const authority = await context.secret(name, readAuthority);
  if (!authority)
    throw new IssuerError(`${where}, named by spec.ca.secretName, does not exist`, {
      reason: "ErrGetKeyPair",
    });
  if ("problem" in authority) throw unusable(authority.reason, authority.problem);

  const now = context.clock.now();
  const lineage = lineageAt(authority, now);
  for (const certificate of lineage.path) {
    const problem = validityProblem(certificate, now);
    if (problem) throw unusable("ErrInvalidKeyPair", `the CA certificate ${problem}`);
  }
  return { key: authority.key, ...lineage };
}

/** `spec.ca`: certificates are signed by a CA whose key is in a Secret. */
export const caSigner: Signer<IssuerObject<IssuerSpec>> = {
  async check(issuer, context) {
    const { path } = await loadAuthority(issuer, context);
    const justExpired = new Date(earliestExpiry(path).getTime() + 1);
    return { reason: "KeyPairVerified", message: "Signing CA verified", checkAgainAt: justExpired };
  },

  async sign(request, issuer, context) {
    const { key, path, intermediates, anchor } = await loadAuthority(issuer, context);
    const certificate = failingPermanently(() => {
      const template = requestedTemplate(request, context.clock.now());
      const violation = constraintViolation(template.profile, path);
      if (violation) throw new PermanentError(`Cannot sign: ${violation}`);
      return signCertificate({ ...template, urls: issuer.spec.ca }, { key, certificate: path[0] });
    });

    return { chain: encodeCertificates([certificate, ...intermediates]), ca: encodeCertificates([anchor]) };
  },
};
