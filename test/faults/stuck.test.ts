import { expect, it, onTestFinished, vi } from "vitest";
import { Lease, Secret } from "../../src/api/kubernetes/core.js";
import { unlessAborted } from "../../src/runtime/abort.js";
import { serveHealth } from "../../src/runtime/health-server.js";
import { createLog } from "../../src/runtime/log.js";
import { Runtime } from "../../src/runtime/runtime.js";
import { openFolderStore } from "../../src/store/folder/folder-store.js";
import { MINUTE } from "../../src/time/clock.js";
import { eventually, freePort, tempDir } from "../harness/index.js";

const log = createLog("silent");
const oneObject = {
  loaded: async () => {},
  follow(wake) {
    wake({ namespace: "shop", name: "web" });
    return () => {};
  },
};

it("a stuck leader hands the Lease to the standby and fails /healthz; waiting for a CA is not being stuck", async () => {
  const state = tempDir();
  const store = await openFolderStore({ state, kinds: [Lease, Secret], log });
  const stop = new AbortController();
  const running = [];
  onTestFinished(async () => {
    stop.abort();
    await Promise.all(running);
    await store.close();
  });

  const hang = (_, term) => unlessAborted(term);
  function replica(reconcile) {
    const election = { lease: { namespace: "default", name: "test" }, leaseDuration: 60 * MINUTE };
    const runtime = new Runtime({
      store,
      log,
      election: { ...election, retryPeriod: 100 },
      stallTimeout: 1000,
    });
    runtime.controller({ name: "orders", watches: [oneObject], reconcile: hang, longRunning: true });
    runtime.controller({ name: "things", watches: [oneObject], reconcile });
    const address = { host: "127.0.0.1", port: freePort() };
    runtime.task({ everyReplica: true, run: (signal) => serveHealth(runtime, address, signal) });
    running.push(runtime.run(stop.signal));
    return { runtime, get: (path) => fetch(`http://127.0.0.1:${address.port}${path}`) };
  }

  const leader = replica(hang);
  await eventually(async () => {
    const metrics = await leader.runtime.metrics.metrics();
    expect(metrics).toContain('certloom_workqueue_depth{controller="things"} 1');
    expect(metrics).toMatch(/certloom_workqueue_oldest_item_age_seconds\{controller="things"\} \d+\.\d/);
  });
  const done = vi.fn();
  const standby = replica(done);
  await eventually(() => expect(done).toHaveBeenCalled());

  const health = await leader.get("/healthz");
  expect([health.status, await health.text()]).toEqual([
    503,
    "no progress for 1s: things has not finished with shop/web\n",
  ]);
  expect(await (await leader.get("/metrics")).text()).toContain("certloom_stalled 1");
  expect([leader.runtime.leading, (await standby.get("/healthz")).status]).toEqual([false, 200]);
});
