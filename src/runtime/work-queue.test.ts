import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { DAY, later, MINUTE, systemClock } from "../time/clock.js";
import { WorkQueue } from "./work-queue.js";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A queue whose work takes ten milliseconds a key. */
function slowQueue(concurrency, isExpiring?) {
  const started = [];
  const queue = new WorkQueue(
    systemClock,
    concurrency,
    async (key) => {
      started.push(key);
      await new Promise((resolve) => setTimeout(resolve, 10));
    },
    isExpiring,
  );
  return { queue, started };
}

describe("the work queue", () => {
  it("never works on a key twice at once, and works on it once more if it was added meanwhile", async () => {
    const { queue, started } = slowQueue(4);
    queue.add("a");
    await vi.advanceTimersByTimeAsync(2);
    queue.add("a");
    queue.add("a");
    await vi.advanceTimersByTimeAsync(2);
    expect(started).toEqual(["a"]);

    await vi.runAllTimersAsync();
    expect(started).toEqual(["a", "a"]);
  });

  it("takes urgent keys first", async () => {
    const { queue, started } = slowQueue(1);
    for (const key of ["a", "b", "c"]) queue.add(key);
    queue.add("c", true);
    await vi.runAllTimersAsync();
    expect(started).toEqual(["c", "a", "b"]);
  });

  it("takes keys close to expiry first, and then the namespaces in turn", async () => {
    const { queue, started } = slowQueue(1, (key) => key === "a/expiring");
    for (const key of ["a/1", "a/2", "a/3", "a/expiring", "b/1"]) queue.add(key);
    await vi.runAllTimersAsync();
    expect(started).toEqual(["a/expiring", "a/1", "b/1", "a/2", "a/3"]);
  });

  it("keeps a timer that is longer than Node's own can be", async () => {
    const { queue, started } = slowQueue(1);
    queue.schedule("a", later(new Date(), 400 * DAY));
    vi.advanceTimersByTime(399 * DAY);
    await vi.advanceTimersByTimeAsync(20);
    expect(started).toEqual([]);

    await vi.advanceTimersByTimeAsync(DAY + 20);
    expect(started).toEqual(["a"]);
  });

  it("finishes the work in hand when it stops, and starts no more", async () => {
    const { queue, started } = slowQueue(1);
    queue.add("a");
    queue.add("b");
    queue.schedule("c", later(new Date(), 5));
    await vi.advanceTimersByTimeAsync(2);
    await Promise.all([queue.stop(), vi.runAllTimersAsync()]);
    expect([started, queue.depth]).toEqual([["a"], 0]);
  });
});

it("holds one timer for thousands of keys that are due in days, and takes up each on time", async () => {
  const late = [];
  const dueAt = (key) => start + 2 * DAY + Number(key) * MINUTE;
  const start = Date.now();
  const queue = new WorkQueue(systemClock, 1, async (key) => late.push(Date.now() - dueAt(key)));
  for (let key = 0; key < 2000; key++) queue.schedule(String(key), new Date(dueAt(key)));
  for (let key = 200; key < 2000; key++) queue.schedule(String(key), undefined);
  expect(vi.getTimerCount()).toBe(1);

  await vi.advanceTimersByTimeAsync(4 * DAY);
  expect(late).toHaveLength(200);
  expect(late.filter((by) => by < 0 || by > 10)).toEqual([]);
  expect(vi.getTimerCount()).toBe(0);
});

it("holds one timer for many keys that are due within the hour, even after one that is due in days", async () => {
  const { queue, started } = slowQueue(100);
  queue.schedule("last", later(new Date(), 30 * DAY));
  for (let key = 0; key < 50; key++) queue.schedule(String(key), later(new Date(), 50 * MINUTE));
  expect(vi.getTimerCount()).toBe(1);

  await vi.advanceTimersByTimeAsync(50 * MINUTE - 1);
  expect(started).toEqual([]);
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(started).toHaveLength(50);
  await vi.advanceTimersByTimeAsync(30 * DAY);
  expect(started.at(-1)).toBe("last");
});
