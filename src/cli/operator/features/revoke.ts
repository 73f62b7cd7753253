import { Certificate } from "../../../api/cert-manager/certificate.js";
import { CertificateRevocation } from "../../../api/certloom/certificate-revocation.js";
import { RevocationRequest } from "../../../api/certloom/revocation-request.js";
import { ConfigMap } from "../../../api/kubernetes/core.js";
import { addRevocationChecks } from "../../../revocation/notice/controller.js";
import { addRevokeControllers } from "../../../revocation/revoke/index.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import { durationFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

interface Flags {
  readonly revocationChecks: boolean;
  readonly revocationCheckInterval: number;
  readonly once?: boolean;
}

/** Revoking certificates, and replacing those that are revoked. */
export const revokeFeature: OperatorFeature<Flags> = {
  kinds: [CertificateRevocation, RevocationRequest, Certificate, ConfigMap],

  flags: () => [
    booleanFlag(
      "revocation-checks",
      "ask the CRL or OCSP address in each certificate whether it is revoked, and replace it if so",
      true,
    ),
    durationFlag("revocation-check-interval", "the time between such checks of one certificate", "1h"),
  ],

  setUp(runtime, flags, { authority, clusterResourceNamespace }) {
    addRevokeControllers(runtime, authority.history, clusterResourceNamespace);
    if (!flags.revocationChecks) return;
    addRevocationChecks(runtime, {
      clusterResourceNamespace,
      interval: flags.revocationCheckInterval,
      spread: !flags.once,
    });
  },
};
