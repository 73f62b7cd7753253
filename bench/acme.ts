import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { Challenge } from "../src/api/acme/challenge.js";
import { Certificate } from "../src/api/cert-manager/certificate.js";
import { Issuer } from "../src/api/cert-manager/issuer.js";
import { isTrue } from "../src/api/condition.js";
import { serveOnPort80 } from "../test/acme/router.js";
import { certificate, dnsIssuer, issuer, startSetting } from "../test/acme/setting.js";
import { accountSecret } from "../test/acme/tenant.js";
import {
  type Cluster,
  eventually,
  freeAddress,
  listen,
  type Manifest,
  makeFolder,
  onCleanup,
  startCluster,
  startOperator,
} from "../test/harness/index.js";
import { type Algorithm, startBareClient } from "./acme/bare-client.js";
import { POLICY, total } from "./certificates/workload.js";
import { inParallel, median, type Scenarios, secondsFor } from "./frame/benchmark.js";

const ROUNDS = 5;
const BURSTS = 3;

const many = (stem: string, count: number, spec: Manifest = {}, zone = "ours.test") =>
  Array.from({ length: count }, (_, index) =>
    certificate(`${stem}-${index}`, [`${stem}-${index}.${zone}`], spec),
  );

/** Gives a function that applies Certificates and resolves to the seconds until a watch shows them all Ready. */
async function timeIssuance(cluster: Cluster): Promise<(certificates: Manifest[]) => Promise<number>> {
  const ready = new Set<string>();
  const stop = new AbortController();
  onCleanup(() => stop.abort());
  void cluster.store.watch(
    Certificate,
    {},
    (event) => "object" in event && isTrue(event.object, "Ready") && ready.add(event.object.metadata.name),
    stop.signal,
  );
  await eventually(async () => (await cluster.store.list(Issuer)).every((each) => isTrue(each, "Ready")));

  return (certificates) =>
    secondsFor(async () => {
      await inParallel(certificates.length, 16, (index) => cluster.apply(certificates[index]));
      const allReady = () => certificates.every(({ metadata }) => ready.has(metadata.name));
      await eventually(allReady, { interval: 5, timeout: 600_000 });
    });
}

export const scenarios: Scenarios = {
  async http01({ small, report }) {
    const [proxy, bare, silent] = [freeAddress(), freeAddress(), freeAddress()];
    const zones = { "ours.test": `* A ${proxy}`, "bare.test": `* A ${bare}`, "silent.test": `* A ${silent}` };
    const [cluster, { pebble, flags }] = await Promise.all([
      startCluster({ realistic: true }),
      startSetting(zones),
    ]);
    await listen(
      createServer((socket) => socket.on("error", () => {})),
      silent,
      80,
    );

    const solvers = [{ http01: { ingress: { class: "haproxy" } } }];
    await cluster.apply([POLICY, accountSecret(), issuer(pebble, { solvers })]);
    await cluster.apply({ ...issuer(pebble, {}), metadata: { name: "self" }, spec: { selfSigned: {} } });
    await serveOnPort80(cluster, proxy);
    await startOperator(cluster, [...flags, `--acme-http01-listen=${freeAddress()}:8089`]);
    const issue = await timeIssuance(cluster);
    const issueBare = await startBareClient(pebble, bare);

    const singles = { ours: [] as number[], bare: [] as number[] };
    for (const [round, one] of many("one", ROUNDS).entries()) {
      singles.bare.push(await secondsFor(() => issueBare(`one-${round}.bare.test`)));
      singles.ours.push(await issue([one]));
    }
    report({ what: "one certificate, bare client", value: median(singles.bare), unit: "s" });
    report({ what: "one certificate by HTTP-01 through HAProxy", value: median(singles.ours), unit: "s" });
    report({
      what: "the difference",
      value: median(singles.ours) - median(singles.bare),
      unit: "s",
      atMost: 1,
    });

    const [count, stuck] = small ? [20, 6] : [200, 60];
    await cluster.apply(many("stuck", stuck, {}, "silent.test"));
    const allPresented = async () => {
      const presented = (await cluster.store.list(Challenge)).filter(({ status }) => status?.presented);
      if (presented.length !== stuck)
        throw new Error(`${presented.length} Challenges are presented, not ${stuck}`);
      return true;
    };
    await eventually(allPresented, { timeout: 300_000 });

    const burst = async (algorithm: Algorithm, round: number) => {
      const stem = `${algorithm.toLowerCase()}-${round}`;
      const bare = await secondsFor(() =>
        inParallel(count, count, (n) => issueBare(`${stem}-${n}.bare.test`, algorithm)),
      );
      let ours = 0;
      const writes = await cluster.writesDuring(async () => {
        ours = await issue(many(stem, count, { privateKey: { algorithm } }));
        await eventually(async () => (await cluster.store.list(Challenge)).length === stuck, {
          timeout: 300_000,
        });
      });
      return { bare, ours, writes };
    };
    const bursts = async (algorithm: Algorithm, key: string, targets: { share: number; writes?: number }) => {
      const rounds = [];
      while (rounds.length < (small ? 1 : BURSTS)) rounds.push(await burst(algorithm, rounds.length));
      const middle = (figure) => median(rounds.map(figure));
      report({
        what: `${count} at once with ${key}, bare client`,
        value: middle(({ bare }) => count / bare),
        unit: "/s",
      });
      report({
        what: `  ours, behind ${stuck} unsolvable challenges`,
        value: middle(({ ours }) => count / ours),
        unit: "/s",
      });
      report({
        what: "  as a share of the bare client's rate",
        value: middle(({ bare, ours }) => bare / ours),
        atLeast: targets.share,
      });
      report({
        what: "  API writes for each, clearing up included",
        value: middle(({ writes }) => total(writes) / count),
        atMost: targets.writes,
      });
      for (const resource of Object.keys(rounds[0].writes).sort())
        report({ what: `    ${resource}`, value: middle(({ writes }) => (writes[resource] ?? 0) / count) });
      return middle(({ bare }) => bare);
    };
    const bareSeconds = await bursts("ECDSA", "P-256 keys", { share: 0.22, writes: 12 });
    // What the Certificates cost before any ACME, which no client of that protocol can win back.
    const selfSigned = await issue(many("self", count, { issuerRef: { name: "self" } }));
    report({ what: "  the share when self-signed, with no ACME at all", value: bareSeconds / selfSigned });
    await bursts("RSA", "the default RSA key", { share: 0.5 });
  },

  async folder({ small, report }) {
    const [ours, bare] = [freeAddress(), freeAddress()];
    const { pebble, flags } = await startSetting({ "ours.test": `* A ${ours}`, "bare.test": `* A ${bare}` });
    const count = small ? 20 : 200;
    const issueBare = await startBareClient(pebble, bare);
    const bareSeconds = await secondsFor(() =>
      inParallel(count, count, (n) => issueBare(`many-${n}.bare.test`)),
    );

    const folder = makeFolder({
      "issuer.yaml": [accountSecret(), issuer(pebble, { solvers: [{ http01: { ingress: {} } }] })],
    });
    await folder.start(...flags, `--acme-http01-listen=${ours}:80`);
    const certificates = many("many", count);
    const isIssued = ({ metadata }: Manifest) => existsSync(folder.secretFile(metadata.name, "tls.crt"));
    const seconds = await secondsFor(() => {
      folder.write("certificates.yaml", certificates);
      return eventually(() => certificates.every(isIssued), { interval: 20, timeout: 600_000 });
    });
    report({ what: `${count} at once, bare client`, value: count / bareSeconds, unit: "/s" });
    report({
      what: `${count} at once from a folder, on a port of its own`,
      value: count / seconds,
      unit: "/s",
    });
    report({ what: "share of the bare client's rate", value: bareSeconds / seconds });
  },

  async wildcard({ report }) {
    const [cluster, setting] = await Promise.all([
      startCluster({ realistic: true }),
      startSetting({ "example.test": "" }),
    ]);
    await cluster.apply([accountSecret(), ...dnsIssuer(setting)]);
    await startOperator(cluster, setting.flags);
    const issue = await timeIssuance(cluster);

    const value = await issue([certificate("both", ["example.test", "*.example.test"])]);
    report({ what: "a wildcard with its apex through BIND", value, unit: "s", atMost: 10 });
  },
};
