import { Challenge } from "../../api/acme/challenge.js";
import { Order } from "../../api/acme/order.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { SecretSync } from "../../api/certloom/secret-sync.js";
import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import { Gateway, ListenerSet } from "../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute } from "../../api/kubernetes/gateway-routes.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../api/kubernetes/reference-grant.js";
import { Bundle } from "../../api/trust/bundle.js";

/** Every kind that an explanation reads. A state folder that nobody runs serves only those that it is asked for. */
export const explainedKinds: readonly Kind[] = [
  Certificate,
  Issuer,
  ClusterIssuer,
  CertificateRequest,
  Order,
  Challenge,
  Secret,
  SecretSync,
  Bundle,
  Ingress,
  Gateway,
  ListenerSet,
  HTTPRoute,
  GRPCRoute,
  ReferenceGrant,
];
