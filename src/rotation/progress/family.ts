import { annotations } from "../../api/cert-manager/annotations.js";
import { builtInIssuerOf, Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { caSecretOf, isStaged } from "../../api/certloom/rotation.js";
import { sourceOfCopy } from "../../api/certloom/secret-copy.js";
import { Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";

/** A staged issuer, and where its CA's Secret is. */
export interface RotatingIssuer {
  readonly issuer: Issuer;
  readonly caSecret: ObjectRef;
}

/** An issued Certificate under a CA. */
export interface Member {
  readonly certificate: Certificate;
  readonly secret: ObjectRef;
  /** Whether this rotation re-issues it. That is left to any other staged issuer on the way to it. */
  readonly isOurs: boolean;
  /** The intermediate that signs it, if the CA does not. */
  readonly parent?: Member;
}

/** Finds who depends on a CA. All the staged issuers of one CA Secret have one family. */
export class Families {
  /** Issuers, and ClusterIssuers unless we are confined to one namespace. */
  readonly issuers: readonly Cache<Issuer>[];
  readonly certificates: Cache<Certificate>;
  /** Only their metadata. */
  readonly secrets: Cache<KubeObject>;
  readonly clusterResourceNamespace: string;

  readonly #bySecret: readonly Index<Issuer>[];
  readonly #copies: Index<KubeObject>;
  /** Made on first use, so that it costs nothing where no CA rotates. */
  #byIssuer: Index<Certificate> | undefined;

  constructor(runtime: Runtime, clusterResourceNamespace: string) {
    this.issuers = (runtime.namespace ? [Issuer] : [Issuer, ClusterIssuer]).map((kind) =>
      runtime.cache<Issuer>(kind),
    );
    this.certificates = runtime.cache(Certificate);
    this.secrets = runtime.cache<KubeObject>(Secret, { metadataOnly: true });
    this.clusterResourceNamespace = clusterResourceNamespace;
    this.#bySecret = this.issuers.map((cache) => cache.index((issuer) => keysOf(this.caSecretOf(issuer))));
    this.#copies = this.secrets.index((secret) => keysOf(sourceOfCopy(secret)));
  }

  issuer(ref: ObjectRef): Issuer | undefined {
    return this.issuers[ref.namespace ? 0 : 1]?.get(ref);
  }

  caSecretOf(issuer: Issuer): ObjectRef | undefined {
    return caSecretOf(issuer, this.clusterResourceNamespace);
  }

  /** The CA issuers that name a Secret. */
  issuersOf(secret: ObjectRef): Issuer[] {
    return this.#bySecret.flatMap((index) => index(keyOf(secret)));
  }

  copiesOf(secret: ObjectRef): ObjectRef[] {
    return this.#copies(keyOf(secret)).map(({ metadata }) => metadata);
  }

  /** The name of the Certificate that fills a Secret, or the Secret that it is a copy of. */
  fillerOf(secret: KubeObject | undefined): ObjectRef | undefined {
    const source = secret && sourceOfCopy(secret);
    const { metadata } = (source ? this.secrets.get(source) : secret) ?? {};
    const name = metadata?.annotations?.[annotations.certificateName];
    return name ? { namespace: metadata.namespace, name } : undefined;
  }

  /** The Certificates of some issuers, and of every intermediate below them. */
  below(issuers: readonly Issuer[]): Certificate[] {
    if (issuers.length === 0) return [];
    this.#byIssuer ??= this.certificates.index((certificate) => keysOf(builtInIssuerOf(certificate)));
    const found: Certificate[] = [];
    // A set takes no issuer twice, so a circle of issuers ends.
    const branches = new Set(issuers);
    for (const issuer of branches) {
      for (const certificate of this.#byIssuer(keyOf(issuer.metadata))) {
        found.push(certificate);
        for (const each of this.issuersOf(secretOf(certificate))) branches.add(each);
      }
    }
    return found;
  }

  /** The whole family of a staged issuer. */
  membersOf(subject: RotatingIssuer): Member[] {
    const staged = this.issuersOf(subject.caSecret).filter(isStaged);
    return this.below(staged).flatMap(({ metadata }) => this.member(subject, metadata) ?? []);
  }

  /** A Certificate's place in the family of a staged issuer, if it has one. */
  member(
    subject: RotatingIssuer,
    ref: ObjectRef | undefined,
    seen = [keyOf(subject.caSecret)],
  ): Member | undefined {
    const certificate = ref && this.certificates.get(ref);
    if (!certificate?.spec) return undefined;
    const secret = secretOf(certificate);
    const owner = this.secrets.get(secret)?.metadata.annotations?.[annotations.certificateName];
    if (owner !== certificate.metadata.name || seen.includes(keyOf(secret))) return undefined;

    const issuerRef = builtInIssuerOf(certificate);
    const issuer = issuerRef && this.issuer(issuerRef);
    const signedWith = issuer && this.caSecretOf(issuer);
    if (!issuer || !signedWith) return undefined;
    if (keyOf(signedWith) === keyOf(subject.caSecret)) {
      const isOurs = issuer.metadata.uid === subject.issuer.metadata.uid;
      return isStaged(issuer) ? { certificate, secret, isOurs } : undefined;
    }

    const parent = this.member(subject, this.fillerOf(this.secrets.get(signedWith)), [
      ...seen,
      keyOf(secret),
    ]);
    if (!parent || keyOf(parent.secret) !== keyOf(signedWith)) return undefined;
    return { certificate, secret, parent, isOurs: parent.isOurs && !isStaged(issuer) };
  }
}

function keysOf(ref: ObjectRef | undefined): string[] {
  return ref ? [keyOf(ref)] : [];
}
