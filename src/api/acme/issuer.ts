import * as z from "zod";
import { caBundle } from "../schema/ca-bundle.js";
import { flag, requiredText, secretEntry, secretKeyRef, text } from "../schema/fields.js";
import { among, filled, implies, not } from "../schema/predicate.js";
import { withRules } from "../schema/rule.js";
import { solver } from "./solver.js";

/**
 * The API server estimates a CEL rule's cost from the longest list that the schema allows, so lists need a
 * limit.
 */
const MOST_SOLVERS = 1000;

const externalAccountBinding = z.object({
  keyID: requiredText("The ID that the CA gave the key."),
  keySecretRef: secretEntry.describe("The Secret entry that holds the MAC key, in base64url."),
  keyAlgorithm: z
    .enum(["HS256", "HS384", "HS512"])
    .optional()
    .describe("Deprecated by cert-manager: leave it out."),
});

/** The schema of an issuer's `spec.acme`. */
export const acmeIssuer = withRules(
  z.object({
    server: requiredText("The URL of the server's directory."),
    email: text("The account's contact address."),
    privateKeySecretRef: secretKeyRef.describe(
      "The Secret that holds the account's key. The default entry is `tls.key`.",
    ),
    disableAccountKeyGeneration: flag("Waits for that Secret, rather than making a key when it is missing."),
    externalAccountBinding: externalAccountBinding
      .optional()
      .describe("Ties the account to one that the CA already knows."),
    caBundle: caBundle
      .optional()
      .describe("The CAs to trust for the server, in place of the system's: PEM, as base64."),
    skipTLSVerify: flag("Trusts any server. For tests only."),
    preferredChain: z
      .string()
      .max(64)
      .optional()
      .describe("The common name of the root to prefer, if the CA offers several chains."),
    profile: text("The certificate profile to ask the CA for."),
    enableDurationFeature: flag("Asks for the Certificate's `duration`. Not every CA allows that."),
    solvers: z.array(solver).max(MOST_SOLVERS).optional().describe("The ways to answer challenges."),
  }),
  [
    {
      field: "skipTLSVerify",
      message: "cannot be true when caBundle is set",
      ...implies(among("skipTLSVerify", [true]), not(filled("caBundle"))),
    },
  ],
);
export type AcmeIssuerSpec = z.infer<typeof acmeIssuer>;

/** The schema of an issuer's `status.acme`. */
export const acmeIssuerStatus = z.object({
  uri: text("The account's URL."),
  lastRegisteredEmail: text("The contact address that the server has."),
  lastPrivateKeyHash: text("A hash of the key that the account was registered with."),
});
