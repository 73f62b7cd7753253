import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { generateKey, keySpec } from "./index.js";

describe("key generation", () => {
  it("fills in cert-manager's defaults and refuses other sizes", () => {
    expect(keySpec()).toEqual({ algorithm: "RSA", size: 2048 });
    expect(keySpec({ algorithm: "ECDSA" })).toEqual({ algorithm: "ECDSA", size: 256 });
    expect(() => keySpec({ size: 1024 })).toThrow("from 2048 to 8192");
    expect(() => keySpec({ algorithm: "ECDSA", size: 2048 })).toThrow("256, 384 or 521");
  });

  it("starts no more RSA jobs than there are cores, and drops those that wait when told to stop", async () => {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const jobs = Array.from({ length: availableParallelism() + 20 }, () =>
      generateKey(keySpec(), stop.signal),
    );
    await setImmediate();
    stop.abort();

    const made = (await Promise.allSettled(jobs)).filter(({ status }) => status === "fulfilled");
    expect(made.length).toBeGreaterThan(0);
    expect(made.length).toBeLessThanOrEqual(availableParallelism());
    expect((await generateKey(keySpec())).spec).toEqual(keySpec());
  });

  it("makes smaller keys while every slot for RSA-8192 is taken, and stops those when told to", async () => {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const flood = Promise.allSettled(
      Array.from({ length: 40 }, () => generateKey(keySpec({ size: 8192 }), stop.signal)),
    );
    const made = await Promise.all([2048, 3072].map((size) => generateKey(keySpec({ size }))));
    expect(made.map(({ spec }) => spec.size)).toEqual([2048, 3072]);

    stop.abort();
    expect((await flood).filter(({ status }) => status === "rejected").length).toBeGreaterThan(35);
  });
});
