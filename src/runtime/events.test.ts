import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { systemClock } from "../time/clock.js";
import { StoredEvents } from "./events.js";
import { createLog } from "./log.js";

/** A recorder on a store that never answers, and the reasons of the Events that it has begun to write. */
function onSlowStore() {
  const begun = [];
  const store = { create: (_, { reason }) => new Promise(() => begun.push(reason)) };
  return { events: new StoredEvents(store, systemClock, createLog("silent")), begun };
}

const certificate = (index) => ({
  kind: "Certificate",
  metadata: { namespace: "shop", name: `web-${index}` },
});

it("writes normal Events one at a time, and a warning without waiting for them", async () => {
  const { events, begun } = onSlowStore();
  for (let index = 0; index < 50; index++) events.normal(certificate(index), "Issuing", "issued");
  events.warning(certificate(0), "Failed", "refused");
  await setImmediate();
  expect(begun.toSorted()).toEqual(["Failed", "Issuing"]);
  expect(events.settled).toBe(false);
});

it("writes several at a time before so many wait that some would be dropped", async () => {
  const { events, begun } = onSlowStore();
  for (let index = 0; index < 2000; index++) events.normal(certificate(index), "Issuing", "issued");
  await setImmediate();
  expect(begun.length).toBeGreaterThan(10);
});
