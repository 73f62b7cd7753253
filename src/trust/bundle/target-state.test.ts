import { describe, expect, it } from "vitest";
import { stepToClear, stepToFill } from "./target-state.js";

const LABEL = "metadata.labels/trust.cert-manager.io/bundle";
const wanted = new Map([
  [LABEL, "1"],
  ["data/ca.crt", "2"],
]);
const synced = {
  resourceVersion: "1",
  hashes: wanted,
  applied: [...wanted.keys()],
  controller: { isBundle: true, uid: "u" },
};
const shared = { ...synced, hashes: new Map([...wanted, ["data/theirs", "3"]]) };

describe("a Bundle's target", () => {
  it.each([
    ["is up to date", synced, { kind: "none" }],
    [
      "has somebody's label",
      { ...synced, hashes: new Map([...wanted, ["metadata.labels/a", "3"]]) },
      { kind: "none" },
    ],
    [
      "belongs to an earlier Bundle",
      { ...synced, controller: { isBundle: true, uid: "old" } },
      { kind: "apply", owned: true },
    ],
    ["has gained somebody's key", shared, { kind: "apply", owned: false }],
    ["is shared and has no owner", { ...shared, controller: undefined }, { kind: "none" }],
    ["has another controller", { ...synced, controller: { isBundle: false, uid: "x" } }, { kind: "none" }],
  ])("that %s gets the right step", (_, state, step) => {
    expect(stepToFill(state, wanted, "u")).toEqual(step);
  });

  it("is cleared only if we wrote it, and outlives a Bundle that orphaned it", () => {
    expect(stepToClear(synced, true).kind).toBe("delete");
    expect(stepToClear(shared, false).kind).toBe("withdraw");
    expect(stepToClear({ ...synced, applied: [] }, true).kind).toBe("none");
    expect(stepToClear({ ...synced, controller: undefined }, false).kind).toBe("none");
  });
});
