import { Option } from "commander";
import { Certificate } from "../../../api/cert-manager/certificate.js";
import { CERT_MANAGER_GROUP } from "../../../api/cert-manager/issuer-ref.js";
import { Gateway, ListenerSet } from "../../../api/kubernetes/gateway.js";
import { Ingress } from "../../../api/kubernetes/networking.js";
import {
  type AnnotationOptions,
  addAnnotationControllers,
} from "../../../certificates/annotated/controllers.js";
import { UsageError } from "../../exit.js";
import { listFlag } from "../../flags/value-flags.js";
import type { OperatorFeature } from "../feature.js";

/** The values of the feature's flags. */
export interface AnnotationFlags {
  readonly defaultIssuerName?: string;
  readonly defaultIssuerKind: string;
  readonly defaultIssuerGroup: string;
  readonly autoCertificateAnnotations: string[];
  readonly extraCertificateAnnotations: string[];
  readonly gatewayApiExtraProtocols: string[];
}

/** Certificates for annotated Ingresses, Gateways and ListenerSets. */
export const annotationsFeature: OperatorFeature<AnnotationFlags> = {
  kinds: [Certificate, Ingress, Gateway, ListenerSet],

  flags: () => [
    new Option(
      "--default-issuer-name <name>",
      "the issuer of Ingresses that ask for a certificate and name none",
    ),
    new Option("--default-issuer-kind <kind>", "the kind of that issuer").default("Issuer"),
    new Option("--default-issuer-group <group>", "the API group of that issuer").default(CERT_MANAGER_GROUP),
    listFlag(
      "auto-certificate-annotations",
      "the annotations by which an Ingress asks for the default issuer",
      "kubernetes.io/tls-acme",
    ),
    listFlag(
      "extra-certificate-annotations",
      "annotations to copy from an Ingress or Gateway to its Certificates",
    ),
    listFlag(
      "gateway-api-extra-protocols",
      "listener protocols that get Certificates, besides HTTPS and TLS",
    ),
  ],

  setUp: (runtime, flags) => addAnnotationControllers(runtime, annotationOptions(flags)),
};

/** What the flags say, checked. */
export function annotationOptions(flags: AnnotationFlags): AnnotationOptions {
  const { defaultIssuerName: name, defaultIssuerKind: kind, defaultIssuerGroup: group } = flags;
  if (group === CERT_MANAGER_GROUP && kind !== "Issuer" && kind !== "ClusterIssuer") {
    throw new UsageError(
      "--default-issuer-kind must be Issuer or ClusterIssuer, unless --default-issuer-group is set",
    );
  }
  return {
    issuer: name ? { name, kind, group } : undefined,
    automaticAnnotations: flags.autoCertificateAnnotations,
    copiedAnnotations: flags.extraCertificateAnnotations,
    protocols: ["HTTPS", "TLS", ...flags.gatewayApiExtraProtocols],
  };
}
