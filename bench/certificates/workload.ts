import { setTimeout } from "node:timers/promises";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf, isTrue } from "../../src/api/condition.js";
import { base64, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { CertificateRequestPolicy } from "../../src/api/policy/certificate-request-policy.js";
import {
  type Cluster,
  eventually,
  makeCA,
  OPERATOR_USER,
  type OperatorOptions,
  startOperator,
  verifyChain,
} from "../../test/harness/index.js";
import { useOf } from "../../test/policy/objects.js";
import { inParallel } from "../frame/benchmark.js";
import { countCpu } from "../frame/cpu.js";
import { keepScraping } from "./scrapes.js";

const ISSUERS = 10;
export const P256 = { algorithm: "ECDSA", size: 256 };

export const LONGEST_RUN = 4 * 3_600_000;
const PROGRESS_EVERY = 120_000;

/** Every request of a benchmark is judged by this policy. The history is always on. */
export const POLICY = {
  apiVersion: "policy.cert-manager.io/v1alpha1",
  kind: "CertificateRequestPolicy",
  metadata: { name: "test-names" },
  spec: {
    selector: { issuerRef: {} },
    allowed: { dnsNames: { values: ["*.test"] }, usages: ["digital signature", "key encipherment"] },
  },
};

/** A namespace with Ready CA issuers, `ca-0` and so on, under the policy. */
export async function namespaceWithIssuers(cluster: Cluster): Promise<string> {
  const namespace = await cluster.namespace();
  // The operator keeps each CA's CRL there.
  await cluster.namespace("cert-manager");
  await cluster.apply(POLICY);
  await cluster.grant(OPERATOR_USER, [useOf(POLICY.metadata.name)]);
  await inParallel(ISSUERS, 2, async (index) => {
    const metadata = { namespace, name: `ca-${index}` };
    const { cert, key } = await makeCA({ subject: `/CN=CA ${index}` });
    const data = { "tls.crt": base64(cert), "tls.key": base64(key) };
    await cluster.store.create(Secret, { metadata, type: "kubernetes.io/tls", data });
    await cluster.store.create(Issuer, { metadata, spec: { ca: { secretName: metadata.name } } });
  });

  const operator = await startOperator(cluster);
  await operator.until(async () =>
    (await cluster.store.list(Issuer, { namespace })).every((issuer) => isTrue(issuer, "Ready")),
  );
  await writesHaveStopped(cluster);
  await operator.stop();
  return namespace;
}

/** Makes Certificates `site-0` and so on, spread over the issuers. */
export function createCertificates(cluster: Cluster, namespace: string, count: number, privateKey?: object) {
  return inParallel(count, 16, (index) => {
    const name = `site-${index}`;
    const issuerRef = { name: `ca-${index % ISSUERS}` };
    const spec = { secretName: name, dnsNames: [`${name}.example.test`], issuerRef, privateKey };
    return cluster.store.create(Certificate, { metadata: { namespace, name }, spec });
  });
}

/** Watches a namespace's Certificates, noting when each first turns Ready. */
export async function watchReadiness(cluster: Cluster, namespace: string) {
  const times = new Map<string, number>();
  const stopping = new AbortController();
  await new Promise<void>((synced) => {
    const note = (event) => {
      if (event.type === "synced") synced();
      const name = event.object?.metadata.name;
      if (isTrue(event.object, "Ready") && !times.has(name)) times.set(name, performance.now());
    };
    void cluster.store.watch(Certificate, { namespace }, note, stopping.signal);
  });
  return { times, stop: () => stopping.abort() };
}

/**
 * Starts the operator on Certificates that are waiting for it. The time runs from when it has
 * filled its caches until the last of them is seen to be Ready.
 */
export async function issue(cluster: Cluster, namespace: string, count: number, options?: OperatorOptions) {
  const { times, stop } = await watchReadiness(cluster, namespace);
  const operator = await startOperator(cluster, [], { ...options, ready: false });
  await operator.ready({ interval: 25, timeout: LONGEST_RUN });
  void keepScraping(operator);
  const cpuSince = countCpu(cluster, operator);
  // `times` is in the order of time, and too long to be spread into the arguments of a call.
  const [started = performance.now()] = times.values();

  const tell = () => console.log(`  ... ${times.size} Ready, RSS ${Math.round(operator.memory().rss)} MiB`);
  const progress = setInterval(() => operator.running && tell(), PROGRESS_EVERY);
  await operator
    .until(() => times.size === count, { timeout: LONGEST_RUN })
    .finally(() => clearInterval(progress));
  const cpu = cpuSince(count);
  stop();
  await checkLastSecret(cluster, namespace, count);
  return { operator, cpu, seconds: ([...times.values()].at(-1) - started) / 1000 };
}

/** Waits until nothing has been written for four seconds, so that late Events are counted. */
export async function writesHaveStopped(cluster: Cluster): Promise<void> {
  await eventually(async () => total(await cluster.writesDuring(() => setTimeout(4000))) === 0, {
    timeout: LONGEST_RUN,
  });
}

/** The sum of write counts. */
export function total(writes: Record<string, number>): number {
  return Object.values(writes).reduce((sum, count) => sum + count, 0);
}

async function checkLastSecret(cluster: Cluster, namespace: string, count: number): Promise<void> {
  const secret = await cluster.store.get(Secret, { namespace, name: `site-${count - 1}` });
  const verdict = await verifyChain(secretText(secret, "tls.crt"), secretText(secret, "ca.crt"));
  if (verdict !== "OK") throw new Error(`openssl refuses what was issued: ${verdict}`);

  // The benchmark of policies brings its own, and checks them itself.
  if (!(await cluster.store.get(CertificateRequestPolicy, POLICY.metadata))) return;
  const request = await cluster.store.get(CertificateRequest, { namespace, name: `site-${count - 1}-1` });
  const { message } = conditionOf(request, "Approved");
  if (!message.includes(POLICY.metadata.name)) throw new Error(`The policy was not applied: ${message}`);
}
