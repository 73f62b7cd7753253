import { Certificate } from "../src/api/cert-manager/certificate.js";
import { caIssuer, certificate, slowCertificates, tenant } from "../test/certificates/objects.js";
import { makeCA, startCluster, startOperator } from "../test/harness/index.js";
import { type Scenarios, secondsFor } from "./frame/benchmark.js";

const FLOOD = 40;

export const scenarios: Scenarios = {
  /** What one tenant's RSA-8192 keys cost another. Each issuance is the slowest of several. */
  async flood({ small, report }) {
    const [cluster, ca] = await Promise.all([startCluster({ realistic: true }), makeCA()]);
    const operator = await startOperator(cluster, [], { leaderElect: true });
    const pending = async () => Number(/^certloom_keys_pending (\d+)/m.exec(await operator.metrics())?.[1]);
    const other = await tenant(cluster, [...caIssuer(ca), certificate("first")]);
    await other.ready("first");

    const flood = slowCertificates(FLOOD);
    const flooder = await tenant(cluster, [...caIssuer(ca), ...flood]);
    const floodHasBegun = () => operator.until(async () => (await pending()) > FLOOD / 2);
    await floodHasBegun();

    for (const [what, algorithm, atMost] of [
      ["P-256", "ECDSA", 5],
      ["RSA-2048", "RSA", 10],
    ] as const) {
      const times: number[] = [];
      for (let round = 0; round < (small ? 1 : 5); round++) {
        const name = `${algorithm.toLowerCase()}-${round}`;
        const issuance = async () => {
          await other.apply([certificate(name, { privateKey: { algorithm } })]);
          await other.ready(name);
        };
        times.push(await secondsFor(issuance));
      }
      report({ what: `${what} beside ${FLOOD} RSA-8192`, value: Math.max(...times), unit: "s", atMost });
    }

    await Promise.all(flood.map(({ metadata }) => flooder.remove(Certificate, metadata.name)));
    const freed = await secondsFor(() => operator.until(async () => (await pending()) === 0));
    report({ what: "from deleting the flood until no key is pending", value: freed, unit: "s" });

    await flooder.apply(flood);
    await floodHasBegun();
    const stopped = await secondsFor(() => operator.stop());
    report({ what: "from SIGTERM to the exit, amid the flood", value: stopped, unit: "s", atMost: 10 });
  },
};
