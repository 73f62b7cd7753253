import { expect, it } from "vitest";
import { quietPeriod } from "./quiet-period.js";

it("a wait is told of soon when it is alone, later in a burst, and within a minute more in any burst", () => {
  expect([0, 1, 201, 100_000].map((open) => quietPeriod(5000, open))).toEqual([5000, 5000, 25_000, 65_000]);
});
