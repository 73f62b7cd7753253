import * as z from "zod";
import {
  blankableSecretKeyRef,
  requiredText,
  secretEntry,
  serviceAccountRef,
  text,
} from "../schema/fields.js";
import { allOf, anyOf, atMostOne, filled, implies, not, present } from "../schema/predicate.js";
import { exactlyOneOf, withRules } from "../schema/rule.js";

/** Amazon Route 53. */
export const route53 = withRules(
  z.object({
    region: text("The AWS region to get credentials in."),
    hostedZoneID: text("The hosted zone. Without it the zone is looked up by name."),
    role: text("The ARN of a role to assume."),
    accessKeyID: text("The ID of an access key."),
    accessKeyIDSecretRef: secretEntry
      .optional()
      .describe("The Secret entry that holds the ID of an access key."),
    secretAccessKeySecretRef: blankableSecretKeyRef
      .optional()
      .describe("The Secret entry that holds the access key."),
    auth: z
      .object({
        kubernetes: z
          .object({
            serviceAccountRef: serviceAccountRef.describe("The service account to get a token for."),
          })
          .describe("Assumes `role` with a service account's token."),
      })
      .optional()
      .describe("A login without an access key."),
  }),
  [
    {
      field: "accessKeyID",
      message: "cannot be set together with accessKeyIDSecretRef",
      ...atMostOne(filled("accessKeyID"), present("accessKeyIDSecretRef")),
    },
  ],
);

/** Google Cloud DNS. */
export const cloudDNS = z.object({
  project: requiredText("The project that holds the zone."),
  hostedZoneName: text("The managed zone. Without it the zone is looked up by name."),
  serviceAccountSecretRef: secretEntry
    .optional()
    .describe("The Secret entry that holds a service account's JSON key."),
});

const managedIdentity = withRules(
  z.object({
    clientID: text("The identity's client ID."),
    resourceID: text("The identity's resource ID, in place of `clientID`."),
    tenantID: text("The tenant of `clientID`."),
  }),
  [
    {
      field: "resourceID",
      message: "cannot be set together with clientID",
      ...atMostOne(filled("resourceID"), filled("clientID")),
    },
    {
      field: "clientID",
      message: "is required with tenantID",
      ...implies(filled("tenantID"), filled("clientID")),
    },
  ],
);

const servicePrincipal = [filled("clientID"), filled("tenantID"), present("clientSecretSecretRef")];

/** Azure DNS. */
export const azureDNS = withRules(
  z.object({
    subscriptionID: requiredText("The subscription that holds the zone."),
    resourceGroupName: requiredText("The resource group that holds the zone."),
    hostedZoneName: text("The zone. Without it the zone is looked up in DNS."),
    zoneType: z
      .enum(["AzurePublicZone", "AzurePrivateZone"])
      .optional()
      .describe("The type of zone. The default is `AzurePublicZone`."),
    environment: z
      .enum(["AzurePublicCloud", "AzureChinaCloud", "AzureGermanCloud", "AzureUSGovernmentCloud"])
      .optional()
      .describe("The cloud. The default is `AzurePublicCloud`."),
    clientID: text("The client ID of a service principal."),
    tenantID: text("The tenant of the service principal."),
    clientSecretSecretRef: secretEntry
      .optional()
      .describe("The Secret entry that holds the service principal's secret."),
    managedIdentity: managedIdentity
      .optional()
      .describe("A managed or workload identity, in place of a service principal."),
  }),
  [
    {
      message: "must have all of clientID, tenantID and clientSecretSecretRef, or none of them",
      ...implies(anyOf(...servicePrincipal), allOf(...servicePrincipal)),
    },
    {
      field: "managedIdentity",
      message: "cannot be set together with clientID, tenantID or clientSecretSecretRef",
      ...implies(present("managedIdentity"), not(anyOf(...servicePrincipal))),
    },
  ],
);

/** Cloudflare. */
export const cloudflare = withRules(
  z.object({
    apiTokenSecretRef: secretEntry.optional().describe("The Secret entry that holds an API token."),
    apiKeySecretRef: secretEntry.optional().describe("The Secret entry that holds a global API key."),
    email: text("The account that the API key belongs to."),
  }),
  [
    exactlyOneOf("apiTokenSecretRef", "apiKeySecretRef"),
    {
      field: "email",
      message: "is required with apiKeySecretRef",
      ...implies(present("apiKeySecretRef"), filled("email")),
    },
  ],
);

/** DigitalOcean. */
export const digitalocean = z.object({
  tokenSecretRef: secretEntry.describe("The Secret entry that holds an API token."),
});

/** Akamai Edge DNS. */
export const akamai = z.object({
  serviceConsumerDomain: requiredText("The host of the API client."),
  accessTokenSecretRef: secretEntry.describe("The Secret entry that holds the access token."),
  clientTokenSecretRef: secretEntry.describe("The Secret entry that holds the client token."),
  clientSecretSecretRef: secretEntry.describe("The Secret entry that holds the client secret."),
});
