import { annotations } from "../api/cert-manager/annotations.js";
import { builtInIssuerOf, Certificate, secretOf } from "../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../api/cert-manager/issuer.js";
import type { IssuerRef } from "../api/cert-manager/issuer-ref.js";
import type { CertificateRevocation } from "../api/certloom/certificate-revocation.js";
import { caSecretOf, rotationAnnotations } from "../api/certloom/rotation.js";
import { generatedName } from "../api/generated-name.js";
import { keyOf } from "../api/object.js";
import type { CaPath } from "../authority/trust/published-trust.js";
import { encodeCertificates, isSelfSigned, keyMatches } from "../pki/index.js";
import type { Draft, Store } from "../store/store.js";
import { listIn } from "./settings.js";
import { type RotationSnapshot, type StagedIssuer, takeSnapshot } from "./state.js";

/** What it takes to start a rotation, or to join the one that is under way. */
export interface RotationPlan {
  /** The Certificate to renew, unless the new CA is there already. */
  readonly renew?: Certificate;
  /** In an emergency: the CAs to distrust. */
  readonly stolen: readonly CaPath[];
  /** Who signed the CA, if a Certificate says so. */
  readonly issuerRef?: IssuerRef;
  /** The fingerprint of the CA that signs now, if it is to stop. */
  readonly outgoing?: string;
}

/** Works out how to rotate an issuer. It writes nothing, and fails if an emergency would leave a stolen key in use. */
export async function planRotation(
  store: Store,
  staged: StagedIssuer,
  {
    isEmergency,
    clusterResourceNamespace,
  }: { readonly isEmergency: boolean; readonly clusterResourceNamespace: string },
): Promise<RotationPlan> {
  const seen = await takeSnapshot(store, staged);
  const { record, inSecret } = seen;
  const signer = record.active[0].fingerprint;
  // A new key pair that the operator has not come to yet is a rotation too.
  const hasIncoming = inSecret !== undefined && inSecret.fingerprint !== signer;
  // An ordinary rotation signs the old key of such a CA under the new one, which is then of no use in an emergency.
  const isSpoilt = async (): Promise<boolean> =>
    isEmergency &&
    record.former.length > 0 &&
    (await hasCaThatKeepsItsKey(store, staged, clusterResourceNamespace));
  const isNew = !hasIncoming && (record.step === "Idle" || (await isSpoilt()));

  const filler = await fillerOf(store, staged, seen);
  const renew = isNew ? filler : undefined;
  // A Secret that a person fills is not ours to overwrite.
  if (isNew && !renew) {
    throw new Error(
      `no Certificate fills Secret ${keyOf(staged.caSecret)}; put a new key pair there, which starts the rotation, and run this again`,
    );
  }
  if (isEmergency && renew?.spec.privateKey?.rotationPolicy === "Never") {
    throw new Error(
      `Certificate ${keyOf(renew.metadata)} would keep the stolen key; set its spec.privateKey.rotationPolicy to Always`,
    );
  }
  return {
    renew,
    issuerRef: filler?.spec.issuerRef,
    stolen: isEmergency ? stolenCas(seen, isNew) : [],
    outgoing: isNew || hasIncoming ? signer : undefined,
  };
}

/** Whether a CA anywhere below an issuer has `rotationPolicy: Never`. */
async function hasCaThatKeepsItsKey(
  store: Store,
  { ref }: StagedIssuer,
  clusterResourceNamespace: string,
): Promise<boolean> {
  // Only an Issuer of the cluster resource namespace can have a ClusterIssuer below it.
  const namespace = ref.namespace === clusterResourceNamespace ? undefined : ref.namespace;
  const cas = (await store.list(Certificate, { namespace })).filter(({ spec }) => spec?.isCA);
  const issuers = [
    ...(await store.list(Issuer, { namespace })),
    ...(namespace ? [] : await store.list(ClusterIssuer)),
  ];

  const reached = new Set([keyOf(ref)]);
  for (const issuer of reached) {
    for (const ca of cas) {
      const signedBy = builtInIssuerOf(ca);
      if (!signedBy || keyOf(signedBy) !== issuer) continue;
      if (ca.spec.privateKey?.rotationPolicy === "Never") return true;
      for (const below of issuers) {
        const secret = caSecretOf(below, clusterResourceNamespace);
        if (secret && keyOf(secret) === keyOf(secretOf(ca))) reached.add(keyOf(below.metadata));
      }
    }
  }
  return false;
}

/** The Certificate that fills the CA's Secret, if one does. */
async function fillerOf(
  store: Store,
  { caSecret }: StagedIssuer,
  { secret }: RotationSnapshot,
): Promise<Certificate | undefined> {
  const name = secret?.metadata.annotations?.[annotations.certificateName];
  const certificate = name
    ? await store.get(Certificate, { namespace: caSecret.namespace, name })
    : undefined;
  return certificate?.spec.secretName === caSecret.name ? certificate : undefined;
}

/** Every CA that has signed, except the one that the rotation leads to. */
function stolenCas({ record, inSecret }: RotationSnapshot, isNew: boolean): CaPath[] {
  const all = [...record.former, record.active];
  if (isNew) return all;
  const stolen = all.filter(([signer]) => signer.fingerprint !== inSecret?.fingerprint);
  if (inSecret && stolen.some(([signer]) => keyMatches(signer, inSecret))) {
    throw new Error(
      "the new CA certificate has the old key; put a new key pair in the Secret, and run this again",
    );
  }
  return stolen;
}

/** The revocations of those stolen CAs that have a parent. To distrust them is not enough: clients trust the root. */
export function revocationsFor(
  { caSecret }: StagedIssuer,
  { stolen, issuerRef }: RotationPlan,
): Draft<CertificateRevocation>[] {
  return stolen
    .filter(([signer]) => !isSelfSigned(signer))
    .map(([signer]) => ({
      metadata: { namespace: caSecret.namespace, name: generatedName(caSecret.name, [signer.fingerprint]) },
      spec: { pem: encodeCertificates([signer]), issuerRef, reason: "cACompromise", immediate: true },
    }));
}

/** Adds to the CAs that an issuer distrusts, or to the holdouts that it passes over. Gives the whole list. */
export async function addToList(
  store: Store,
  { kind, ref }: StagedIssuer,
  list: "distrust" | "passOver",
  entries: readonly string[],
): Promise<string[]> {
  const name = rotationAnnotations[list];
  const earlier = listIn((await store.get(kind, ref))?.metadata.annotations?.[name]);
  const all = [...new Set([...earlier, ...entries])];
  if (entries.length > 0) await store.patch(kind, ref, { metadata: { annotations: { [name]: all.join() } } });
  return all;
}
