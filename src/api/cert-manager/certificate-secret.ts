import * as z from "zod";
import { secretKeyRef, text, textMap } from "../schema/fields.js";
import { objectName } from "../schema/metadata.js";

const secretTemplate = z.object({
  annotations: textMap("Annotations for the Secret."),
  labels: textMap("Labels for the Secret."),
});

const outputFormat = z.object({
  type: z
    .enum(["DER", "CombinedPEM"])
    .describe(
      "`DER` adds the key as `key.der`. `CombinedPEM` adds the key and the chain as `tls-combined.pem`.",
    ),
});

const keystore = z.object({
  create: z.boolean().describe("Whether to write the keystore and its truststore."),
  password: text("The password, for where it is no secret."),
  passwordSecretRef: secretKeyRef.optional().describe("The Secret entry that holds the password."),
});

const jks = keystore.extend({ alias: text("The alias of the key. The default is `certificate`.") });

const pkcs12 = keystore.extend({
  profile: z
    .enum(["LegacyRC2", "LegacyDES", "Modern2023", "Modern2026"])
    .optional()
    .describe("The algorithms that protect the file. The default, `LegacyRC2`, is for old readers."),
});

const keystores = z.object({
  jks: jks.optional().describe("Adds `keystore.jks`, and `truststore.jks` if the issuer names its CA."),
  pkcs12: pkcs12.optional().describe("Adds `keystore.p12`, and `truststore.p12` if the issuer names its CA."),
});

/** The keystores that a Certificate asks for. */
export type KeystoresSpec = z.infer<typeof keystores>;

/** The fields of a Certificate's spec that say what its Secret holds. */
export const secretFields = {
  secretName: objectName.describe(
    "The Secret to keep the key and the certificate in, in the same namespace.",
  ),
  secretTemplate: secretTemplate.optional().describe("Metadata to keep on the Secret."),
  additionalOutputFormats: z
    .array(outputFormat)
    .optional()
    .describe("Further forms of the key and the certificate."),
  keystores: keystores.optional().describe("Keystores to add to the Secret."),
};
