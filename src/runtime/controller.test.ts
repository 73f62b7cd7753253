import { Registry } from "prom-client";
import { expect, it, vi } from "vitest";
import { systemClock } from "../time/clock.js";
import { Controller } from "./controller.js";
import { createLog } from "./log.js";
import { syncMetrics } from "./metrics.js";
import { perTerm } from "./term.js";

/** A controller whose first reconcile of `slow` lasts until `finish` is called. */
function startController() {
  const reconciled = [];
  let finish;
  const slow = new Promise((resolve) => {
    finish = resolve;
  });
  const passesOf = perTerm(() => []);
  const spec = {
    name: "things",
    watches: [],
    async reconcile({ name }, signal) {
      reconciled.push(`${name} as pass ${passesOf(signal).push(name)}`);
      if (name === "slow") await slow;
    },
  };
  const controller = new Controller(spec, systemClock, createLog("silent"), syncMetrics(new Registry()));
  async function begin() {
    const term = new AbortController();
    const ended = controller.run(term.signal);
    await vi.waitFor(() => expect(controller.settled || controller.dueWork().length > 0).toBe(true));
    return { end: () => term.abort(), ended };
  }
  const reconciles = (...expected) => vi.waitFor(() => expect(reconciled).toEqual(expected));
  return { controller, begin, finish, reconciles };
}

it("goes on working when a reconcile of the term before ends late, and never overlaps with it", async () => {
  const { controller, begin, finish, reconciles } = startController();
  const first = await begin();
  controller.wake({ name: "slow" });
  await reconciles("slow as pass 1");
  first.end();

  const second = await begin();
  controller.wake({ name: "slow" });
  controller.wake({ name: "other" });
  await reconciles("slow as pass 1", "other as pass 1");

  finish();
  await first.ended;
  await reconciles("slow as pass 1", "other as pass 1", "slow as pass 2");
  controller.wake({ name: "later" });
  await reconciles("slow as pass 1", "other as pass 1", "slow as pass 2", "later as pass 3");
  second.end();
  await second.ended;
});
