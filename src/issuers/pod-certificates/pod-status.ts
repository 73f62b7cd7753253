import { createPublicKey } from "node:crypto";
import type { CaIssuerSpec } from "../../api/cert-manager/issuer.js";
import type { Condition } from "../../api/condition.js";
import type { PodCertificateRequest } from "../../api/kubernetes/signing-requests.js";
import type { Authority } from "../../authority/authority.js";
import { deniedEntry } from "../../authority/history/entry.js";
import { originOfPod } from "../../authority/history/origin.js";
import { issue } from "../../authority/issue.js";
import type { SigningCa } from "../../authority/keys/signing-ca.js";
import {
  buildNames,
  type CertificateProfile,
  earliestExpiry,
  encodeCertificates,
  PkiError,
  parseRequest,
  subjectFromFields,
  writePem,
} from "../../pki/index.js";
import { DAY, HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";

/** The CA behind a signer name. */
export interface PodSigner {
  readonly issuerName: string;
  readonly ca: SigningCa;
  readonly urls: CaIssuerSpec;
  readonly trustDomain: string;
}

type Status = NonNullable<PodCertificateRequest["status"]>;

/** The API server refuses a shorter life, and a `notBefore` more than five minutes from its own time. */
const SHORTEST_LIFE = HOUR;
const BACKDATING = MINUTE;

/** Whether a CA lasts long enough for the shortest certificate that Kubernetes takes. */
export function outlivesShortest({ path }: SigningCa, now: Date): boolean {
  return earliestExpiry(path) >= later(now, SHORTEST_LIFE);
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
export async function podStatus(
  authority: Authority,
  request: PodCertificateRequest,
  signer: PodSigner,
  now: Date,
): Promise<Status> {
  const { metadata, spec } = request;
  const origin = originOfPod(request, signer.issuerName);
  const conditions = (type: string, reason: string, message: string): Condition[] => [
    { type, status: "True", reason, message, lastTransitionTime: timestamp(now) },
  ];

  const [annotation] = Object.keys(spec.unverifiedUserAnnotations ?? {});
  if (annotation !== undefined) {
    const message = `This signer takes no user annotations, but ${annotation} is set`;
    await authority.history.record(
      deniedEntry({ ...origin, decision: { by: "certloom", message } }, undefined, now),
    );
    return { conditions: conditions("Denied", "InvalidUnverifiedUserAnnotations", message) };
  }

  const identity = `spiffe://${signer.trustDomain}/ns/${metadata.namespace}/sa/${spec.serviceAccountName}`;
  const { path, intermediates } = signer.ca;
  const notBefore = new Date(timestamp(later(now, -BACKDATING)));
  const asked = later(notBefore, spec.maxExpirationSeconds ? spec.maxExpirationSeconds * SECOND : DAY);
  const life = Math.min(asked.getTime(), earliestExpiry(path).getTime()) - notBefore.getTime();
  const notAfter = later(notBefore, life);

  try {
    const spki = publicKeyOf(spec);
    const template = { profile: profileOf(identity, spki), spki, notBefore, notAfter, urls: signer.urls };
    const certificate = await issue(authority, { template, ca: signer.ca, origin, now });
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
