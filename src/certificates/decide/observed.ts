import type { Certificate } from "../../api/cert-manager/certificate.js";
import type { IssuerTraits } from "../../api/cert-manager/issuer-traits.js";
import type { ObjectRef } from "../../api/object.js";
import type { TrustChange } from "../../authority/trust/trust-change.js";
import type { ParsedCertificate } from "../../pki/index.js";
import type { CertificateKey, DeviceState } from "../keys/key-device.js";
import type { ReadRequest } from "../request.js";
import type { StoredSecret } from "../secret/stored-secret.js";
import type { Cause } from "./cause.js";
import type { Wanted } from "./wanted.js";

/** What is known of a Certificate's issuer. Of an external one, nothing is. */
export interface IssuerState extends IssuerTraits {
  /** Why it cannot sign now. */
  readonly obstacle?: Cause;
  readonly readySince?: Date;
  /** For a CA issuer: when the chain that it signs with now expires. */
  readonly caExpiry?: Date;
  /** For a CA issuer that is not in a rotation: the certificate that it signs with. */
  readonly signer?: ParsedCertificate;
  /** What a staged rotation of its CA, or of one above it, asks of `ca.crt`. */
  readonly trust?: TrustChange;
  /** A staged issuer has not published that yet, so `ca.crt` must stay as it is. */
  readonly isTrustUnknown?: boolean;
  /** For a CA issuer: the Secret that it signs with. */
  readonly caSecret?: ObjectRef;
}

/** All that a decision on one valid Certificate rests on. */
export interface Observed {
  readonly certificate: Certificate;
  readonly wanted: Wanted;
  readonly secret?: StoredSecret;
  readonly issuer: IssuerState;
  /** Set if its keys are to be made in a device. */
  readonly device?: DeviceState;
  /** The request of the present revision, if it is still there. */
  readonly current?: ReadRequest;
  /** The request for the next revision. */
  readonly next?: ReadRequest;
  /** The key of `next`, unless it is lost. */
  readonly nextKey?: CertificateKey;
  /** Whether a key was revoked as compromised. */
  readonly isCompromised?: (key: CertificateKey) => boolean;
  /** How far ahead earlier re-issues have used up the allowance; see `reissue-limit.ts`. */
  readonly allowanceUsedUntil?: Date;
}
