import { expect, it } from "vitest";
import { MINUTE, SECOND, systemClock } from "../../time/clock.js";
import { AnswerCache } from "./answer-cache.js";

function setUp(limits = { perSecond: 2, burst: 4, kept: 100 }) {
  const state = { time: 1e12, signatures: 0, fails: false };
  const cache = new AnswerCache({ ...systemClock, now: () => new Date(state.time) }, limits);
  const sign = async () => {
    if (state.fails) throw new Error("the token is away");
    return Buffer.from(`answer ${++state.signatures}`);
  };
  const get = async (key, ca = "ca") => (await cache.get(ca, `${ca} ${key}`, sign))?.response;
  const getMany = (from, count) => Promise.all(Array.from({ length: count }, (_, at) => get(from + at)));
  return { state, get, getMany };
}

it("signs once for requests that come together", async () => {
  const { get } = setUp();
  expect(await Promise.all([get("a"), get("a"), get("a")])).toEqual(["answer 1", "answer 1", "answer 1"]);
});

it("signs a burst and then at a fixed rate, for each CA apart", async () => {
  const { state, get, getMany } = setUp();
  await getMany(0, 50);
  expect(state.signatures).toBe(4);
  state.time += SECOND;
  await getMany(100, 50);
  expect(state.signatures).toBe(6);
  expect([await get(0), await get(0, "other")]).toEqual(["answer 1", "answer 7"]);
});

it("gives an ageing answer while its key is away, but none that is about to run out", async () => {
  const { state, get } = setUp();
  await get("a");
  state.fails = true;
  state.time += 40 * MINUTE;
  expect(await get("a")).toBe("answer 1");
  state.time += 19 * MINUTE;
  await expect(get("a")).rejects.toThrow("the token is away");
  state.fails = false;
  expect(await get("a")).toBe("answer 2");
});

it("forgets the oldest answers", async () => {
  const { get, getMany } = setUp({ perSecond: 10, burst: 10, kept: 2 });
  await getMany(0, 3);
  expect([await get(2), await get(0)]).toEqual(["answer 3", "answer 4"]);
});
