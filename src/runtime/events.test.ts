import { setImmediate } from "node:timers/promises";
import { expect, it, vi } from "vitest";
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

it("tells of a burst in few Events that name every object, and of a lone object and each warning alone", async () => {
  const written = [];
  const events = new StoredEvents(
    { create: async (_, event) => written.push(event) },
    systemClock,
    createLog("silent"),
  );
  const lone = { kind: "Certificate", metadata: { namespace: "bank", name: "lone" } };
  for (let index = 0; index < 5000; index++) {
    events.routine(certificate(index), "Issuing", "Issued");
    if (index === 500) events.routine(lone, "Issuing", "Issued");
  }
  events.flush();
  for (let index = 0; index < 5000; index++) events.warning(certificate(index), "Failed", "refused");
  await vi.waitFor(() => expect(events.settled).toBe(true), { timeout: 60_000 });

  const of = (type, namespace) =>
    written.filter((event) => event.type === type && event.metadata.namespace === namespace);
  const named = of("Normal", "shop").flatMap(({ involvedObject, message }) => [
    involvedObject.name,
    ...(message.match(/web-\d+/g) ?? []),
  ]);
  expect(named).toEqual(Array.from({ length: 5000 }, (_, index) => `web-${index}`));
  expect(of("Normal", "shop").length).toBeLessThan(100);
  expect(of("Normal", "bank")).toMatchObject([{ involvedObject: { name: "lone" }, message: "Issued" }]);
  expect(of("Warning", "shop")).toHaveLength(5000);
});
