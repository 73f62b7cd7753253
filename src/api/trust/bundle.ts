import * as z from "zod";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn } from "../schema/crd.js";
import { conditions, flag, text, textMap } from "../schema/fields.js";
import { labelSelector } from "../schema/label-selector.js";
import { exactlyOneOf, patternRule, withRules } from "../schema/rule.js";

/** The password of a JKS truststore that names none. */
export const DEFAULT_JKS_PASSWORD = "changeit";

const name = z.string().min(1).max(253);

const objectSource = withRules(
  z.object({
    name: name.optional().describe("One object, by name."),
    selector: labelSelector.optional().describe("Every object with these labels. There may be none."),
    key: name.optional().describe("The entry that holds the certificates, in PEM."),
    includeAllKeys: flag("Takes every entry that holds PEM. Not for `kubernetes.io/tls` Secrets."),
  }),
  [
    exactlyOneOf("name", "selector"),
    {
      message: "must have either key or includeAllKeys: true",
      cel: "has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)",
      holds: ({ key, includeAllKeys = false }) => (key !== undefined) !== includeAllKeys,
    },
  ],
);

const source = withRules(
  z.object({
    configMap: objectSource.optional().describe("ConfigMaps of the trust namespace."),
    secret: objectSource.optional().describe("Secrets of the trust namespace."),
    inLine: z.string().min(1).max(1_048_576).optional().describe("Certificates in PEM."),
    useDefaultCAs: flag("The public roots: Node's own list, or that of `--default-package-location`."),
  }),
  [exactlyOneOf("configMap", "secret", "inLine", "useDefaultCAs")],
);

const targetKey = withRules(name, [
  patternRule("^[-._a-zA-Z0-9]+$", "must be letters, digits, '-', '_' and '.'"),
]);

function targetMarks(description: string): ReturnType<typeof textMap> {
  return withRules(textMap(description), [
    {
      message: "must have no key under trust.cert-manager.io/, which is the controller's own",
      holds: (marks = {}) => Object.keys(marks).every((key) => !key.startsWith("trust.cert-manager.io/")),
    },
  ]);
}

const targetObject = z.object({
  key: targetKey.describe("The entry that gets the certificates, in PEM."),
  metadata: z
    .object({
      labels: targetMarks("Labels for each target."),
      annotations: targetMarks("Annotations for each target."),
    })
    .optional()
    .describe("Metadata for each target."),
});

const jks = z.object({
  key: targetKey.describe("The entry that gets the truststore."),
  password: z.string().min(1).max(128).default(DEFAULT_JKS_PASSWORD).describe("Its password."),
});

const pkcs12 = z.object({
  key: targetKey.describe("The entry that gets the truststore."),
  password: z.string().max(128).default("").describe("Its password. Without one, it is not encrypted."),
  profile: z
    .enum(["LegacyRC2", "LegacyDES", "Modern2023"])
    .optional()
    .describe("The ciphers that go with a password. `LegacyRC2` unless given."),
});

const additionalFormats = withRules(
  z.object({
    jks: jks.optional().describe("A Java truststore."),
    pkcs12: pkcs12.optional().describe("A PKCS#12 truststore."),
  }),
  [
    {
      message: "must have jks, pkcs12 or both",
      cel: "has(self.jks) || has(self.pkcs12)",
      holds: (formats) => Boolean(formats.jks ?? formats.pkcs12),
    },
  ],
);

const target = withRules(
  z.object({
    configMap: targetObject.optional().describe("A ConfigMap, named as the Bundle is."),
    secret: targetObject.optional().describe("A Secret, named as the Bundle is."),
    additionalFormats: additionalFormats.optional().describe("Truststores to put beside the PEM."),
    namespaceSelector: labelSelector.optional().describe("The namespaces that get it. All unless given."),
  }),
  [
    {
      message: "must have configMap, secret or both",
      cel: "has(self.configMap) || has(self.secret)",
      holds: ({ configMap, secret }) => Boolean(configMap ?? secret),
    },
    {
      field: "additionalFormats",
      message: "must give each format a key of its own, other than that of the PEM",
      holds({ configMap, secret, additionalFormats: formats }) {
        const pemKeys = new Set([configMap?.key, secret?.key]);
        const keys = [...pemKeys, formats?.jks?.key, formats?.pkcs12?.key].filter(Boolean);
        return new Set(keys).size === keys.length;
      },
    },
  ],
);

const spec = z
  .object({
    sources: z.array(source).min(1).max(100).describe("Where the certificates come from."),
    target: target.optional().describe("Where they go."),
  })
  .describe("What to trust, and where.");

const status = z
  .object({
    conditions: conditions.optional().describe("`Synced`: whether every target is up to date."),
    defaultCAVersion: text("Which list of public roots is in the targets."),
  })
  .describe("How far it has come.");

export type BundleSpec = z.input<typeof spec>;
export type BundleSource = z.input<typeof source>;
export type BundleObjectSource = z.input<typeof objectSource>;
export type BundleTarget = z.input<typeof target>;

/** Roots to gather and hand to namespaces. */
export type Bundle = Resource<BundleSpec, z.input<typeof status>>;
export const Bundle = defineKind({
  group: "trust.cert-manager.io",
  version: "v1alpha1",
  kind: "Bundle",
  plural: "bundles",
  namespaced: false,
  description: "Gathers roots from several sources into one ConfigMap or Secret in each namespace.",
  columns: [
    { name: "ConfigMap Target", type: "string", jsonPath: ".spec.target.configMap.key" },
    { name: "Secret Target", type: "string", jsonPath: ".spec.target.secret.key" },
    conditionColumn("Synced"),
    { name: "Reason", type: "string", jsonPath: '.status.conditions[?(@.type == "Synced")].reason' },
    ageColumn,
  ],
  spec,
  status,
});
