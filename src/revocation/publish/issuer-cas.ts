import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { caSecretOf, isStaged, signingSecretOf } from "../../api/certloom/rotation.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Ca, Unusable } from "../../authority/keys/ca.js";
import type { CaKey } from "../../authority/keys/ca-key.js";
import type { CaLoader } from "../../authority/keys/ca-loader.js";
import { formerCaSecrets } from "../../authority/keys/former-keys.js";
import { type SigningCa, signingCaOf, validAt, withLoginIn } from "../../authority/keys/signing-ca.js";
import { type CaRole, type CrlRecord, caIdOf } from "../../authority/revocation/crl-record.js";
import type { Certificates, SigningKey } from "../../pki/index.js";
import type { Cache } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";

/** A CA whose key an issuer has. */
export interface HeldCa {
  readonly id: string;
  readonly role: Exclude<CaRole, "replaced">;
  readonly path: Certificates;
  readonly key: CaKey;
}

/** The CAs of one issuer. */
export interface HeldCas {
  /** The CA that signs certificates, or why there is none. */
  readonly active: SigningCa | Unusable;
  /** That one, and the CAs before and after it in a staged rotation. Each ID is there once. */
  readonly all: readonly HeldCa[];
}

interface CasInSecret {
  readonly ca: Ca | Unusable;
  readonly former: readonly (Ca | Unusable)[];
}

/** Finds the keys that sign the CRLs and OCSP answers of CA issuers. */
export class RevocationSigners {
  readonly #runtime: Runtime;
  readonly #clusterResourceNamespace: string;
  readonly #issuers: readonly Cache<Issuer>[];
  readonly #secrets: Reader<Secret, CasInSecret>;

  constructor(runtime: Runtime, loader: CaLoader, clusterResourceNamespace: string) {
    this.#runtime = runtime;
    this.#clusterResourceNamespace = clusterResourceNamespace;
    this.#issuers = (runtime.namespace ? [Issuer] : [Issuer, ClusterIssuer]).map((kind) =>
      runtime.cache(kind),
    );
    this.#secrets = runtime.reader(Secret, (secret) => ({
      ca: loader.load(secret),
      former: formerCaSecrets(secret).map(loader.load),
    }));
  }

  /** Wakes an issuer when it or one of its Secrets changes. */
  watches(): Watch[] {
    const readers = this.#issuers.map((cache) => cache.index((issuer) => this.#secretsOf(issuer).map(keyOf)));
    return [
      ...this.#issuers.map((cache) => watch(cache, undefined, { optional: true })),
      watch(this.#secrets.cache, (secret) =>
        readers.flatMap((readersOf) => readersOf(keyOf(secret.metadata)).map(({ metadata }) => metadata)),
      ),
    ];
  }

  /** An Issuer, or without a namespace a ClusterIssuer. */
  issuer(ref: ObjectRef): Issuer | undefined {
    return this.#issuers[ref.namespace ? 0 : 1]?.get(ref);
  }

  /** The CAs of an issuer, or nothing if it is no CA issuer. */
  async of(issuer: Issuer | undefined): Promise<HeldCas | undefined> {
    const [caSecret, signingSecret] = issuer ? this.#secretsOf(issuer) : [];
    if (!issuer || !caSecret) return undefined;
    const now = this.#runtime.clock.now();

    // Each Secret is read once. A key that moves from `tls.key` to the former keys is then never missed.
    const signing = signingSecret && (await this.#secrets.read(signingSecret));
    const own = await this.#secrets.read(caSecret);
    const read = async (ref: ObjectRef) => (keyOf(ref) === keyOf(caSecret) ? own : signing)?.ca;
    const active = await signingCaOf(issuer, caSecret, read, now);

    const all = new Map<string, HeldCa>();
    const add = (role: HeldCa["role"], ca: Ca | Unusable | undefined): void => {
      const valid = ca && !("problem" in ca) ? validAt(ca, now) : undefined;
      if (!valid || "problem" in valid) return;
      const id = caIdOf(valid.path[0]);
      // A CA that was renewed with the same key has one CRL, which goes with its latest certificate.
      all.set(id, {
        id,
        role: all.get(id)?.role === "active" ? "active" : role,
        path: valid.path,
        key: withLoginIn(own?.ca, valid).key,
      });
    };
    for (const ca of signing?.former ?? []) add("former", ca);
    add("active", (signing ?? own)?.ca);
    add("next", own?.ca);
    return { active, all: [...all.values()] };
  }

  /** The key of the CA that signed a CRL, if one of its issuers still has it. */
  async keyFor({ path, issuers }: CrlRecord): Promise<SigningKey | undefined> {
    await Promise.all(this.#issuers.map((cache) => cache.loaded()));
    for (const issuer of Object.keys(issuers)) {
      const held = await this.of(this.issuer(refOf(issuer)));
      const found = held?.all.find(({ id }) => id === caIdOf(path[0]));
      if (found) return found.key;
    }
    return undefined;
  }

  #secretsOf(issuer: Issuer): ObjectRef[] {
    const caSecret = caSecretOf(issuer, this.#clusterResourceNamespace);
    if (!caSecret?.name) return [];
    return isStaged(issuer) ? [caSecret, signingSecretOf(issuer.metadata, caSecret)] : [caSecret];
  }
}
