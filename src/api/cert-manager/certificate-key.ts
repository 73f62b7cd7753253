import * as z from "zod";
import { allOf, among, anyOf, implies, not, type Predicate, present } from "../schema/predicate.js";
import { type Rule, withRules } from "../schema/rule.js";

const keyOptions = z.object({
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

/** A size of 0 is what programs in Go write for "the default". */
const privateKey = withRules(keyOptions, [
  {
    field: "size",
    message: "must be from 2048 to 8192 for RSA; for 256, 384 or 521, set algorithm to ECDSA",
    cel: '!has(self.size) || self.size == 0 || (has(self.algorithm) && self.algorithm != "RSA") || (self.size >= 2048 && self.size <= 8192)',
    holds: ({ algorithm = "RSA", size }) => !size || algorithm !== "RSA" || (size >= 2048 && size <= 8192),
  },
  {
    field: "size",
    message: "must be 256, 384 or 521 for ECDSA",
    ...implies(among("algorithm", ["ECDSA"]), anyOf(not(present("size")), among("size", [0, 256, 384, 521]))),
  },
]);

const SIGNATURES = {
  RSA: ["SHA256WithRSA", "SHA384WithRSA", "SHA512WithRSA"],
  ECDSA: ["ECDSAWithSHA256", "ECDSAWithSHA384", "ECDSAWithSHA512"],
  Ed25519: ["PureEd25519"],
} as const;

function keyIs(algorithm: string): Predicate {
  const named = among("privateKey.algorithm", [algorithm]);
  return algorithm === "RSA" ? anyOf(named, not(present("privateKey.algorithm"))) : named;
}

const suitableSignatures = Object.entries(SIGNATURES).map(([algorithm, signatures]) =>
  allOf(keyIs(algorithm), among("signatureAlgorithm", signatures)),
);

/** The rules that tie the key to the rest of the spec. */
export const keyRules: readonly Rule<unknown>[] = [
  {
    field: "signatureAlgorithm",
    message: "must be one for the type of key in spec.privateKey.algorithm, which is RSA by default",
    ...implies(present("signatureAlgorithm"), anyOf(...suitableSignatures)),
  },
];

/** The fields of a Certificate's spec that say what key it has. */
export const keyFields = {
  privateKey: privateKey.optional().describe("How the private key is made and stored."),
  signatureAlgorithm: z
    .enum(Object.values(SIGNATURES).flat())
    .optional()
    .describe("How the signing request is signed. It must suit the key, from which the default follows."),
};
