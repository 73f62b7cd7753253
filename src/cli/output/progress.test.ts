import { afterEach, expect, it, vi } from "vitest";
import { showProgress } from "./progress.js";

afterEach(() => vi.unstubAllEnvs());

function drawnOn(isTTY: boolean) {
  vi.stubEnv("TERM", "xterm");
  const write = vi.fn();
  const progress = showProgress("Renewed", { isTTY, columns: 13, write });
  progress.update(1, 3);
  progress.clear();
  return write.mock.calls.flat();
}

it("draws one line that fits the terminal, and takes it away", () => {
  expect(drawnOn(true)).toEqual(["\r\x1b[KRenewed: 1/3", "\r\x1b[K"]);
});

it("writes nothing to a pipe", () => {
  expect(drawnOn(false)).toEqual([]);
});
