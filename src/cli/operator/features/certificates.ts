import { Certificate } from "../../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { addCertificateController } from "../../../certificates/controller.js";
import { booleanFlag } from "../../flags/boolean-flag.js";
import { durationFlag, listFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

interface Flags {
  readonly enableCertificateOwnerRef: boolean;
  readonly copiedAnnotationPrefixes: string[];
  readonly certificateRequestMinimumBackoffDuration: number;
  readonly certificateRequestMaximumBackoffDuration: number;
}

/** Issuing and renewing Certificates. */
export const certificatesFeature: OperatorFeature<Flags> = {
  kinds: [Certificate, CertificateRequest, Secret],

  flags: () => [
    booleanFlag("enable-certificate-owner-ref", "delete a Secret when its Certificate is deleted", false),
    listFlag(
      "copied-annotation-prefixes",
      "the annotations of a Certificate that its requests get; a leading - leaves out",
      "*,-kubectl.kubernetes.io/,-fluxcd.io/,-argocd.argoproj.io/",
    ),
    durationFlag(
      "certificate-request-minimum-backoff-duration",
      "the wait after a first failed issuance",
      "5s",
    ),
    durationFlag(
      "certificate-request-maximum-backoff-duration",
      "the longest wait between failed issuances",
      "4h",
    ),
  ],

  setUp(runtime, flags, { authority, clusterResourceNamespace }) {
    const first = flags.certificateRequestMinimumBackoffDuration;
    addCertificateController(runtime, {
      clusterResourceNamespace,
      devices: authority.devices,
      ownSecrets: flags.enableCertificateOwnerRef,
      copiedAnnotationPrefixes: flags.copiedAnnotationPrefixes,
      backoff: { first, longest: Math.max(first, flags.certificateRequestMaximumBackoffDuration), factor: 3 },
    });
  },
};
