import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { expect, it } from "vitest";
import { layoutUnder } from "../../src/ingress/haproxy/layout.js";
import { Master } from "../../src/ingress/haproxy/master.js";
import { Ingresses } from "../harness/haproxy.js";
import { eventually, isListening, listen, onCleanup } from "../harness/index.js";

/** A HAProxy with a request in hand, which stays open until the test answers it. */
async function startWithRequest() {
  const proxy = new Ingresses();
  const layout = layoutUnder(proxy.prefix);
  const slow = createServer();
  for (const file of [layout.configFile, layout.masterSocket]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(
    layout.configFile,
    `global\n maxconn 100\nlisten slow\n mode http\n bind 127.0.0.1:${proxy.httpPort}\n server slow 127.0.0.1:${await listen(slow)}\n`,
  );
  const lines: string[] = [];
  const record = (_fields, line) => lines.push(line);
  const master = new Master(layout, false, { warn: record, debug: record }, () => undefined);
  onCleanup(() => master.stop(0));
  await master.load(new AbortController().signal);
  await eventually(() => isListening(proxy.httpPort));

  const answer = proxy.get("http://slow.test/").catch((error) => ({ body: error.message }));
  const [, response] = await once(slow, "request");
  return { master, lines, answer, response };
}

it("finishes a request that a replaced worker holds, however soon after the reload it is stopped", async () => {
  for (let round = 0; round < 10; round++) {
    const { master, lines, answer, response } = await startWithRequest();
    // In every second round the stop comes while the master is still loading.
    await master.load(round % 2 ? AbortSignal.abort() : new AbortController().signal).catch(() => undefined);

    const stopped = master.stop(60_000);
    await eventually(() => expect(lines.join("\n")).toMatch(/Current worker .* exited/));
    response.end("finished");
    expect((await answer).body).toBe("finished");
    await stopped;
    expect(lines.join("\n")).toMatch(/Current worker .* exited with code 0/);
    expect(lines.filter((line) => line.includes("Exiting Master process"))).toHaveLength(1);
  }
});

it("cuts a request that outlasts the grace period, and ends", async () => {
  const { master, answer } = await startWithRequest();
  await master.stop(200);
  expect((await answer).body).toMatch(/hang up|ECONNRESET/);
});
