import * as z from "zod";

const usage = z.enum([
  "signing",
  "digital signature",
  "content commitment",
  "key encipherment",
  "key agreement",
  "data encipherment",
  "cert sign",
  "crl sign",
  "encipher only",
  "decipher only",
  "any",
  "server auth",
  "client auth",
  "code signing",
  "email protection",
  "s/mime",
  "ipsec end system",
  "ipsec tunnel",
  "ipsec user",
  "timestamping",
  "ocsp signing",
  "microsoft sgc",
  "netscape sgc",
]);

/** The schema of `spec.usages`. */
export const usages = z
  .array(usage)
  .optional()
  .describe("Key usages and extended key usages. The default is `digital signature` and `key encipherment`.");
