import { expect, it } from "vitest";
import { StoreError } from "../store/store-error.js";
import { findStuckWork } from "./watchdog.js";

it.each([
  ["answers", async () => undefined, () => 0, "stuck"],
  ["forbids the read", () => Promise.reject(new StoreError("Forbidden", "no")), () => 0, "stuck"],
  ["is unreachable", () => Promise.reject(new StoreError("Unavailable", "down")), () => 0, undefined],
  ["is silent", () => new Promise(() => {}), () => 0, undefined],
  ["answers, and the work moves", async () => undefined, (check) => check, undefined],
])("work that does not end while the store %s", async (_, get, progressAt, verdict) => {
  const stop = new AbortController();
  const identity = {};
  let checks = 0;
  function dueWork() {
    if (++checks > 90) stop.abort();
    return [{ identity, progress: progressAt(checks), complaint: "stuck" }];
  }
  const options = { dueWork, timeout: 30, store: { get }, namespace: "default" };
  expect(await findStuckWork(options, stop.signal)).toBe(verdict);
});
