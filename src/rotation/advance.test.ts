import { describe, expect, it } from "vitest";
import type { CaPath } from "../authority/trust/published-trust.js";
import { changeBy } from "../authority/trust/trust-change.js";
import { advance, react } from "./advance.js";
import { type RotationRecord, trustOf } from "./record.js";
import { settingsOf } from "./settings.js";

const at = (seconds: number) => new Date(seconds * 1000);
const ca = (fingerprint: string, expiry = 1e6) => [{ fingerprint, notAfter: at(expiry) }] as CaPath;
const [a, b, c] = [ca("a"), ca("b"), ca("c")];
const settings = { soak: 60_000, rate: 10, distrusted: [] };
const DONE = { isWaiting: false, hasOldLeaves: false };
const WAITING = { isWaiting: true, hasOldLeaves: false };

const record = (fields: Partial<RotationRecord>): RotationRecord => ({
  step: "Idle",
  since: at(0),
  active: a,
  former: [],
  retired: [],
  ...fields,
});
const trusted = (each: RotationRecord) =>
  changeBy([trustOf(each)])
    .add.map(({ fingerprint }) => fingerprint)
    .join("");

describe("a change of the CA's Secret", () => {
  it.each([
    ["starts Trust", {}, b, "Trust", a, "ab"],
    ["during Trust drops the CA that never signed", { step: "Trust", next: b }, c, "Trust", a, "ac"],
    [
      "during Reissue keeps all that signed",
      { step: "Reissue", active: b, former: [a] },
      c,
      "Trust",
      b,
      "abc",
    ],
    ["back during Trust undoes the rotation", { step: "Trust", next: b }, a, "Reissue", a, "a"],
    ["back to a retired CA trusts it again", { active: b, retired: ["a"] }, a, "Trust", b, "ba"],
  ])("%s", (_, before, candidate, step, active, roots) => {
    const after = react(record(before), candidate, settings, at(1));
    expect([after.step, after.active, trusted(after)]).toEqual([step, active, roots]);
    expect(changeBy([trustOf(after)]).retired.filter((each) => roots.includes(each))).toEqual([]);
  });
});

describe("waiting", () => {
  it("a soak starts again when something falls behind", () => {
    const soaking = advance(record({ step: "Trust", next: b }), DONE, settings, at(1));
    expect(advance(soaking, DONE, settings, at(60))).toBeUndefined();
    expect(advance(soaking, DONE, settings, at(61))).toMatchObject({
      step: "Reissue",
      active: b,
      former: [a],
    });
    expect(advance(soaking, WAITING, settings, at(61))).toMatchObject({
      step: "Trust",
      soakingSince: undefined,
    });
  });

  it("an old leaf that turns up during Retire is re-issued first", () => {
    const retiring = record({ step: "Retire", active: b, former: [a], soakingSince: at(0) });
    expect(advance(retiring, { isWaiting: true, hasOldLeaves: true }, settings, at(99))).toMatchObject({
      step: "Reissue",
      former: [a],
    });
  });

  it("Trust takes at most half of the old CA's time, and the old root goes when it expires", () => {
    const trusting = record({ step: "Trust", active: ca("a", 40), next: b });
    expect(react(trusting, b, settings, at(19))).toBeUndefined();
    const reissuing = react(trusting, b, settings, at(20));
    expect([reissuing.step, trusted(reissuing)]).toEqual(["Reissue", "ab"]);
    expect(react(reissuing, b, settings, at(39))).toBeUndefined();
    expect(react(reissuing, b, settings, at(40))).toMatchObject({ former: [], retired: ["a"] });
  });
});

it.each([
  ["certloom.dev/rotation-soak", "2d", "write 48h"],
  ["certloom.dev/rotation-soak", "-1s", "negative"],
  ["certloom.dev/rotation-deadline", "3d", "write 72h"],
  ["certloom.dev/rotation-pass-over", "Secret shop/web", "NAMESPACE/NAME"],
  ["certloom.dev/rotation-rate", "0", "whole number"],
  ["certloom.dev/rotation-distrust", "yes", "SHA-256"],
])("%s: %s is refused with the cure", (name, value, cure) => {
  expect(settingsOf({ name: "ca", annotations: { [name]: value } })).toMatch(new RegExp(`^${name}.*${cure}`));
});
