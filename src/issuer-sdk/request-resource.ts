import type { Condition, WithConditions } from "../api/condition.js";
import type { Kind } from "../api/kind.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { Fields } from "../store/store.js";
import type { Signed, SigningRequest } from "./signer.js";

/** A resource that asks for a certificate. */
export type RequestObject = KubeObject & WithConditions;

/** Where a request stands. `condition` is the author's own. */
export type RequestOutcome =
  | { readonly state: "Issued"; readonly signed: Signed }
  | {
      readonly state: "Pending" | "Failed" | "Denied";
      readonly message: string;
      readonly condition?: Condition;
    };

/** The issuer that a request names. */
export interface IssuerAddress {
  readonly kind: Kind;
  readonly ref: ObjectRef;
}

/** All that differs between a CertificateRequest and a CertificateSigningRequest. */
export interface RequestResource<T extends RequestObject> {
  readonly kind: Kind<T>;
  /** How many milliseconds a new request may wait for approval before that is reported. */
  readonly approvalGrace: number;
  /** The issuer that it names, if that is of one of `kinds`. */
  issuerOf(request: T, kinds: readonly Kind[]): IssuerAddress | undefined;
  /** Whether nothing more is ever to be written to it. */
  isFinished(request: T): boolean;
  /** What `sign` is given. It throws a `PermanentError` if the request must not be signed. */
  admit(request: T, issuer: IssuerAddress, signal: AbortSignal): Promise<SigningRequest>;
  /** The fields that record a verdict, or nothing if the request needs no write. */
  record(request: T, verdict: RequestOutcome, now: Date): Fields<T> | undefined;
}
