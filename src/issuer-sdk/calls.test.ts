import { expect, it, vi } from "vitest";
import { HOUR, systemClock } from "../time/clock.js";
import { Calls } from "./calls.js";

it.each([
  { changed: true, wakes: 1 },
  { changed: false, wakes: 0 },
])(
  "asks for $wakes more calls if changed is $changed between a call's end and its result's reading",
  async ({ changed, wakes }) => {
    const ref = { name: "request" };
    const calls = new Calls(systemClock, HOUR);
    const wake = vi.fn();
    calls.follow(wake);
    calls.start(ref, { subject: "1", lane: "issuer", run: async () => "stale" });
    await vi.waitFor(() => expect(wake).toHaveBeenCalled());

    if (changed) calls.noting(wake)(ref);
    expect(calls.progress(ref, "1")).toEqual({ value: "stale" });
    wake.mockClear();
    calls.settle(ref);
    expect(wake).toHaveBeenCalledTimes(wakes);
  },
);
