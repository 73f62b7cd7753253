import * as z from "zod";
import { bytes, requiredText, secretKeyRef, text } from "../schema/fields.js";
import { filled, implies, not, present } from "../schema/predicate.js";
import { exactlyOneOf, withRules } from "../schema/rule.js";

const credentialsRef = z
  .object({ name: requiredText("The Secret's name.") })
  .describe("The Secret that holds the credentials.");

const tpp = withRules(
  z.object({
    url: requiredText("The URL of the server's `vedsdk` endpoint."),
    credentialsRef,
    caBundle: bytes.optional().describe("The CAs to trust for the server: PEM, as base64."),
    caBundleSecretRef: secretKeyRef.optional().describe("The Secret entry that holds those CAs."),
  }),
  [
    {
      field: "caBundleSecretRef",
      message: "cannot be set together with caBundle",
      ...implies(present("caBundleSecretRef"), not(filled("caBundle"))),
    },
  ],
);

const cloud = z.object({
  url: text("The URL of the service."),
  apiTokenSecretRef: secretKeyRef.describe("The Secret entry that holds the API token."),
});

const ngts = z.object({
  url: text("The URL of the service."),
  tokenEndpoint: text("The URL at which access tokens are requested."),
  tsgID: requiredText("The ID of the tenant service group."),
  credentialsRef,
});

/** The schema of an issuer's `spec.venafi`. */
export const venafiIssuer = withRules(
  z.object({
    zone: requiredText("The policy zone."),
    tpp: tpp.optional().describe("A self-hosted Trust Protection Platform."),
    cloud: cloud.optional().describe("The hosted service."),
    ngts: ngts.optional().describe("Next-Generation Trust Security."),
  }),
  [exactlyOneOf("tpp", "cloud", "ngts")],
);
