import fc from "fast-check";
import { expect, it } from "vitest";
import { fittedName, generatedName } from "./generated-name.js";
import { objectName } from "./schema/metadata.js";

const label = fc.stringMatching(/^[a-z0-9]([-a-z0-9]{0,20}[a-z0-9])?$/);
const names = fc.array(label, { minLength: 1, maxLength: 10, size: "max" }).map((labels) => labels.join("."));

it("makes valid names within the limit, which differ where their stems or identities do", () => {
  const property = fc.property(names, fc.integer({ min: 20, max: 253 }), (name, limit) => {
    const made = [
      fittedName(name, limit),
      fittedName(`${name}0`, limit),
      generatedName(name, [1], limit),
      generatedName(name, [2], limit),
    ];
    expect(made.filter((each) => each.length > limit || !objectName.safeParse(each).success)).toEqual([]);
    expect(new Set(made).size).toBe(made.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
