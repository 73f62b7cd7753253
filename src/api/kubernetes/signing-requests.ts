import type { Condition } from "../condition.js";
import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** Kubernetes' own request for a certificate. `request` and `certificate` are base64 of PEM. */
export interface CertificateSigningRequest extends KubeObject {
  spec: {
    request: string;
    signerName: string;
    expirationSeconds?: number;
    usages?: string[];
    username?: string;
    uid?: string;
    groups?: string[];
    extra?: Record<string, string[]>;
  };
  status?: { conditions?: (Condition & { lastUpdateTime?: string })[]; certificate?: string };
}
export const CertificateSigningRequest: Kind<CertificateSigningRequest> = {
  group: "certificates.k8s.io",
  versions: ["v1"],
  kind: "CertificateSigningRequest",
  plural: "certificatesigningrequests",
  namespaced: false,
};

/** A kubelet's request on behalf of a pod. It has one of the two keys, as base64 of DER. */
export interface PodCertificateRequest extends KubeObject {
  spec: {
    signerName: string;
    podName: string;
    serviceAccountName: string;
    maxExpirationSeconds?: number;
    pkixPublicKey?: string;
    stubPKCS10Request?: string;
    unverifiedUserAnnotations?: Record<string, string>;
  };
  status?: {
    conditions?: Condition[];
    certificateChain?: string;
    notBefore?: string;
    beginRefreshAt?: string;
    notAfter?: string;
  };
}
export const PodCertificateRequest: Kind<PodCertificateRequest> = {
  group: "certificates.k8s.io",
  versions: ["v1", "v1beta1", "v1alpha1"],
  kind: "PodCertificateRequest",
  plural: "podcertificaterequests",
  namespaced: true,
};
