import { Counter, Registry } from "prom-client";
import { describe, expect, it } from "vitest";
import { metricsText, sampledGauge, samplesOf } from "./metrics.js";

async function scrape(registry) {
  let text = "";
  for await (const slice of metricsText(registry)) text += slice;
  return text;
}

describe("the text of /metrics", () => {
  it("is what prom-client writes", async () => {
    const registry = new Registry();
    new Counter({ name: "calls", help: "Calls.", registers: [registry] }).inc();
    sampledGauge(registry, "bare", "No labels.", () => [{ labels: {}, value: 1.5 }]);
    sampledGauge(registry, "odd", "Odd labels.", async () => [{ labels: { a: 'x"\\\n', b: "" }, value: 2 }]);
    expect((await scrape(registry)).trim()).toBe((await registry.metrics()).trim());
  });

  it.each([
    ["a series each", (index) => ({ labels: { index: String(index) }, value: 1 }), 100_000],
    ["no series", () => undefined, 0],
    ["an empty list of series", () => [], 0],
  ])("looks at no more than 500 of 100,000 objects with %s in one turn", async (_, sample, series) => {
    const registry = new Registry();
    const inTurn = [0];
    sampledGauge(registry, "many", "Many.", () =>
      samplesOf(Array(100_000).keys(), (index) => {
        inTurn[0] += 1;
        return sample(index);
      }),
    );
    const turn = () => {
      inTurn.unshift(0);
      next = setImmediate(turn);
    };
    let next = setImmediate(turn);

    const text = await scrape(registry);
    clearImmediate(next);
    expect(text.match(/^many\{/gm) ?? []).toHaveLength(series);
    expect(Math.max(...inTurn)).toBe(500);
  });
});
