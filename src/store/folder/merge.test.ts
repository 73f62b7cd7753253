import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { asJson } from "../../api/json.js";
import { applyFields } from "./field-ownership.js";
import { mergeEdit, mergePatch } from "./merge.js";

const seeded = { seed: 1, numRuns: 500 };

/** Few names, so that two values meet in the same fields. */
const mapOf = <T>(value: fc.Arbitrary<T>, ...names: string[]) =>
  fc
    .array(fc.tuple(fc.constantFrom(...names), value), { minLength: 1, maxLength: 3 })
    .map(Object.fromEntries);
const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(2), { maxLength: 2 }));
const inner = fc.oneof(leaf, mapOf(fc.oneof(leaf, mapOf(leaf, "a", "b")), "a", "b", "__proto__"));
const ours = mapOf(inner, "a", "b", "constructor");
const theirs = mapOf(inner, "x", "y");

describe("an edit of a manifest", () => {
  it("gives the new manifest, beside whatever others wrote", () => {
    const property = fc.property(ours, ours, theirs, (before, after, written) => {
      expect(asJson(mergeEdit({ ...before, ...written }, before, after))).toEqual({ ...after, ...written });
    });
    fc.assert(property, seeded);
  });
});

describe("a merge patch", () => {
  it("does the same when sent twice, and is taken back by nulls", () => {
    const property = fc.property(theirs, ours, ours, (target, first, second) => {
      const patched = mergePatch(mergePatch(target, first), second);
      expect(patched).toMatchObject(target);
      expect(mergePatch(patched, second)).toEqual(patched);
      expect(mergePatch(patched, { a: null, b: null, constructor: null })).toEqual(target);
    });
    fc.assert(property, seeded);
  });
});

describe("an apply", () => {
  it("leaves of each owner just the fields that it sent last", () => {
    const blank = { apiVersion: "v1", kind: "Thing", metadata: { name: "a" } };
    const turn = fc.oneof(fc.tuple(fc.constant("we"), ours), fc.tuple(fc.constant("they"), theirs));
    const property = fc.property(fc.array(turn, { minLength: 1, maxLength: 5 }), (turns) => {
      const applied = turns.reduce(
        (object, [fieldOwner, spec]) => applyFields(object, { spec }, { fieldOwner }),
        blank,
      );
      const { we, they } = Object.fromEntries(turns);
      expect(asJson(applied.spec)).toEqual({ ...we, ...they });
    });
    fc.assert(property, seeded);
  });
});
