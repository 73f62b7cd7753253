import { setTimeout } from "node:timers/promises";
import { Issuer } from "../src/api/cert-manager/issuer.js";
import { conditionOf } from "../src/api/condition.js";
import { createLog } from "../src/runtime/log.js";
import { visitState } from "../src/store/folder/visit-state.js";
import { eventually, makeFolder, verifyChain } from "../test/harness/index.js";
import { caIssuer, leaf, root, staged } from "../test/rotation/objects.js";
import type { Scenarios } from "./frame/benchmark.js";

const PATIENCE = { timeout: 3_600_000, interval: 2000 };
const PER_FILE = 100;

export const scenarios: Scenarios = {
  /** In a folder, so that the figures are the operator's own and not the API server's. */
  async leaves({ small, report }) {
    const count = small ? 300 : 10_000;
    const window = small ? 3 : 30;
    const names = Array.from({ length: count }, (_, index) => `leaf-${index}`);
    const folder = makeFolder({ "root.yaml": root("default") });
    const setIssuer = (soak: string, rate: number) =>
      folder.write(
        "issuer.yaml",
        caIssuer("Issuer", "ca", "root", staged(soak, { "certloom.dev/rotation-rate": `${rate}` })),
      );
    setIssuer("1h", 10);
    for (let from = 0; from < count; from += PER_FILE) {
      folder.write(
        `leaves-${from}.yaml`,
        names.slice(from, from + PER_FILE).map((name) => leaf(name, { name: "ca" })),
      );
    }

    const local = await folder.start();
    const store = await visitState({ state: folder.state, kinds: [Issuer], log: createLog("silent") });
    const rotating = async () => {
      const { reason, message } =
        conditionOf(await store.get(Issuer, { namespace: "default", name: "ca" }), "Rotating") ?? {};
      return `${reason}: ${message}`;
    };
    const reaches = (state: RegExp) => eventually(async () => state.test(await rotating()), PATIENCE);
    const reissued = async () => Number(/(\d+) of \d+ done/.exec(await rotating())?.[1]);
    const cpuDuring = async (work: () => Promise<unknown>) => {
      const before = local.cpuSeconds();
      await work();
      return local.cpuSeconds() - before;
    };
    const wait = () => setTimeout(window * 1000);

    for (const name of names) await eventually(() => "tls.crt" in folder.secret(name), PATIENCE);
    const issuing = local.cpuSeconds();
    await wait();
    const atRest = await cpuDuring(wait);

    const trust = await cpuDuring(async () => {
      await folder.command("rotate", "ca", "--no-wait");
      await reaches(/soaking/);
    });
    await wait();
    const soaking = await cpuDuring(wait);

    let paced = 0;
    let inWindow = 0;
    const rest = await cpuDuring(async () => {
      setIssuer("0s", 10);
      await reaches(/^Reissue: .*: [1-9]\d+ of/);
      const before = await reissued();
      paced = await cpuDuring(wait);
      inWindow = (await reissued()) - before;
      setIssuer("0s", 1000);
      await reaches(/^Idle/);
    });
    await store.close();
    const verdict = await verifyChain(
      folder.secret(names[count - 1])["tls.crt"],
      folder.secret("root")["tls.crt"],
    );
    if (verdict !== "OK") throw new Error(verdict);

    report({ what: `CPU to issue ${count} leaves`, value: issuing, unit: "s" });
    report({ what: "CPU to rotate their root, against that", value: (trust + rest) / issuing });
    report({
      what: "CPU for a leaf at the default rate, against its first issuance",
      value: paced / inWindow / (issuing / count),
    });
    report({ what: "share of a core at rest", value: (100 * atRest) / window, unit: "%" });
    report({ what: "share of a core during a soak", value: (100 * soaking) / window, unit: "%" });
    report({ what: "peak RSS", value: local.memory().peak, unit: "MiB" });
  },
};
