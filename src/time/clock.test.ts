import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { DAY, HOUR, MINUTE, SECOND, sleep, systemClock } from "./clock.js";
import { watchClockJumps } from "./clock-jumps.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

it("a sleep ends although the clock was set back by a day", async () => {
  const woke = vi.fn();
  void sleep(systemClock, 2 * SECOND).then(woke);
  vi.setSystemTime(Date.now() - DAY);
  await vi.advanceTimersByTimeAsync(SECOND);
  expect(woke).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(2 * SECOND);
  expect(woke).toHaveBeenCalled();
});

it.each([DAY, -DAY, MINUTE])("a jump of %i ms is noticed once, within a minute", async (by) => {
  const jumped = vi.fn();
  const stop = new AbortController();
  const watching = watchClockJumps(jumped, stop.signal);
  await vi.advanceTimersByTimeAsync(HOUR);
  expect(jumped).not.toHaveBeenCalled();

  vi.setSystemTime(Date.now() + by);
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(jumped.mock.calls).toEqual([[by]]);
  stop.abort();
  await watching;
});
