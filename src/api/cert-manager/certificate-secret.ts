import * as z from "zod";
import { blankableSecretKeyRef, requiredText, text } from "../schema/fields.js";
import { KEY_PATTERN, labelValueRule, objectName } from "../schema/metadata.js";
import { among, exactlyOne, filled, implies, present } from "../schema/predicate.js";
import { type Rule, withRules } from "../schema/rule.js";
import { annotations } from "./annotations.js";

const MOST_KEYS = 256;
const KEY = new RegExp(KEY_PATTERN);

type TextMap = Record<string, string>;

/** The rule that every key of a map passes a test, which `cel` states for `key`. */
function everyKey(message: string, cel: string, passes: (key: string) => boolean): Rule<TextMap> {
  const failing = (map: TextMap): string[] => Object.keys(map).filter((key) => !passes(key));
  return {
    message,
    cel: `self.all(key, ${cel})`,
    holds: (map) => failing(map).length === 0,
    explain: (map) =>
      `${message}: change or remove ${failing(map)
        .map((key) => JSON.stringify(key))
        .join(", ")}`,
  };
}

function metadataMap(value: z.ZodString, rules: Rule<TextMap>[]): z.ZodRecord<z.ZodString, z.ZodString> {
  return withRules(z.record(z.string(), value).meta({ maxProperties: MOST_KEYS }), [
    {
      message: `must have at most ${MOST_KEYS} entries`,
      holds: (map) => Object.keys(map).length <= MOST_KEYS,
    },
    ...rules,
  ]);
}

const KEY_CURE = "must have keys like name or example.com/name";

const labelMap = metadataMap(withRules(z.string().max(63), [labelValueRule]), [
  everyKey(KEY_CURE, `key.matches(r"${KEY_PATTERN}")`, (key) => KEY.test(key)),
]);

const annotationMap = metadataMap(z.string(), [
  everyKey(KEY_CURE, `key.matches(r"(?i)${KEY_PATTERN}")`, (key) => KEY.test(key.toLowerCase())),
  everyKey(
    `must have no cert-manager.io/ key but ${annotations.allowDirectInjection}`,
    `!key.startsWith("cert-manager.io/") || key == "${annotations.allowDirectInjection}"`,
    (key) => !key.startsWith("cert-manager.io/") || key === annotations.allowDirectInjection,
  ),
]);

const secretTemplate = z.object({
  annotations: annotationMap.optional().describe("Annotations for the Secret."),
  labels: labelMap.optional().describe("Labels for the Secret."),
});

const outputFormat = z.object({
  type: z
    .enum(["DER", "CombinedPEM"])
    .describe(
      "`DER` adds the key as `key.der`. `CombinedPEM` adds the key and the chain as `tls-combined.pem`.",
    ),
});

const outputFormats = withRules(z.array(outputFormat).max(2), [
  {
    message: "must not name a type twice",
    cel: "size(self) < 2 || self[0].type != self[1].type",
    holds: (formats) => new Set(formats.map(({ type }) => type)).size === formats.length,
  },
]);

const keystore = z.object({
  create: z.boolean().describe("Whether to write the keystore and its truststore."),
  password: requiredText("The password, for where it is no secret.").optional(),
  passwordSecretRef: blankableSecretKeyRef.optional().describe("The Secret entry that holds the password."),
});

const jks = keystore.extend({ alias: text("The alias of the key. The default is `certificate`.") });

const pkcs12 = keystore.extend({
  profile: z
    .enum(["LegacyRC2", "LegacyDES", "Modern2023", "Modern2026"])
    .optional()
    .describe("The algorithms that protect the file. The default, `LegacyRC2`, is for old readers."),
});

const created = among("create", [true]);

const passwordRules: readonly Rule<unknown>[] = [
  {
    message: "must have exactly one of password, passwordSecretRef",
    ...implies(created, exactlyOne(present("password"), filled("passwordSecretRef.name"))),
  },
  {
    field: "passwordSecretRef.key",
    message: "is required: name the entry that holds the password",
    ...implies(created, implies(filled("passwordSecretRef.name"), filled("passwordSecretRef.key"))),
  },
];

const keystores = z.object({
  jks: withRules(jks, passwordRules)
    .optional()
    .describe("Adds `keystore.jks`, and `truststore.jks` if the issuer names its CA."),
  pkcs12: withRules(pkcs12, passwordRules)
    .optional()
    .describe("Adds `keystore.p12`, and `truststore.p12` if the issuer names its CA."),
});

/** The keystores that a Certificate asks for. */
export type KeystoresSpec = z.infer<typeof keystores>;

/** The fields of a Certificate's spec that say what its Secret holds. */
export const secretFields = {
  secretName: objectName.describe(
    "The Secret to keep the key and the certificate in, in the same namespace.",
  ),
  secretTemplate: secretTemplate.optional().describe("Metadata to keep on the Secret."),
  additionalOutputFormats: outputFormats.optional().describe("Further forms of the key and the certificate."),
  keystores: keystores.optional().describe("Keystores to add to the Secret."),
};
