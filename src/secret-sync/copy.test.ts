import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { copyName, gatherClaim } from "./claims.js";
import { copyMarks, copyStep, digestOf, isOurCopy, winningClaim } from "./copy.js";

const first = gatherClaim({ namespace: "a", name: "b-c" }, "edge", "Cilium");
const second = gatherClaim({ namespace: "a-b", name: "c" }, "edge", "Cilium");

describe("a copy", () => {
  it("has a name that no other source's copy has", () => {
    const source = fc.record({
      namespace: fc.stringMatching(/^a(-a){0,2}$/),
      name: fc.stringMatching(/^(a{250})?a([-.]a){0,2}$/),
    });
    const property = fc.property(source, source, (one, other) => {
      expect(copyName(one).length).toBeLessThanOrEqual(253);
      expect(copyName(one) === copyName(other)).toBe(
        one.namespace === other.namespace && one.name === other.name,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it("stays with the source that it has, whichever claim sorts first", () => {
    for (const claim of [first, second]) {
      expect(winningClaim([first, second], { name: "a-b-c", ...copyMarks(claim, "us") })).toBe(claim);
    }
  });

  it("is ours by our label, or by Cilium's while it is wanted, and never with another program's", () => {
    const { "certloom.dev/copied-by": _, ...labels } = copyMarks(first, "us").labels;
    expect(isOurCopy({ name: "a-b-c", ...copyMarks(first, "us") }, "us", [])).toBe(true);
    expect(isOurCopy({ name: "a-b-c", ...copyMarks(first, "them") }, "us", [first])).toBe(false);
    expect(isOurCopy({ name: "a-b-c", labels }, "us", [first])).toBe(true);
    expect(isOurCopy({ name: "a-b-c", labels }, "us", [])).toBe(false);
  });

  it.each([
    [{ data: { b: "Yg==", a: "YQ==" }, type: "Opaque" }, "none"],
    [{ data: { a: "YQ==" } }, "patch"],
    [{ data: { a: "YQ==" }, immutable: true }, "recreate"],
    [{ data: { a: "YQ==", b: "Yg==" }, type: "example.com/other" }, "recreate"],
  ])("that is %j needs the step %s", (fields, step) => {
    const digest = (more) => digestOf({ apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, ...more });
    expect(copyStep(digest({ data: { a: "YQ==", b: "Yg==" } }), digest(fields), true)).toBe(step);
  });
});
