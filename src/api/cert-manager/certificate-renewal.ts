import * as z from "zod";
import { duration, requiredText } from "../schema/fields.js";

const window = z.object({
  cron: requiredText("When the window opens: five cron fields, or a descriptor such as `@daily`."),
  timezone: requiredText(
    "The IANA time zone of `cron`, such as `Europe/Paris`. The default is UTC.",
  ).optional(),
  windowDuration: duration.describe("How long the window stays open."),
});

/** A recurring stretch of time in which a certificate may be renewed. */
export type RenewalWindow = z.infer<typeof window>;

const renewal = z.object({
  policy: z
    .enum(["RenewBefore", "Disabled"])
    .optional()
    .describe("`RenewBefore` (the default) renews ahead of expiry. `Disabled` never renews on a timer."),
  windows: z
    .array(window)
    .optional()
    .describe("The times at which renewal should happen. The default is any time."),
});

/** The fields of a Certificate's spec that say how long it lives and when it is renewed. */
export const renewalFields = {
  duration: duration
    .optional()
    .describe("The lifetime to ask for. The default is `2160h` (90 days). An issuer may give another."),
  renewBefore: duration
    .optional()
    .describe("How long before expiry to renew. The default is a third of the lifetime."),
  renewBeforePercentage: z
    .int()
    .meta({ format: "int32" })
    .optional()
    .describe("In place of `renewBefore`: the share of the lifetime that is left at renewal, from 1 to 99."),
  renewal: renewal.optional().describe("Whether to renew, and at what times."),
};
