import { isDeepStrictEqual } from "node:util";
import type { Kind } from "../api/kind.js";
import type { KubeObject } from "../api/object.js";
import type { EventRecorder } from "../runtime/events.js";
import type { IssuerObject, Signer, SigningRequest } from "./signer.js";

/** An issuer's kinds and functions, and how its controllers behave. */
export interface IssuerOptions<Issuer extends IssuerObject = IssuerObject> extends Signer<Issuer> {
  /** The kinds of issuer that `check` and `sign` serve: namespaced, cluster-scoped or both. */
  readonly kinds: readonly Kind<Issuer>[];
  /** The name under which status is applied. The first kind's group unless given. */
  readonly fieldOwner?: string;
  /** Where cluster-scoped issuers keep their Secrets. `cert-manager` unless given. */
  readonly clusterResourceNamespace?: string;
  /** For `revoke`: Certloom's own cluster resource namespace, where it asks. `cert-manager` unless given. */
  readonly revocationNamespace?: string;
  /** For how many milliseconds plain errors from `sign` are retried. Five minutes unless given. */
  readonly maxRetryDuration?: number;
  /** After how many milliseconds a call to `check` or `sign` is aborted. One minute unless given. */
  readonly timeout?: number;
  /** Whether a CertificateRequest gets `status.ca`. It does unless this is false. */
  readonly setCA?: boolean;
  /** Whether CertificateRequests are signed. They are unless this is false. */
  readonly certificateRequests?: boolean;
  /** Whether CertificateSigningRequests are signed. They are unless this is false. */
  readonly certificateSigningRequests?: boolean;
  /** Takes the Events in place of the store. */
  readonly events?: EventRecorder;
  /** Whether to leave an issuer, and the requests for it, to somebody else. */
  ignoreIssuer?(issuer: Issuer): boolean | Promise<boolean>;
  /** Whether to leave a CertificateRequest or CertificateSigningRequest to somebody else. */
  ignoreRequest?(request: SigningRequest["object"]): boolean | Promise<boolean>;
}

/** Whether an update could change what the `ignore` predicates, `check` or `sign` say. */
export function inputsChanged({ metadata: before }: KubeObject, { metadata: after }: KubeObject): boolean {
  return (
    before.uid !== after.uid ||
    before.generation !== after.generation ||
    !isDeepStrictEqual(before.annotations, after.annotations) ||
    !isDeepStrictEqual(before.labels, after.labels)
  );
}
