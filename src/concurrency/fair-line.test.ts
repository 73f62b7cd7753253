import { describe, expect, it } from "vitest";
import { FairLimit } from "./fair-limit.js";
import { FairLine } from "./fair-line.js";

const place = (tenant, priority = "ordinary") => ({ tenant, priority });
const takeAll = (line) => Array.from({ length: line.size }, () => line.take());

describe("a fair line", () => {
  it("lets tenants take turns, each in its own order", () => {
    const line = new FairLine();
    for (const item of ["a1", "a2", "a3", "b1", "c1", "b2"]) line.add(item, place(item[0]));
    expect(takeAll(line)).toEqual(["a1", "b1", "c1", "a2", "b2", "a3"]);
  });

  it("keeps a tenant's order while items leave the line and come back", () => {
    const line = new FairLine();
    const items = Array.from({ length: 1000 }, (_, index) => index);
    for (const item of items) line.add(item, place("a"));
    for (const _ of items.slice(0, 900)) line.take();
    line.delete(900);
    line.delete(950);
    for (const item of [950, 0]) line.add(item, place("a"));
    expect(takeAll(line)).toEqual([...items.slice(901, 950), ...items.slice(951), 950, 0]);
  });

  it("serves higher priorities first, and never lowers an item's", () => {
    const line = new FairLine();
    line.add("new", place("a"));
    line.add("expiring", place("a"));
    line.add("expiring", place("a", "expiring"));
    line.add("begun", place("b", "urgent"));
    line.add("begun", place("b"));
    expect(takeAll(line)).toEqual(["begun", "expiring", "new"]);
  });

  it.each([
    ["urgent", "expiring"],
    ["urgent", "ordinary"],
    ["expiring", "ordinary"],
  ])("does not let one tenant's %s flood starve another's %s item", (high, low) => {
    const line = new FairLine();
    for (let item = 0; item < 1000; item++) line.add(item, place("flood", high));
    line.add("other", place("other", low));
    expect(takeAll(line).slice(0, 8)).toContain("other");
  });
});

it("a fair limit gives a free slot to the next tenant, and skips a task that was called off", async () => {
  const limit = new FairLimit(1);
  const ran = [];
  const run = (name, signal?) => limit.run(place(name[0]), async () => ran.push(name), signal);
  const calledOff = new AbortController();
  const tasks = [run("a1"), run("a2", calledOff.signal), run("a3"), run("a4"), run("b1")];
  calledOff.abort();

  expect((await Promise.allSettled(tasks))[1].status).toBe("rejected");
  expect(ran).toEqual(["a1", "b1", "a3", "a4"]);
});
