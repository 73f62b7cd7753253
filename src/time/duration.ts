import { HOUR, MINUTE, SECOND } from "./clock.js";

/** The units of a Go duration, in milliseconds. Both Unicode spellings of "micro" count. */
const UNITS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};

const TERM = `([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(${Object.keys(UNITS).join("|")})`;

/** The syntax of a Go duration, as a regular expression that JavaScript and CEL read alike. */
export const DURATION_PATTERN = `^[-+]?(?:0|(?:${TERM})+)$`;

const SYNTAX = new RegExp(DURATION_PATTERN);
const TERMS = new RegExp(TERM, "g");

/** Go counts nanoseconds in 63 bits, which is about 292 years. */
const LONGEST = 2 ** 63 / 1e6;

/** Hours in the units that people expect and Go lacks. */
const HOURS_IN: Record<string, number> = { d: 24, w: 7 * 24, y: 365 * 24 };

/** A Go duration such as `1h30m` in milliseconds, or undefined when `text` is absent or not one. */
export function durationOf(text: string | undefined): number | undefined {
  if (text === undefined || !SYNTAX.test(text)) return undefined;

  let total = 0;
  for (const [, amount = "", unit = ""] of text.matchAll(TERMS)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
  }
  if (total >= LONGEST) return undefined;

  // A nanosecond is the finest unit: anything below it is the noise of binary fractions.
  const milliseconds = Number(total.toFixed(6));
  return text.startsWith("-") ? 0 - milliseconds : milliseconds;
}

/** What to write in place of `text`, which is not a duration. */
export function durationCure(text: string): string {
  if (SYNTAX.test(text)) return "the longest is 2562047h";

  const [, amount, unit = ""] = /^([0-9]+) ?([dwy])[a-z]*$/.exec(text.toLowerCase()) ?? [];
  const hours = HOURS_IN[unit];
  if (hours) return `the largest unit is h, so write ${Number(amount) * hours}h`;
  return "write numbers with the units h, m or s, such as 2160h or 1h30m";
}

/** A Go duration such as `1h30m` in milliseconds. Throws an error that says what to write instead. */
export function parseDuration(text: string): number {
  const milliseconds = durationOf(text);
  if (milliseconds !== undefined) return milliseconds;
  throw new Error(`${JSON.stringify(text)} is not a duration: ${durationCure(text)}`);
}

/** Milliseconds as a Go duration without zero terms, to the nearest millisecond: `2160h`, `1m30s`. */
export function formatDuration(milliseconds: number): string {
  const total = Math.round(Math.abs(milliseconds));
  if (total === 0) return "0s";

  const sign = milliseconds < 0 ? "-" : "";
  if (total < SECOND) return `${sign}${total}ms`;

  const terms = [
    [Math.floor(total / HOUR), "h"],
    [Math.floor((total % HOUR) / MINUTE), "m"],
    [(total % MINUTE) / SECOND, "s"],
  ] as const;
  return sign + terms.map(([amount, unit]) => (amount === 0 ? "" : `${amount}${unit}`)).join("");
}
