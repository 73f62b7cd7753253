import { expect, it } from "vitest";
import { eventually } from "./eventually.js";

it.each([false, undefined, null])("does not take %s for success", async (result) => {
  const outcome = await eventually(() => result, { timeout: 20 }).catch(String);
  expect(outcome).toContain(`Still ${result}`);
});

it("waits until a lookup finds something, or an assertion holds", async () => {
  let tries = 0;
  expect(await eventually(() => [undefined, undefined, 0][tries++])).toBe(0);
  await eventually(() => {
    expect(tries++).toBe(5);
  });
});
