import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { caIssuer, certificate } from "../test/certificates/objects.js";
import { type Folder, freePort, makeCA, makeFolder, startCertloom } from "../test/harness/index.js";
import { POLICY } from "./certificates/workload.js";
import { median, type Scenarios } from "./frame/benchmark.js";

const PATIENCE = { timeout: 3_600_000, interval: 2000 };

/** Starts `certloom local`. `cpu` is what it has used once `count` Certificates are Ready and no queue holds work. */
async function startAndSettle({ manifests, state }: Folder, count: number) {
  const program = startCertloom([
    "local",
    manifests,
    "--state",
    state,
    "--listen",
    `127.0.0.1:${freePort()}`,
  ]);
  await program.ready(PATIENCE);
  await program.until(() => readdirSync(join(state, "secrets", "default")).length > count, PATIENCE);
  let cpu = 0;
  await program.until(async () => {
    // A scrape costs CPU too, so there is none until the program seems to rest.
    cpu = program.cpuSeconds();
    await setTimeout(2000);
    if (program.cpuSeconds() - cpu > 0.05) return false;
    const metrics = await program.metrics();
    const ready = metrics.match(/^certmanager_certificate_ready_status\{.*condition="True"\} 1$/gm) ?? [];
    return ready.length === count && !/^certloom_workqueue_depth\{.*\} [1-9]/m.test(metrics);
  }, PATIENCE);
  return { program, cpu };
}

export const scenarios: Scenarios = {
  async scale({ small, report }) {
    const count = small ? 200 : 10_000;
    const folder = makeFolder({ "issuer.yaml": [...caIssuer(await makeCA()), POLICY] });
    for (let index = 0; index < count; index++)
      folder.write(`site-${index}.yaml`, certificate(`site-${index}`));

    let { program, cpu: issuing } = await startAndSettle(folder, count);
    report({ what: `CPU for issuing ${count} P-256 Certificates`, value: issuing, unit: "s" });

    const restarts: number[] = [];
    const rests: number[] = [];
    const rest = small ? 2 : 100;
    for (let round = 0; round < (small ? 1 : 3); round++) {
      await program.stop();
      const restarted = await startAndSettle(folder, count);
      program = restarted.program;
      restarts.push(restarted.cpu);

      const before = program.cpuSeconds();
      await setTimeout(rest * 1000);
      rests.push((program.cpuSeconds() - before) / rest);
    }
    report({ what: "CPU for a restart", value: median(restarts), unit: "s" });
    report({ what: "  as a share of that for issuing", value: median(restarts) / issuing, atMost: 0.08 });
    report({ what: "idle share of a core", value: median(rests) * 100, unit: "%", atMost: 1 });
    report({ what: "peak RSS after a restart", value: program.memory().peak, unit: "MiB" });
  },

  /** The densest document that the limits allow: a list of one-digit numbers. */
  async yaml({ small, report }) {
    const peakWith = async (entries: number) => {
      const text = `apiVersion: example.test/v1\nkind: Other\nmetadata: {name: a}\nspec: [${"1,".repeat(entries)}]\n`;
      const program = await makeFolder({ "dense.yaml": text }).start();
      const { peak } = program.memory();
      await program.stop();
      return { peak, kilobytes: Math.round(text.length / 1024) };
    };
    const [least, dense] = [await peakWith(1), await peakWith(small ? 20_000 : 490_000)];
    report({ what: "peak RSS with a file of one entry", value: least.peak, unit: "MiB" });
    report({ what: `peak RSS with a dense file of ${dense.kilobytes} kB`, value: dense.peak, unit: "MiB" });
  },
};
