import { expect, it } from "vitest";
import { LINES_PER_PART } from "../../src/authority/revocation/append-only-list.js";
import { loadRevocations } from "../../src/authority/revocation/index.js";
import { StoreError } from "../../src/store/store-error.js";
import { open } from "../folder/stores.js";
import { makeFolder } from "../harness/index.js";

const CA = "a".repeat(64);
const OTHER = "b".repeat(64);
const revokedAt = new Date("2025-01-02T03:04:05Z");
const entry = (serial, reason = "superseded") => ({ serial, revokedAt, reason });
const range = (from, count) => Array.from({ length: count }, (_, at) => entry((from + at).toString(16)));
const load = async (store) => (await loadRevocations(store, "cert-manager")).revocations;

it("keeps every revocation of writers that know nothing of each other, once, in parts of bounded size", async () => {
  const store = await open(makeFolder());
  const writers = await Promise.all([0, 1, 2, 3].map(() => load(store)));
  await Promise.all(writers.map((writer, at) => writer.revoke(CA, range(1 + at * 1000, 1500))));

  const stored = await load(store);
  const serials = stored.linesOf(CA).map((line) => line.split(" ")[0]);
  expect([serials.length, new Set(serials).size]).toEqual([4500, 4500]);
  expect(stored.partsOf(CA)).toHaveLength(Math.ceil(4500 / LINES_PER_PART));
  expect(stored.find(CA, "0x0FA0")).toEqual(entry("0fa0"));
  expect(stored.find(OTHER, "0fa0")).toBeUndefined();
});

it("adds nothing twice after a write that landed though it failed", async () => {
  const store = await open(makeFolder());
  const create = async (kind, object) => {
    await store.create(kind, object);
    throw new StoreError("Unavailable", "the answer was lost");
  };
  const stale = await load(store);
  const failing = await load({ list: (kind, selection) => store.list(kind, selection), create });
  await expect(failing.revoke(CA, range(1, 2500))).rejects.toThrow("the answer was lost");

  await stale.revoke(CA, range(1, 2500));
  expect((await load(store)).linesOf(CA)).toHaveLength(2500);
});

it("keeps the first time of a revocation, and changes its reason only to a compromise", async () => {
  const store = await open(makeFolder());
  for (const [year, reason] of ["superseded", "keyCompromise", "cessationOfOperation"].entries()) {
    await (await load(store)).revoke(CA, [{ serial: "0a", reason, revokedAt: new Date(`${2025 + year}`) }]);
  }
  expect((await load(store)).find(CA, "0a")).toMatchObject({
    reason: "keyCompromise",
    revokedAt: new Date("2025"),
  });
  await expect((await load(store)).revoke(CA, [entry("0a", "removeFromCRL")])).rejects.toThrow(
    "cannot be used",
  );
});

it("remembers compromised keys", async () => {
  const store = await open(makeFolder());
  await (await load(store)).markCompromised([CA], revokedAt);
  const stored = await load(store);
  expect([stored.isCompromised(CA), stored.isCompromised(OTHER)]).toEqual([true, false]);
});
