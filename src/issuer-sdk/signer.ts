import type { Condition } from "../api/condition.js";
import type { Kind } from "../api/kind.js";
import type { Secret } from "../api/kubernetes/core.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { RevocationReason } from "../pki/revocation.js";
import type { Store } from "../store/store.js";
import type { Clock } from "../time/clock.js";

/** An object of any issuer kind. It is cluster-scoped when it has no namespace. */
export interface IssuerObject<Spec = unknown> extends KubeObject {
  spec: Spec;
  status?: { conditions?: Condition[] };
}

/** What is to be signed, whether it came as a CertificateRequest or a CertificateSigningRequest. */
export interface SigningRequest {
  /** The PKCS#10 request, as PEM. */
  readonly csr: string;
  /** The lifetime asked for, in milliseconds; 90 days if none was. */
  readonly duration: number;
  readonly isCA: boolean;
  /** Key usages under Kubernetes' names, such as `server auth`. Empty if none were asked for. */
  readonly usages: readonly string[];
  readonly annotations: Readonly<Record<string, string>>;
  /** The resource itself, for its kind, name, namespace and uid. */
  readonly object: KubeObject;
}

/** What a CA gave, as PEM. */
export interface Signed {
  /** The certificate, then its intermediates. */
  readonly chain: string;
  /** The root or roots to trust, if known. */
  readonly ca?: string;
}

/** A certificate that is to be revoked. */
export interface Revocation {
  /**
   * As PEM. It may come from a tenant's Secret, so make sure that your CA signed it: a forgery can carry
   * the serial number of somebody else's certificate.
   */
  readonly certificate: string;
  /** In lower-case hexadecimal, without a leading zero byte. */
  readonly serial: string;
  /** Under its name in RFC 5280, such as `keyCompromise`. */
  readonly reason: RevocationReason;
  /** The number of that reason. */
  readonly reasonCode: number;
}

/** What `check` may say of an issuer that works. */
export interface Checked {
  /** The reason of the Ready condition. `Checked` unless given. */
  readonly reason?: string;
  readonly message?: string;
  /** More fields for the issuer's status, beside `conditions`. They stay while later checks fail. */
  readonly status?: Readonly<Record<string, unknown>>;
  /** When to check again even if nothing changes, such as when the CA expires. */
  readonly checkAgainAt?: Date;
}

/** What `check` and `sign` work with. */
export interface IssuerContext {
  /** Aborts when the call has taken too long, or the process stops. */
  readonly signal: AbortSignal;
  /** Where the issuer's Secrets are: its own namespace, or the cluster resource namespace. */
  readonly namespace: string;
  readonly clock: Clock;
  readonly store: Store;

  /**
   * Reads a Secret; a bare name is looked for in `namespace`. When the Secret appears, changes or
   * goes, the issuer that read it is checked again, and a waiting request that read it is tried again.
   */
  secret(ref: string | ObjectRef): Promise<Secret | undefined>;

  /**
   * The same, but kept in memory as what `digest` makes of it, until the Secret changes.
   * `digest` must be the same function on every call.
   */
  secret<Digest>(ref: string | ObjectRef, digest: (secret: Secret) => Digest): Promise<Digest | undefined>;
}

/** One of the SDK's controllers, about to be set up. */
export interface ControllerSetup {
  /** What it reconciles: an issuer kind, CertificateRequest or CertificateSigningRequest. */
  readonly kind: Kind;

  /**
   * Reconciles the objects that `affected` names whenever an object of another kind changes or goes.
   * Gives the cache of that kind.
   */
  watch<T extends KubeObject>(
    kind: Kind<T>,
    affected: (object: T) => readonly ObjectRef[],
  ): { get(ref: ObjectRef): T | undefined };
}

/** One of the SDK's controllers, once set up. */
export interface ControllerHandle {
  readonly kind: Kind;
  /** Reconciles one object, for news from outside the store such as a CA's callback. */
  wake(ref: ObjectRef): void;
}

/** What an issuer's author writes. */
export interface Signer<Issuer extends IssuerObject = IssuerObject> {
  /** Returns if the issuer can sign, and throws if not. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a check that has nothing to say needs no return statement
  check(issuer: Issuer, context: IssuerContext): Promise<Checked | void>;

  /** Signs an approved request for a Ready issuer. After a crash it may see the same request again. */
  sign(request: SigningRequest, issuer: Issuer, context: IssuerContext): Promise<Signed>;

  /** Returns once a certificate is revoked, also if it was before. Any error but a `PermanentError` is retried. */
  revoke?(revocation: Revocation, issuer: Issuer, context: IssuerContext): Promise<void>;

  /** Called before each controller is set up. */
  beforeSetup?(controller: ControllerSetup): void;

  /** Called after each controller is set up. */
  afterSetup?(controller: ControllerHandle): void;
}
