import { describe, expect, it } from "vitest";
import { AcmeError } from "../../acme/acme-error.js";
import { nextPoll } from "../../acme/polling.js";
import { Order } from "../../api/acme/order.js";
import { StoreError } from "../../store/store-error.js";
import { retryTime } from "../../time/backoff.js";
import { ThrottledError } from "./dns01/provider.js";
import { ServerWaits, setback } from "./waits.js";

const now = new Date("2030-01-01T00:00:00.400Z");
const inSeconds = (seconds) => new Date(now.getTime() + seconds * 1000);
const refusal = (status, type?, retryAt?) =>
  new AcmeError(status, { type: type && `urn:ietf:params:acme:error:${type}`, detail: "no" }, retryAt);

describe("waits", () => {
  it.each([
    ["120", inSeconds(120)],
    ["Tue, 01 Jan 2030 03:00:00 GMT", new Date("2030-01-01T03:00:00Z")],
    ["soon", undefined],
  ])("reads Retry-After: %s", (header, time) => expect(retryTime(header, now)).toEqual(time));

  it.each([
    refusal(429, "rateLimited", inSeconds(3600)),
    refusal(503, undefined, inSeconds(3600)),
    new ThrottledError("slow down", inSeconds(3600)),
  ])("keeps the wait for $message across a restart, until it is over or the spec changes", async (error) => {
    const order = { metadata: { name: "web", uid: "1", generation: 1 } };
    const store = { patch: async (_kind, _ref, { metadata }) => Object.assign(order.metadata, metadata) };
    const startedAt = (time) => new ServerWaits({ store, clock: { now: () => time } });
    await startedAt(now).keep(Order, order, setback(error, 1, now));

    const againAt = new Date("2030-01-01T01:00:01Z");
    expect(startedAt(now).of(order)?.againAt).toEqual(againAt);
    expect(startedAt(againAt).of(order)).toBeUndefined();
    expect(startedAt(now).of({ metadata: { ...order.metadata, generation: 2 } })).toBeUndefined();
  });

  it("keeps a wait in memory where it has no right to store it", async () => {
    const order = { metadata: { name: "web", uid: "1" } };
    const store = { patch: () => Promise.reject(new StoreError("Forbidden", "no")) };
    const waits = new ServerWaits({ store, clock: { now: () => now } });
    await waits.keep(Order, order, setback(refusal(429, "rateLimited", inSeconds(600)), 1, now));
    expect(waits.of(order)?.againAt).toEqual(inSeconds(600.6));
  });

  it("waits longer each time for a rate limit that names no end", () => {
    const waits = [1, 4, 20].map((failures) => setback(refusal(429), failures, now).againAt);
    expect(waits).toEqual([10.6, 80.6, 3600.6].map(inSeconds));
  });

  it("polls when the server asks, but at least every two minutes", () => {
    expect(nextPoll(1, inSeconds(3), now).againAt).toEqual(inSeconds(3));
    expect(nextPoll(1, inSeconds(86_400), now).againAt).toEqual(inSeconds(120));
  });

  it.each([
    [400, "rejectedIdentifier", true],
    [404, undefined, true],
    [403, undefined, false],
    [400, "badNonce", false],
    [403, "rateLimited", false],
    [500, "serverInternal", false],
  ])("takes HTTP %i with the problem %s for final: %s", (status, type, final) => {
    expect(refusal(status, type).isFinal).toBe(final);
  });
});
