import * as z from "zod";

const privateKey = z.object({
  algorithm: z
    .enum(["RSA", "ECDSA", "Ed25519"])
    .optional()
    .describe("The type of key. The default is `RSA`."),
  size: z
    .int()
    .optional()
    .describe(
      "Bits: 2048 (the default) to 8192 for RSA; 256 (the default), 384 or 521 for ECDSA. Ed25519 has one size.",
    ),
  encoding: z
    .enum(["PKCS1", "PKCS8"])
    .optional()
    .describe(
      "The form of `tls.key`. The default is `PKCS1`, which means SEC 1 for ECDSA and PKCS#8 for Ed25519.",
    ),
  rotationPolicy: z
    .enum(["Never", "Always"])
    .optional()
    .describe("`Always` (the default) makes a new key for each certificate. `Never` keeps the Secret's key."),
});

/** How a Certificate's key is made and stored. */
export type PrivateKeySpec = z.infer<typeof privateKey>;

/** The fields of a Certificate's spec that say what key it has. */
export const keyFields = {
  privateKey: privateKey.optional().describe("How the private key is made and stored."),
  signatureAlgorithm: z
    .enum([
      "SHA256WithRSA",
      "SHA384WithRSA",
      "SHA512WithRSA",
      "ECDSAWithSHA256",
      "ECDSAWithSHA384",
      "ECDSAWithSHA512",
      "PureEd25519",
    ])
    .optional()
    .describe("How the signing request is signed. It must suit the key, from which the default follows."),
};
