import { isDeepStrictEqual } from "node:util";
import { annotations } from "../api/cert-manager/annotations.js";
import {
  builtInIssuerOf,
  byOwningCertificate,
  bySecret,
  Certificate,
  owningCertificate,
  secretOf,
} from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { keyDeviceOf } from "../api/certloom/key-device.js";
import { signingAnnotations, signingSecretUser } from "../api/certloom/signing-secret.js";
import { conditionOf, isTrue } from "../api/condition.js";
import { Secret } from "../api/kubernetes/core.js";
import { controllerOf, type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import { DECIDED_BY } from "../api/policy/approval.js";
import { type FollowedRevocations, followRevocations } from "../authority/revocation/index.js";
import type { Cache, Index } from "../runtime/cache.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import { Identity } from "../store/access.js";
import type { RefusalFacts } from "./decide/refusals.js";
import { type BuiltInIssuer, Issuers } from "./issuers.js";
import { type DeviceState, readDeviceSecret } from "./keys/key-device.js";
import { nextRevision, revisionOf } from "./request.js";
import { passwordSecretNames } from "./secret/keystores.js";
import { readStoredSecret, type StoredSecret } from "./secret/stored-secret.js";

/** The objects around Certificates: how to find them, and which Certificates a change of one concerns. */
export class RelatedObjects {
  readonly certificates: Cache<Certificate>;
  readonly requests: Cache<CertificateRequest>;
  readonly secrets: Reader<Secret, StoredSecret>;
  readonly devices: Reader<Secret, DeviceState>;
  readonly issuers: Issuers;
  readonly revoked: FollowedRevocations;
  /** The user that our requests name as their requester. */
  readonly identity: Identity;

  readonly #onlyNamespace: string | undefined;
  readonly #bySecret: Index<Certificate>;
  readonly #byPassword: Index<Certificate>;
  readonly #byDevice: Index<Certificate>;
  readonly #byIssuer: Index<Certificate>;
  readonly #requestsByOwner: Index<CertificateRequest>;

  constructor(runtime: Runtime, clusterResourceNamespace: string) {
    this.certificates = runtime.cache(Certificate);
    this.requests = runtime.cache(CertificateRequest);
    this.secrets = runtime.reader(Secret, (secret) => readStoredSecret(secret, runtime.clock.now()));
    this.devices = runtime.reader(Secret, readDeviceSecret);
    this.issuers = new Issuers(runtime, clusterResourceNamespace);
    this.revoked = followRevocations(runtime, clusterResourceNamespace);
    this.identity = new Identity(runtime.store);
    this.#onlyNamespace = runtime.namespace;

    this.#bySecret = this.certificates.index(bySecret);
    this.#byPassword = this.certificates.index(({ metadata: { namespace }, spec }) =>
      passwordSecretNames(spec?.keystores).map((name) => keyOf({ namespace, name })),
    );
    this.#byDevice = this.certificates.index((certificate) =>
      [keyDeviceOf(certificate) ?? []].flat().map(keyOf),
    );
    this.#byIssuer = this.certificates.index((certificate) => {
      const issuer = builtInIssuerOf(certificate);
      return issuer ? [keyOf(issuer)] : [];
    });
    this.#requestsByOwner = this.requests.index(byOwningCertificate);
  }

  refusalFactsOf(certificate: Certificate): RefusalFacts {
    const secret = secretOf(certificate);
    return {
      certificate,
      claimants: this.#bySecret(keyOf(secret)),
      notedOwner: this.secrets.cache.get(secret)?.metadata.annotations?.[annotations.certificateName],
      onlyNamespace: this.#onlyNamespace,
    };
  }

  /** The Certificates that name a Secret as theirs. */
  claimantsOf(secret: ObjectRef): ObjectRef[] {
    return refsOf(this.#bySecret(keyOf(secret)));
  }

  /** The requests that this very Certificate made, and not an earlier one of its name. */
  requestsOf({ metadata }: Certificate): CertificateRequest[] {
    return this.#requestsByOwner(keyOf(metadata)).filter(
      (request) => controllerOf(request)?.uid === metadata.uid,
    );
  }

  /** Whether a request of this name exists that is not the one for the Certificate's next revision. */
  isRequestNameTaken(certificate: Certificate, name: string): boolean {
    const request = this.requests.get({ namespace: certificate.metadata.namespace, name });
    if (!request) return false;
    return (
      controllerOf(request)?.uid !== certificate.metadata.uid ||
      revisionOf(request) !== nextRevision(certificate)
    );
  }

  watches(): Watch[] {
    const claimants = (certificate: Certificate): ObjectRef[] => this.claimantsOf(secretOf(certificate));
    const readiness = (issuer: BuiltInIssuer): unknown => [
      issuer.metadata.generation,
      conditionOf(issuer, "Ready"),
    ];

    const publishedIn = ({ metadata }: KubeObject): unknown =>
      metadata.annotations?.[signingAnnotations.trust];

    return [
      // Whoever revokes a key wakes the Certificates that use it.
      watch(this.revoked.cache, () => [], { optional: true }),
      watch(this.certificates),
      watch(this.certificates, claimants, {
        when: (before, after) => before.spec?.secretName !== after.spec?.secretName,
      }),
      watch(this.requests, owningCertificate, {
        urgent: true,
        when: (before, after) => !this.#isQuietApproval(before, after),
      }),
      watch(this.secrets.cache, (secret) => this.#othersUsing(secret)),
      watch(this.secrets.cache, (secret) => this.#toldBy(secret), {
        when: (before, after) => publishedIn(before) !== publishedIn(after),
      }),
      // The reconcile after an issuance frees the Secret's data. Without priority, a long queue would keep all of it
      // in memory.
      watch(this.secrets.cache, (secret) => this.claimantsOf(secret.metadata), { urgent: true }),
      ...this.issuers.caches.map((cache) =>
        watch(cache, (issuer) => this.#waitingFor(issuer), {
          when: (before, after) => !isDeepStrictEqual(readiness(before), readiness(after)),
        }),
      ),
      ...this.issuers.caches.map((cache) =>
        watch(cache, (issuer) => (issuer.spec?.ca ? this.#issuedBy(issuer.metadata) : []), {
          when: (before, after) => before.spec?.ca?.secretName !== after.spec?.ca?.secretName,
        }),
      ),
    ];
  }

  /** An approval needs a reconcile only if the Certificate's status says that it waits for one. */
  #isQuietApproval(before: CertificateRequest, after: CertificateRequest): boolean {
    const [owner] = owningCertificate(after);
    const isAnnounced = owner && conditionOf(this.certificates.get(owner), "Issuing");
    const added = after.status?.conditions?.filter(({ type }) => type !== DECIDED_BY);
    const isApproval = !before.status && added?.length === 1 && isTrue(after, "Approved");
    return isApproval && !isAnnounced;
  }

  #issuedBy(issuer: ObjectRef): ObjectRef[] {
    return refsOf(this.#byIssuer(keyOf(issuer)));
  }

  /** The Certificates that learn from a Secret's annotation which CAs to trust. */
  #toldBy(secret: KubeObject): ObjectRef[] {
    const issuer = signingSecretUser(secret)?.issuer;
    return issuer ? this.#issuedBy(issuer) : [];
  }

  /** The Certificates that need a Secret for something other than to be stored in it. */
  #othersUsing(secret: KubeObject): ObjectRef[] {
    const key = keyOf(secret.metadata);
    return [
      ...refsOf(this.#byPassword(key)),
      ...refsOf(this.#byDevice(key)),
      ...owningCertificate(secret),
      ...this.issuers.signingWith(secret.metadata).flatMap(({ metadata }) => this.#issuedBy(metadata)),
    ];
  }

  /**
   * A Certificate that is Ready and not being issued does not need its issuer. If that changes, its own status wakes
   * it.
   */
  #waitingFor(issuer: BuiltInIssuer): ObjectRef[] {
    const isWaiting = (certificate: Certificate): boolean =>
      !isTrue(certificate, "Ready") || conditionOf(certificate, "Issuing") !== undefined;
    return refsOf(this.#byIssuer(keyOf(issuer.metadata)).filter(isWaiting));
  }
}

function refsOf(certificates: readonly Certificate[]): ObjectRef[] {
  return certificates.map(({ metadata }) => metadata);
}
