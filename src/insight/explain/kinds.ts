import { Challenge } from "../../api/acme/challenge.js";
import { Order } from "../../api/acme/order.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import type { Kind } from "../../api/kind.js";
import { GRPCRoute, HTTPRoute } from "../../api/kubernetes/gateway-routes.js";
import { judgedKinds } from "../health/overview.js";

/** Every kind that an explanation reads. A state folder that nobody runs serves only those that it is asked for. */
export const explainedKinds: readonly Kind[] = [
  ...judgedKinds,
  CertificateRequest,
  Order,
  Challenge,
  HTTPRoute,
  GRPCRoute,
];
