import { expect, it } from "vitest";
import { heapFlags } from "./heap.js";

const flags = (isBurst, ...sizes) => {
  const [young, old, oldUsed] = sizes.map((mebibytes) => mebibytes * 2 ** 20);
  return heapFlags({ isBurst, young, old, oldUsed });
};

it("widens the young generation in a burst and beside a large heap, up to a limit", () => {
  expect(flags(false, 2, 30, 20)).toContain("factor=1");
  expect(flags(true, 2, 30, 20)).toContain("factor=2");
  expect(flags(false, 2, 300, 290)).toContain("factor=2");
  expect(flags(true, 16, 300, 290)).toContain("factor=1");
});

it("compacts a large heap only while much of it is empty", () => {
  expect(flags(true, 2, 30, 10)).toContain("--no-optimize-for-size");
  expect(flags(true, 2, 300, 200)).toContain("--optimize-for-size");
  expect(flags(true, 2, 300, 290)).toContain("--no-optimize-for-size");
});
