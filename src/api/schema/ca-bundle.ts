import { bytes } from "./fields.js";
import { withRules } from "./rule.js";

/** CA certificates in PEM, as base64. Whoever uses them parses them. */
export const caBundle = withRules(bytes, [
  {
    message: "must be the base64 of PEM certificates, as `base64 -w0 ca.crt` prints it",
    holds: (value) => value === "" || Buffer.from(value, "base64").includes("-----BEGIN CERTIFICATE-----"),
  },
]);
