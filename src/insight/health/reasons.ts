/** `waiting` may pass by itself. A `problem` needs a person. */
export type Health = "healthy" | "waiting" | "problem";

/** What a reason means. */
export interface Meaning {
  readonly health: Exclude<Health, "healthy">;
  /** What to do about it. */
  readonly next: string;
}

const problem = (next: string): Meaning => ({ health: "problem", next });
const waiting = (next: string): Meaning => ({ health: "waiting", next });

/** The reasons that the operator gives in a Certificate's conditions, and that the judge passes on. */
const operatorReasons = {
  InvalidSpec: problem("Correct that field. `certloom check` finds such mistakes in a file."),
  ClusterIssuerRefused: problem("Use an Issuer, or run Certloom without --namespace."),
  DuplicateSecretName: problem("Give each Certificate a spec.secretName of its own, or delete one of them."),
  IssuerNotFound: problem("Create the issuer, or correct spec.issuerRef."),
  IssuerNotReady: problem("Mend the issuer. Its Certificates follow by themselves."),
  CannotRegenerateKey: problem("Set spec.privateKey.rotationPolicy to Always, or delete the Secret."),
  KeyUnavailable: problem("Bring the device of the key back, or mend key.uri and the login in its Secret."),
  SecretImmutable: problem("Delete the Secret, or choose another spec.secretName."),
  SecretHoldsCA: problem("Choose another spec.secretName, or another issuer."),
  SecretRefused: problem(
    "Lift what makes the API server refuse the Secret: a quota, a policy or a missing right.",
  ),
  RequestRefused: problem(
    "Lift what makes the API server refuse the request: a quota, a policy or a missing right.",
  ),
  KeystoreFailed: problem("Create the Secret and the entry that the keystore's passwordSecretRef names."),
  RateLimited: problem("Find what keeps changing the Secret or the spec, such as a sync tool, and stop it."),
  NotYetValid: problem("Set the issuer's clock right, then delete the CertificateRequest to ask again."),
  CAExpiring: problem("Renew the issuer's CA. This certificate follows by itself."),
  Expired: problem(
    "Check that Certloom is running, that the CA is valid, and that spec.renewal.policy is not Disabled.",
  ),
  Revoked: problem(
    "It is replaced by itself, with a new key. If this lasts, look at the request and its issuer.",
  ),
  KeyCompromised: problem(
    "It is replaced by itself, with a new key. If this lasts, look at the request and its issuer.",
  ),
  AwaitingPolicy: problem(
    "Ask an administrator to correct the policies. The request then goes on by itself.",
  ),
  Denied: problem("Change the Certificate so that it is allowed, or have the policy changed."),
  Failed: problem("Remove the cause. It is tried again by itself, or at once with `certloom renew`."),
} as const;

/** Every reason for a certificate not to be healthy. The names are part of `-o json` and of the metrics. */
export const reasons = {
  ...operatorReasons,
  NotReady: problem("Remove the cause, then run `certloom renew`."),
  SecretMissing: problem("Check that Certloom is running. It writes the Secret anew."),
  OperatorNotRunning: problem(
    "Start Certloom, or look at its Pods and their logs. If it runs with --leader-elect=false, delete the old Lease.",
  ),
  RenewalOverdue: problem("Check that Certloom is running and watches this namespace."),
  RenewalDisabled: problem(
    "Run `certloom renew`, or take spec.renewal.policy: Disabled out of the Certificate.",
  ),
  RenewalDenied: problem(
    "Change the Certificate so that it is allowed, or have the policy changed, before its renewal is due.",
  ),
  IssuanceStuck: problem("Look at the request and at its issuer."),
  CARevoked: problem(
    "Replace the revoked CA and each CA below it, from the top down, then run `certloom renew`. In a staged rotation, run `certloom rotate --now`.",
  ),
  CAChanged: problem(
    "Once its clients trust the new CA, run `certloom renew`. An issuer that has certloom.dev/rotation: staged before its CA changes does this by itself.",
  ),
  ParentCAChanged: problem(
    "Renew the Certificates of the CAs above it, from the top down, then run `certloom renew`.",
  ),
  RotationBlocked: problem(
    "Mend the annotation or Secret that is named. The rotation then goes on by itself.",
  ),
  CRLNotPublished: problem(
    "Mend what the issuer's condition CRLPublished names. `certloom crl` shows what clients get.",
  ),
  BundleNotSynced: problem(
    "Mend the source or target that is named. The targets keep their last good content meanwhile.",
  ),
  CopyFailed: problem("Remove what is in the way, or leave that namespace out of the SecretSync."),
  WrongName: problem("Add the host to the Certificate's spec.dnsNames, or name another Secret."),
  ReferenceNotGranted: problem("Create a ReferenceGrant in the Secret's namespace."),
  ListenerNotAccepted: problem("Correct the listener. Its controller serves it once it accepts it."),
  Stale: problem("Have the server load the certificate again."),
  ServedByMisconfigured: problem("Correct the annotation certloom.dev/served-by, or create the Service."),

  Pending: waiting("If this lasts, check that Certloom is running and watches this namespace."),
  IssuerNotChecked: waiting("If this lasts, check that the operator can reach the issuer's server."),
  Issuing: waiting("Wait a little, and ask again."),
  ServersUnchecked: waiting(
    "Check that the server is up, speaks TLS on that port, and lets the operator connect.",
  ),
} as const;

export type Reason = keyof typeof reasons;

/** A condition's reason as one of ours, if it is one. Another controller may have written it. */
export function operatorReason(reason: string | undefined): Reason | undefined {
  return reason !== undefined && Object.hasOwn(operatorReasons, reason) ? (reason as Reason) : undefined;
}
