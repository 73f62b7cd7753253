import type { Certificate } from "../../api/cert-manager/certificate.js";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { Bundle } from "../../api/trust/bundle.js";
import type { Front } from "../fronts.js";
import type { CertificateDetails } from "../objects/certificate-details.js";
import type { Reason } from "./reasons.js";

/**
 * Whether anything renews certificates. `idle` is a state folder without `certloom local`, as between
 * two runs of `--once`. `down` is a cluster whose Lease nobody holds.
 */
export type OperatorState = "running" | "idle" | "down" | "unknown";

/** The CA that a CA issuer signs with. */
export interface SigningCaFacts {
  readonly secret: ObjectRef;
  /** The first to expire on the way from the CA to its root. */
  readonly firstToExpire: CertificateDetails;
  /** `automatic`: a Certificate keeps the Secret. `failing`: that Certificate has a problem. */
  readonly renewal: "automatic" | "failing" | "manual";
  /** The Certificate that keeps the Secret, or one above it, is revoked and not replaced yet. */
  readonly isRevoked: boolean;
  /** That Certificate, or one above it, was signed by a CA that its issuer no longer has. */
  readonly hasFormerParent: boolean;
}

/** All that a verdict on a Certificate rests on. What is `unseen` may not be read, and counts as no fault. */
export interface Facts {
  readonly certificate: Certificate;
  readonly operator: OperatorState;
  /** An external issuer is unseen too. */
  readonly issuer: Issuer | "missing" | "unseen";
  readonly ca?: SigningCaFacts;
  /** The metadata of its Secret. */
  readonly secret: KubeObject | "missing" | "unseen";
  /** The Ingresses and listeners that present its Secret. */
  readonly fronts: readonly (Front & { readonly isPermitted: boolean })[];
  /** The Bundles that read its Secret. */
  readonly bundles: readonly Bundle[];
  /** Why copies of its Secret could not be made. */
  readonly failedCopies: readonly string[];
}

/** What one check found. */
export interface HealthCause {
  readonly reason: Reason;
  /** For people. It names the object at fault. */
  readonly message: string;
}

/** A rule that gives a cause when it applies. */
export type HealthRule = (facts: Facts, now: Date) => HealthCause | undefined;
