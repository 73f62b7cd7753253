import { CronExpressionParser } from "cron-parser";
import { DAY, later, SECOND } from "./clock.js";
import { parseDuration } from "./duration.js";

/** The moments that a cron expression names. */
export interface Schedule {
  /** The first one after `time`. */
  after(time: Date): Date | undefined;
  /** The last one at or before `time`. */
  latest(time: Date): Date | undefined;
}

/** A stretch of time, from `start` up to but not including `end`. */
export interface Span {
  readonly start: Date;
  readonly end: Date;
}

const DESCRIPTORS: Record<string, string> = {
  "@yearly": "0 0 1 1 *",
  "@annually": "0 0 1 1 *",
  "@monthly": "0 0 1 * *",
  "@weekly": "0 0 * * 0",
  "@daily": "0 0 * * *",
  "@midnight": "0 0 * * *",
  "@hourly": "0 * * * *",
};

/** What may stand in each of the five fields. */
const FIELD_VALUES = [
  "[0-5]?[0-9]",
  "[01]?[0-9]|2[0-3]",
  "0?[1-9]|[12][0-9]|3[01]",
  "0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
  "0?[0-7]|sun|mon|tue|wed|thu|fri|sat",
];
const WEEKDAY = 4;

function fieldPattern(value: string): string {
  const range = `([*?]|(${value})(-(${value}))?)(/[1-9][0-9]?)?`;
  return `${range}(,${range})*`;
}

/** The syntax of a schedule in lower case, as a regular expression that JavaScript and CEL read alike. */
export const CRON_PATTERN = [
  String.raw`^\s*((cron_)?tz=\S+\s+)?(`,
  [FIELD_VALUES.map(fieldPattern).join(String.raw`\s+`), ...Object.keys(DESCRIPTORS)].join("|"),
  String.raw`|@every ([0-9.]+[hms])+)\s*$`,
].join("");

const SYNTAX = new RegExp(CRON_PATTERN);

/**
 * The longest gap between two matches of a schedule: 29 February, around a year such as 2100 that is no leap
 * year.
 */
const HORIZON = 9 * 365 * DAY;

/** Whether `name` is in the IANA time zone database. */
export function isTimeZone(name: string): boolean {
  try {
    Intl.DateTimeFormat("en", { timeZone: name });
    // Newer runtimes take an offset such as +02:00 too.
    return /^[A-Za-z]/.test(name);
  } catch {
    return false;
  }
}

/** Counts from the Unix epoch, so that every replica and every restart finds the same moments. */
function every(interval: number): Schedule {
  if (interval < SECOND) throw new Error("@every needs at least 1s");
  const latest = (time: Date): Date => new Date(Math.floor(time.getTime() / interval) * interval);
  return { latest, after: (time) => later(latest(time), interval) };
}

/**
 * Rewrites one field for cron-parser, which refuses overlapping ranges and does not treat a step of 1 as a wildcard.
 */
function plainField(field: string, position: number): string {
  const ranges = field.split(",");
  if (ranges.some((range) => /^[*?](\/1)?$/.test(range))) return "*";

  const values = ranges.flatMap((range) => {
    const alone = FIELD_VALUES.map((_, index) => (index === position ? range : "*")).join(" ");
    const { minute, hour, dayOfMonth, month, dayOfWeek } = CronExpressionParser.parse(alone).fields;
    const found = [minute, hour, dayOfMonth, month, dayOfWeek][position]?.values ?? [];
    // Sunday is both 0 and 7.
    return found.map((value) => (position === WEEKDAY ? Number(value) % 7 : value));
  });
  return [...new Set(values)].join(",");
}

function calendar(text: string, tz: string): Schedule {
  const fields = text.split(/\s+/).map(plainField).join(" ");
  const whole = CronExpressionParser.parse(fields, { tz });

  function step(direction: 1 | -1, from: Date): Date | undefined {
    const bounds = { startDate: later(from, -HORIZON), endDate: later(from, HORIZON) };
    const expression = CronExpressionParser.parse(fields, { tz, currentDate: from, ...bounds });
    const moment = expression.take(direction)[0]?.toDate();
    // cron-parser moves a time that summer time skips to the next hour, but only from some starting points.
    return !moment || whole.includesDate(moment) ? moment : step(direction, moment);
  }

  const wholeSecond = (time: Date): Date => new Date(Math.floor(time.getTime() / SECOND) * SECOND);
  return {
    after: (time) => step(1, wholeSecond(time)),
    latest: (time) => step(-1, later(wholeSecond(time), SECOND)),
  };
}

/**
 * Reads five cron fields, a descriptor such as `@daily`, or `@every 6h`. A leading `CRON_TZ=zone` or
 * `TZ=zone` beats `timeZone`. Throws an error that says what is wrong.
 */
export function parseCron(text: string, timeZone = "UTC"): Schedule {
  if (!SYNTAX.test(text.toLowerCase())) {
    throw new Error(
      "write minute, hour, day, month and weekday, such as `0 2 * * sat`, or a descriptor such as @daily",
    );
  }

  const [, zone = timeZone, rest = ""] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/is.exec(text.trim()) ?? [];
  if (!isTimeZone(zone)) throw new Error(`${zone} is not an IANA time zone such as Europe/Paris`);

  const expression = rest.toLowerCase();
  if (expression.startsWith("@every ")) return every(parseDuration(expression.slice("@every ".length)));
  return calendar(DESCRIPTORS[expression] ?? expression, zone);
}

/**
 * Of the windows that open on `schedule` and last `length` milliseconds: the last to have opened by `time`,
 * which is still open if its end is after `time`, and the first to open after it.
 */
export function windowsAround(
  schedule: Schedule,
  length: number,
  time: Date,
): { latest?: Span; next?: Span } {
  const span = (start: Date | undefined): Span | undefined => start && { start, end: later(start, length) };
  return { latest: span(schedule.latest(time)), next: span(schedule.after(time)) };
}
