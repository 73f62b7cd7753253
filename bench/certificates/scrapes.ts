import { setTimeout } from "node:timers/promises";
import type { Certloom } from "../../test/harness/index.js";
import { secondsFor } from "../frame/benchmark.js";

const INTERVAL = 30_000;

/** Reads `/metrics` to its end without keeping it, and gives its size in bytes. */
async function scrape({ url }: Certloom): Promise<number> {
  let bytes = 0;
  for await (const chunk of (await fetch(`${url}/metrics`)).body) bytes += chunk.length;
  return bytes;
}

/** Scrapes every 30 seconds, as Prometheus does, for as long as the operator runs. */
export async function keepScraping(operator: Certloom): Promise<void> {
  while (operator.running) {
    await setTimeout(INTERVAL, undefined, { ref: false });
    await scrape(operator).catch((error) => {
      if (operator.running) console.error("  a scrape failed:", error.message);
    });
  }
}

/**
 * Times one scrape. Meanwhile `/healthz` is asked without a pause, and its slowest answer is an upper
 * bound of the longest stall of the operator's event loop.
 */
export async function timeScrape(operator: Certloom) {
  const ask = async () => (await fetch(`${operator.url}/healthz`)).text();
  await ask();
  let [isScraping, stall, bytes] = [true, 0, 0];
  const asking = (async () => {
    while (isScraping) stall = Math.max(stall, await secondsFor(ask));
  })();
  const seconds = await secondsFor(async () => {
    bytes = await scrape(operator);
  });
  isScraping = false;
  await asking;
  return { seconds, stall, bytes };
}
