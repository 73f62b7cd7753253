import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { Batches } from "./batches.js";

/** Three tasks under way, on a clock whose timer fires only when told to. */
function threeTasks() {
  const timers = new Set<() => void>();
  const clock = {
    now: () => new Date(0),
    at: (_, action) => timers.add(action) && (() => timers.delete(action)),
  };
  const batches = new Batches(clock, 2000);
  const settled = [];
  const tasks = [0, 1, 2].map((index) => {
    const task = {};
    batches
      .run(() => new Promise((resolve, reject) => Object.assign(task, { resolve, reject })))
      .then(
        () => settled.push(index),
        () => settled.push(`${index} failed`),
      );
    return task;
  });
  const after = async (action) => {
    action();
    await setImmediate();
    return settled.toSorted();
  };
  return { tasks, timers, after };
}

it("gives the results of overlapping tasks together, failures too", async () => {
  const { tasks, timers, after } = threeTasks();
  expect(await after(tasks[0].resolve)).toEqual([]);
  expect(await after(tasks[1].reject)).toEqual([]);
  expect(await after(tasks[2].resolve)).toEqual([0, "1 failed", 2]);
  expect(timers.size).toBe(0);
});

it("does not let a slow task hold a result past the longest hold", async () => {
  const { tasks, timers, after } = threeTasks();
  await after(tasks[0].resolve);
  expect(await after([...timers][0])).toEqual([0]);
});
