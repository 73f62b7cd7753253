import * as z from "zod";
import { duration, textList, textMap } from "../schema/fields.js";
import { exactlyOneOf, withRules } from "../schema/rule.js";
import { dns01 } from "./dns01.js";
import { http01 } from "./http01.js";

const selector = z.object({
  dnsNames: textList("Exact names. A match here beats one by zone."),
  dnsZones: textList("Zones, each with all names below it. The longest match wins."),
  matchLabels: textMap("Labels that the Certificate must have."),
});

const wait = withRules(duration, [
  { message: "must not be negative", cel: '!self.startsWith("-")', holds: (value) => !value.startsWith("-") },
]);

/** The schema of one of an ACME issuer's solvers. */
export const solver = withRules(
  z.object({
    selector: selector.optional().describe("The names that this solver is for. Without it, all names."),
    http01: http01.optional().describe("Proves control of a name over HTTP."),
    dns01: dns01.optional().describe("Proves control of a name with a TXT record. Wildcards need this."),
    waitInsteadOfSelfCheck: wait
      .optional()
      .describe("Skips the check that the answer can be reached, and waits this long before telling the CA."),
  }),
  [exactlyOneOf("http01", "dns01")],
);

/** One way to answer ACME challenges, and the names that it is for. */
export type AcmeSolver = z.infer<typeof solver>;
