import { describe, expect, it, vi } from "vitest";
import { memo } from "./memo.js";

describe("memo", () => {
  it("computes once for each key", () => {
    const read = vi.fn((text: string) => ({ text }));
    const remembered = memo(String, read);
    expect(remembered("a")).toBe(remembered("a"));
    expect(remembered("b")).toEqual({ text: "b" });
    expect(read).toHaveBeenCalledTimes(2);
  });

  it.each([
    ["many small", 600, 1],
    ["a few large", 4, 500_000],
  ])("forgets after %s arguments", (_, count, size) => {
    const remembered = memo(String, (text: string) => ({ text }));
    const first = remembered("first");
    for (let index = 0; index < count; index += 1) remembered(String(index).repeat(size));
    expect(remembered("first")).not.toBe(first);
  });
});
