import * as z from "zod";
import { HOUR, MINUTE } from "../../time/clock.js";
import { CRON_PATTERN, isTimeZone, parseCron } from "../../time/cron.js";
import { durationOf, parseDuration } from "../../time/duration.js";
import { celIsDuration, duration } from "../schema/fields.js";
import { among, atMostOne, filled, present } from "../schema/predicate.js";
import { type Rule, readableBy, withRules } from "../schema/rule.js";

/** The lifetime that is asked for when `spec.duration` is absent. */
export const DEFAULT_DURATION = "2160h";

function atLeast(shortest: string): z.ZodString {
  const limit = parseDuration(shortest);
  return withRules(duration, [
    {
      message: `must be at least ${shortest}`,
      cel: `duration(self) >= duration("${shortest}") || !${celIsDuration("self")}`,
      holds: (value) => (durationOf(value) ?? limit) >= limit,
    },
  ]);
}

const cron = withRules(z.string().max(256), [
  {
    message: "must be five cron fields, such as `0 2 * * sat`, or a descriptor such as @daily",
    cel: `self.matches(r"(?i)${CRON_PATTERN}")`,
    ...readableBy((value: string) => parseCron(value), "is not a cron schedule"),
  },
]);

const timezone = withRules(z.string().max(64), [
  {
    message: "must be an IANA time zone, such as Europe/Paris",
    // getHours fails for a zone that the API server does not know.
    cel: 'self.matches("^[A-Z]") && self != "Local" && timestamp("2000-01-01T00:00:00Z").getHours(self) >= 0',
    holds: isTimeZone,
  },
]);

const window = z.object({
  cron: cron.describe("When the window opens: five cron fields, or a descriptor such as `@daily`."),
  timezone: timezone
    .optional()
    .describe("The IANA time zone of `cron`, such as `Europe/Paris`. The default is UTC."),
  windowDuration: atLeast("1s").describe("How long the window stays open."),
});

/** A recurring stretch of time in which a certificate may be renewed. */
export type RenewalWindow = z.infer<typeof window>;

const renewal = withRules(
  z.object({
    policy: z
      .enum(["RenewBefore", "Disabled"])
      .optional()
      .describe("`RenewBefore` (the default) renews ahead of expiry. `Disabled` never renews on a timer."),
    windows: z
      .array(window)
      .max(64)
      .optional()
      .describe("The times at which renewal should happen. The default is any time."),
  }),
  [
    {
      field: "windows",
      message: "cannot be set when the policy is Disabled",
      ...atMostOne(among("policy", ["Disabled"]), filled("windows")),
    },
  ],
);

/** The fields of a Certificate's spec that say how long it lives and when it is renewed. */
export const renewalFields = {
  duration: atLeast("10s")
    .optional()
    .describe("The lifetime to ask for. The default is `2160h` (90 days). An issuer may give another."),
  renewBefore: atLeast("1s")
    .optional()
    .describe("How long before expiry to renew. The default is a third of the lifetime."),
  renewBeforePercentage: z
    .int()
    .min(1)
    .max(99)
    .meta({ format: "int32" })
    .optional()
    .describe("In place of `renewBefore`: the share of the lifetime that is left at renewal."),
  renewal: renewal.optional().describe("Whether to renew, and at what times."),
};

interface Lifetime {
  readonly duration?: string;
  readonly renewBefore?: string;
}

/** A rule on `renewBefore` and the lifetime, where both can be read. `cel` gets them as CEL expressions. */
function comparing(
  cel: (margin: string, lifetime: string) => string,
  holds: (margin: number, lifetime: number) => boolean,
): Pick<Rule<Lifetime>, "cel" | "holds"> {
  const lifetime = `(has(self.duration) ? self.duration : "${DEFAULT_DURATION}")`;
  const comparison = cel("duration(self.renewBefore)", `duration(${lifetime})`);
  return {
    cel: `!has(self.renewBefore) || ${comparison} || !${celIsDuration("self.renewBefore")} || !${celIsDuration(lifetime)}`,
    holds(spec) {
      const margin = durationOf(spec.renewBefore);
      if (margin === undefined) return true;
      const length = durationOf(spec.duration ?? DEFAULT_DURATION);
      return length === undefined || holds(margin, length);
    },
  };
}

/** The rules that tie those fields together. */
export const renewalRules: readonly Rule<Lifetime>[] = [
  {
    field: "renewBefore",
    message: `must be shorter than spec.duration, which is ${DEFAULT_DURATION} by default`,
    ...comparing(
      (margin, lifetime) => `${margin} < ${lifetime}`,
      (margin, lifetime) => margin < lifetime,
    ),
    explain: (spec) =>
      `must be shorter than spec.duration (${spec.duration ?? `${DEFAULT_DURATION} by default`})`,
  },
  {
    field: "renewBefore",
    message: "must be at least 5m, unless spec.duration is under 1h",
    ...comparing(
      (margin, lifetime) => `${margin} >= duration("5m") || ${lifetime} < duration("1h")`,
      (margin, lifetime) => margin >= 5 * MINUTE || lifetime < HOUR,
    ),
  },
  {
    field: "renewBeforePercentage",
    message: "cannot be set together with spec.renewBefore",
    ...atMostOne(present("renewBefore"), present("renewBeforePercentage")),
  },
];
