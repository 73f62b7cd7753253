import { availableParallelism } from "node:os";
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
    const jobs = Array.from({ length: availableParallelism() + 20 }, () =>
      generateKey(keySpec(), stop.signal),
    );
    stop.abort();

    const made = (await Promise.allSettled(jobs)).filter(({ status }) => status === "fulfilled");
    expect(made.length).toBeGreaterThan(0);
    expect(made.length).toBeLessThanOrEqual(availableParallelism());
    expect((await generateKey(keySpec())).spec).toEqual(keySpec());
  });
});
