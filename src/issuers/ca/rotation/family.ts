import { annotations } from "../../../api/cert-manager/annotations.js";
import { builtInIssuerOf, Certificate } from "../../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import { caSecretOf, isStaged } from "../../../api/certloom/rotation.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Runtime } from "../../../runtime/runtime.js";

/** A Certificate under a CA. */
export interface Member {
  readonly certificate: Certificate;
  readonly secret: ObjectRef;
  /** Whether this rotation re-issues it. That is left to any other staged issuer on the way to it. */
  readonly isOurs: boolean;
  /** The Secret of the intermediate that signs it, if the CA does not. */
  readonly signedWith?: ObjectRef;
}

/** Finds who depends on a CA. */
export class Families {
  /** Issuers, and ClusterIssuers unless we are confined to one namespace. */
  readonly issuers: readonly Cache<Issuer>[];
  readonly certificates: Cache<Certificate>;

  readonly #secrets: Cache<KubeObject>;
  readonly #bySecret: readonly Index<Issuer>[];
  #byIssuer: Index<Certificate> | undefined;

  constructor(runtime: Runtime, clusterResourceNamespace: string) {
    this.issuers = (runtime.namespace ? [Issuer] : [Issuer, ClusterIssuer]).map((kind) =>
      runtime.cache<Issuer>(kind),
    );
    this.certificates = runtime.cache(Certificate);
    this.#secrets = runtime.cache<KubeObject>(Secret, { metadataOnly: true });
    this.#bySecret = this.issuers.map((cache) =>
      cache.index((issuer) => keysOf(caSecretOf(issuer, clusterResourceNamespace))),
    );
  }

  issuer(ref: ObjectRef): Issuer | undefined {
    return this.issuers[ref.namespace ? 0 : 1]?.get(ref);
  }

  /** The CA issuers that name a Secret. */
  issuersOf(secret: ObjectRef): Issuer[] {
    return this.#bySecret.flatMap((index) => index(keyOf(secret)));
  }

  /** The issued Certificates of the staged issuers of one CA Secret, and of every intermediate below them. */
  membersOf(issuer: Issuer, caSecret: ObjectRef): Member[] {
    this.#byIssuer ??= this.certificates.index((certificate) => keysOf(builtInIssuerOf(certificate)));
    const branches: { issuer: Issuer; isOurs: boolean; signedWith?: ObjectRef }[] = this.issuersOf(caSecret)
      .filter(isStaged)
      .map((each) => ({ issuer: each, isOurs: each.metadata.uid === issuer.metadata.uid }));
    const visited = new Set([keyOf(caSecret)]);
    const members: Member[] = [];

    for (const { issuer: signer, isOurs, signedWith } of branches) {
      for (const certificate of this.#byIssuer(keyOf(signer.metadata))) {
        const secret = { namespace: certificate.metadata.namespace, name: certificate.spec.secretName };
        const owner = this.#secrets.get(secret)?.metadata.annotations?.[annotations.certificateName];
        if (owner !== certificate.metadata.name || visited.has(keyOf(secret))) continue;
        visited.add(keyOf(secret));
        members.push({ certificate, secret, isOurs, signedWith });
        for (const below of this.issuersOf(secret)) {
          branches.push({ issuer: below, isOurs: isOurs && !isStaged(below), signedWith: secret });
        }
      }
    }
    return members;
  }
}

function keysOf(ref: ObjectRef | undefined): string[] {
  return ref ? [keyOf(ref)] : [];
}
