import * as z from "zod";
import { issuerRef, issuerRefSelectors } from "../cert-manager/issuer-ref.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn } from "../schema/crd.js";
import { bytes, duration, flag, text, textList, timeField } from "../schema/fields.js";
import { ACME_GROUP, acmeState } from "./state.js";

const spec = z
  .object({
    issuerRef,
    request: bytes.describe("The PKCS#10 signing request, as base64."),
    commonName: text("The request's common name."),
    dnsNames: textList("The DNS names to order."),
    ipAddresses: textList("The IP addresses to order."),
    duration: duration.optional().describe("The lifetime to ask for."),
    profile: text("The certificate profile to ask for."),
    replaces: text("The identifier (RFC 9773) of the certificate that this one replaces."),
  })
  .describe("What is ordered.");

const offeredChallenge = z.object({
  type: z.string().describe("The type, as the server names it: `http-01`, `dns-01` or another."),
  url: z.string().describe("The challenge's URL."),
  token: z.string().describe("The challenge's token."),
});

const authorization = z.object({
  url: z.string().describe("The authorization's URL."),
  identifier: text("The name or address to prove control of."),
  wildcard: flag("Whether it is for the wildcard below that name."),
  initialState: acmeState
    .optional()
    .describe("Its state when first seen. One that was `valid` needs no Challenge."),
  challenges: z.array(offeredChallenge).optional().describe("The challenges that the server offers."),
});

const status = z
  .object({
    state: acmeState.optional().describe("The order's state."),
    reason: text("Why it is in that state."),
    url: text("The order's URL."),
    finalizeURL: text("Where the signing request is sent."),
    authorizations: z.array(authorization).optional().describe("What must be proved, one entry a name."),
    certificate: bytes.optional().describe("The certificate and its chain in PEM, as base64."),
    failureTime: timeField.optional().describe("When the order failed."),
  })
  .describe("What the ACME server has said.");

export type OrderSpec = z.infer<typeof spec>;
export type OrderStatus = z.infer<typeof status>;
export type OrderAuthorization = z.infer<typeof authorization>;

/** One order at an ACME server. */
export type Order = Resource<OrderSpec, OrderStatus>;
export const Order = defineKind({
  group: ACME_GROUP,
  version: "v1",
  kind: "Order",
  plural: "orders",
  namespaced: true,
  description: "One order at an ACME server. The ACME issuer makes it for a CertificateRequest.",
  categories: ["cert-manager", "cert-manager-acme"],
  columns: [
    { name: "State", type: "string", jsonPath: ".status.state" },
    { name: "Issuer", type: "string", jsonPath: ".spec.issuerRef.name", priority: 1 },
    { name: "Reason", type: "string", jsonPath: ".status.reason", priority: 1 },
    ageColumn,
  ],
  selectableFields: issuerRefSelectors,
  spec,
  status,
});
