import * as z from "zod";
import { caBundle } from "../schema/ca-bundle.js";
import {
  blankableSecretKeyRef,
  requiredText,
  secretKeyRef,
  serviceAccountRef,
  text,
} from "../schema/fields.js";
import { anyOf, exactlyOne, filled, implies, not, present } from "../schema/predicate.js";
import { withRules } from "../schema/rule.js";

const path = withRules(z.string().max(1024), [
  {
    message: "must not have '..' as a segment",
    cel: '!("/" + self + "/").contains("/../")',
    holds: (value) => !value.split("/").includes(".."),
  },
]);

const appRole = z.object({
  path: path.describe("Where the method is mounted below `auth/`, such as `approle`."),
  roleId: requiredText("The role's ID."),
  secretRef: secretKeyRef.describe("The Secret entry that holds the secret ID."),
});

const kubernetes = withRules(
  z.object({
    role: requiredText("The Vault role to log in as."),
    mountPath: path.optional().describe("Where the method is mounted. The default is `/v1/auth/kubernetes`."),
    serviceAccountRef: serviceAccountRef
      .optional()
      .describe("The service account to get a short-lived token for."),
    secretRef: blankableSecretKeyRef
      .optional()
      .describe("The Secret that holds a token. The default entry is `token`."),
  }),
  [
    {
      message: "must have exactly one of serviceAccountRef, secretRef",
      ...exactlyOne(present("serviceAccountRef"), filled("secretRef.name")),
    },
  ],
);

const clientCertificate = z.object({
  name: text("The certificate role to log in as. Without it Vault tries them all."),
  mountPath: path.optional().describe("Where the method is mounted. The default is `/v1/auth/cert`."),
  secretName: text("The Secret that holds the client's `tls.crt` and `tls.key`."),
});

const aws = withRules(
  z.object({
    role: requiredText("The Vault role to log in as."),
    mountPath: path.optional().describe("Where the method is mounted. The default is `/v1/auth/aws`."),
    region: text("The AWS region to sign the login for."),
    serviceAccountRef: serviceAccountRef
      .optional()
      .describe("The service account whose token assumes `iamRoleArn`."),
    iamRoleArn: text("The IAM role to assume."),
    vaultHeaderValue: text("The value of the header `X-Vault-AWS-IAM-Server-ID`."),
  }),
  [
    {
      field: "iamRoleArn",
      message: "is required with serviceAccountRef",
      ...implies(present("serviceAccountRef"), filled("iamRoleArn")),
    },
  ],
);

const methods = z.object({
  tokenSecretRef: secretKeyRef.optional().describe("The Secret entry that holds a Vault token."),
  appRole: appRole.optional().describe("Logs in with an AppRole."),
  clientCertificate: clientCertificate.optional().describe("Logs in with a TLS client certificate."),
  kubernetes: kubernetes.optional().describe("Logs in with a service account's token."),
  aws: aws.optional().describe("Logs in with an AWS IAM identity."),
});

const methodNames = methods.keyof().options;
const auth = withRules(methods, [
  { message: `must have one of ${methodNames.join(", ")}`, ...anyOf(...methodNames.map(present)) },
]);

/** The schema of an issuer's `spec.vault`. */
export const vaultIssuer = withRules(
  z.object({
    server: requiredText("Vault's URL, such as `https://vault.example.com:8200`."),
    path: withRules(path, [{ message: "must not be empty", cel: 'self != ""', holds: Boolean }]).describe(
      "The PKI engine's signing endpoint, such as `pki/sign/my-role`.",
    ),
    namespace: text("The Vault namespace."),
    auth: auth.describe("How to log in."),
    serverName: text("The name to expect in Vault's certificate, if not the URL's host."),
    caBundle: caBundle
      .optional()
      .describe("The CAs to trust for Vault, in place of the system's: PEM, as base64."),
    caBundleSecretRef: secretKeyRef
      .optional()
      .describe("The Secret that holds those CAs. The default entry is `ca.crt`."),
    clientCertSecretRef: secretKeyRef
      .optional()
      .describe("The Secret entry that holds a client certificate for mutual TLS."),
    clientKeySecretRef: secretKeyRef
      .optional()
      .describe("The Secret entry that holds that certificate's key."),
  }),
  [
    {
      field: "caBundleSecretRef",
      message: "cannot be set together with caBundle",
      ...implies(present("caBundleSecretRef"), not(filled("caBundle"))),
    },
    {
      field: "clientKeySecretRef",
      message: "is required with clientCertSecretRef",
      ...implies(present("clientCertSecretRef"), present("clientKeySecretRef")),
    },
    {
      field: "clientCertSecretRef",
      message: "is required with clientKeySecretRef",
      ...implies(present("clientKeySecretRef"), present("clientCertSecretRef")),
    },
  ],
);
export type VaultIssuerSpec = z.infer<typeof vaultIssuer>;
