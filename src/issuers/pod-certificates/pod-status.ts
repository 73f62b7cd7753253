import { createPublicKey } from "node:crypto";
import type { CaIssuerSpec } from "../../api/cert-manager/issuer.js";
import type { Condition } from "../../api/condition.js";
import type { PodCertificateRequest } from "../../api/kubernetes/signing-requests.js";
import {
  buildNames,
  type CertificateProfile,
  constraintViolation,
  earliestExpiry,
  encodeCertificates,
  PkiError,
  parseRequest,
  signCertificate,
  subjectFromFields,
  writePem,
} from "../../pki/index.js";
import { DAY, HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";
import { type Authority, lineageAt } from "../ca/authority.js";

/** The CA behind a signer name. */
export interface PodSigner {
  readonly authority: Authority;
  readonly urls: CaIssuerSpec;
  readonly trustDomain: string;
}

type Status = NonNullable<PodCertificateRequest["status"]>;

/** The API server refuses a shorter life, and a `notBefore` more than five minutes from its own time. */
const SHORTEST_LIFE = HOUR;
const BACKDATING = MINUTE;

/** Whether a CA lasts long enough for the shortest certificate that Kubernetes takes. */
export function outlivesShortest(authority: Authority, now: Date): boolean {
  return earliestExpiry(lineageAt(authority, now).path) >= later(now, SHORTEST_LIFE);
}

/** The API server has checked that the kubelet holds this key. */
function publicKeyOf({ pkixPublicKey = "", stubPKCS10Request }: PodCertificateRequest["spec"]): Buffer {
  if (!stubPKCS10Request) return Buffer.from(pkixPublicKey, "base64");
  return parseRequest(writePem("CERTIFICATE REQUEST", Buffer.from(stubPKCS10Request, "base64"))).spki;
}

/** An X.509 SVID: no subject, one SPIFFE URI, and good for both ends of TLS. */
function profileOf(identity: string, spki: Buffer): CertificateProfile {
  const isRsa = createPublicKey({ key: spki, format: "der", type: "spki" }).asymmetricKeyType === "rsa";
  return {
    subject: subjectFromFields({}),
    names: buildNames({ uris: [identity] }),
    usages: ["digital signature", ...(isRsa ? ["key encipherment"] : []), "server auth", "client auth"],
    isCA: false,
  };
}

/** The final status of a pod's request: a certificate, or why there is none. */
export function podStatus({ metadata, spec }: PodCertificateRequest, signer: PodSigner, now: Date): Status {
  const conditions = (type: string, reason: string, message: string): Condition[] => [
    { type, status: "True", reason, message, lastTransitionTime: timestamp(now) },
  ];

  const [annotation] = Object.keys(spec.unverifiedUserAnnotations ?? {});
  if (annotation !== undefined) {
    const message = `This signer takes no user annotations, but ${annotation} is set`;
    return { conditions: conditions("Denied", "InvalidUnverifiedUserAnnotations", message) };
  }

  const identity = `spiffe://${signer.trustDomain}/ns/${metadata.namespace}/sa/${spec.serviceAccountName}`;
  const { path, intermediates } = lineageAt(signer.authority, now);
  const notBefore = new Date(timestamp(later(now, -BACKDATING)));
  const asked = later(notBefore, spec.maxExpirationSeconds ? spec.maxExpirationSeconds * SECOND : DAY);
  const life = Math.min(asked.getTime(), earliestExpiry(path).getTime()) - notBefore.getTime();
  const notAfter = later(notBefore, life);

  try {
    const spki = publicKeyOf(spec);
    const profile = profileOf(identity, spki);
    const violation = constraintViolation(profile, path);
    if (violation) throw new PkiError(violation);

    const certificate = signCertificate(
      { profile, spki, notBefore, notAfter, urls: signer.urls },
      { key: signer.authority.key, certificate: path[0] },
    );
    return {
      conditions: conditions("Issued", "Issued", `Issued for ${identity}`),
      certificateChain: encodeCertificates([certificate, ...intermediates]),
      notBefore: timestamp(notBefore),
      beginRefreshAt: timestamp(later(notBefore, (life * 2) / 3)),
      notAfter: timestamp(notAfter),
    };
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    return { conditions: conditions("Failed", "SigningFailed", `Cannot sign: ${error.message}`) };
  }
}
