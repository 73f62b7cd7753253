import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { HOUR, later, timestamp } from "./clock.js";
import { parseCron, windowsAround } from "./cron.js";

/** A Thursday. */
const NOW = new Date("2026-01-01T12:00:00Z");

function upcoming(cron: string, zone: string | undefined, from: Date, count: number): string[] {
  const next = count > 0 ? parseCron(cron, zone).after(from) : undefined;
  return next ? [timestamp(next), ...upcoming(cron, zone, next, count - 1)] : [];
}

describe("parseCron", () => {
  it.each([
    ["0 2 * * SAT", undefined, "2026-01-03T02:00:00Z"],
    ["0 2 ? * 7", undefined, "2026-01-04T02:00:00Z"],
    ["  5/20   *  * * * ", undefined, "2026-01-01T12:05:00Z"],
    ["0 1-3,2-4 * * *", undefined, "2026-01-02T01:00:00Z"],
    ["0 0 * * 0,6-7", undefined, "2026-01-03T00:00:00Z"],
    ["0 0 * jul wed", undefined, "2026-07-01T00:00:00Z"],
    ["0 0 15 * mon", undefined, "2026-01-05T00:00:00Z"],
    ["0 0 15 * */1", undefined, "2026-01-15T00:00:00Z"],
    ["0 0 29 2 *", undefined, "2028-02-29T00:00:00Z"],
    ["0 2 * * *", "America/Denver", "2026-01-02T09:00:00Z"],
    ["CRON_TZ=Asia/Tokyo 0 2 * * *", "America/Denver", "2026-01-01T17:00:00Z"],
    ["TZ=Asia/Kolkata @midnight", undefined, "2026-01-01T18:30:00Z"],
    ["@weekly", undefined, "2026-01-04T00:00:00Z"],
    ["@annually", undefined, "2027-01-01T00:00:00Z"],
    ["@every 1h30m", undefined, "2026-01-01T13:30:00Z"],
  ])("finds when %j in %s comes next", (cron, zone, expected) => {
    expect(upcoming(cron, zone, NOW, 1)).toEqual([expected]);
  });

  it.each([
    ["0 0 2 * * *", "minute, hour, day"],
    ["H 2 * * *", "minute, hour, day"],
    ["0 2 L * *", "minute, hour, day"],
    ["@sometimes", "descriptor"],
    ["@every 0s", "at least 1s"],
    ["CRON_TZ=Mars/Base @daily", "Mars/Base is not an IANA time zone"],
    ["0 0 31 2,4 *", "day of month"],
    ["0 5-1 * * *", "5-1"],
  ])("refuses %j", (cron, reason) => {
    expect(() => parseCron(cron)).toThrow(reason);
  });

  it("does not come on the day that summer time skips its hour", () => {
    const moments = upcoming("30 2 * * *", "Europe/Paris", new Date("2026-03-28T12:00:00Z"), 2);
    expect(moments).toEqual(["2026-03-30T00:30:00Z", "2026-03-31T00:30:00Z"]);
  });

  it("comes once on the day that winter time repeats its hour", () => {
    const moments = upcoming("30 2 * * *", "Europe/Paris", new Date("2026-10-24T12:00:00Z"), 2);
    expect(moments).toEqual(["2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"]);
  });

  it("finds the next moment that a look at every hour finds", () => {
    /** A field's text, and the values that it stands for unless it is a wildcard. */
    const field = (min: number, max: number) => {
      const value = fc.integer({ min, max });
      const range = fc.tuple(value, value, fc.integer({ min: 1, max: 5 })).map(([one, other, step]) => {
        const [from, to] = [Math.min(one, other), Math.max(one, other)];
        const values = Array.from(
          { length: Math.floor((to - from) / step) + 1 },
          (_, index) => from + index * step,
        );
        return { text: `${from}-${to}/${step}`, values };
      });
      const list = fc.array(range, { minLength: 1, maxLength: 2 }).map((ranges) => ({
        text: ranges.map(({ text }) => text).join(),
        values: ranges.flatMap(({ values }) => values),
      }));
      return fc.oneof(fc.constant({ text: "*" }), list);
    };
    const agree = fc.property(
      field(0, 23),
      field(1, 28),
      field(1, 12),
      field(0, 7),
      (hour, day, month, weekday) => {
        const has = ({ values }, ...wanted: number[]) =>
          !values || wanted.some((each) => values.includes(each));
        const matches = (time: Date) => {
          const days = [has(day, time.getUTCDate()), has(weekday, time.getUTCDay(), time.getUTCDay() || 7)];
          const isTheDay = day.values && weekday.values ? days.some(Boolean) : days.every(Boolean);
          return isTheDay && has(hour, time.getUTCHours()) && has(month, time.getUTCMonth() + 1);
        };
        let expected = later(NOW, HOUR);
        while (!matches(expected)) expected = later(expected, HOUR);
        expect(parseCron(`0 ${hour.text} ${day.text} ${month.text} ${weekday.text}`).after(NOW)).toEqual(
          expected,
        );
      },
    );
    fc.assert(agree, { seed: 20260101, numRuns: 200 });
  });

  it("finds the same moments backwards as forwards, around changes of the clock too", () => {
    const cron = fc.constantFrom("30 2 * * *", "0 1-3 * * sun", "*/20 * * * *", "@every 7h");
    const change = fc.constantFrom("2026-03-29T01:00:00Z", "2026-10-25T01:00:00Z");
    const offset = fc.integer({ min: -3 * HOUR, max: 3 * HOUR });
    const agree = fc.property(cron, change, offset, (text, moment, milliseconds) => {
      const schedule = parseCron(text, "Europe/Paris");
      const time = new Date(Date.parse(moment) + milliseconds);
      const latest = schedule.latest(time) as Date;
      expect(latest.getTime()).toBeLessThanOrEqual(time.getTime());
      expect(schedule.after(latest)).toEqual(schedule.after(time));
    });
    fc.assert(agree, { seed: 20260101, numRuns: 200 });
  });
});

describe("windowsAround", () => {
  it("counts a window that opens this very moment as the latest", () => {
    expect(windowsAround(parseCron("0 12 * * *"), HOUR, NOW)).toEqual({
      latest: { start: NOW, end: new Date("2026-01-01T13:00:00Z") },
      next: { start: new Date("2026-01-02T12:00:00Z"), end: new Date("2026-01-02T13:00:00Z") },
    });
  });
});
