import { CertificateRequest } from "../src/api/cert-manager/certificate-request.js";
import { decisionOn } from "../src/api/policy/approval.js";
import { CertificateRequestPolicy } from "../src/api/policy/certificate-request-policy.js";
import { type Cluster, cleanUp, objectsIn, startCluster } from "../test/harness/index.js";
import { OWN_NAMES } from "../test/policy/objects.js";
import { inRounds, reportShare } from "./certificates/rounds.js";
import { createCertificates, issue, namespaceWithIssuers, P256, POLICY } from "./certificates/workload.js";
import type { Bench, Scenarios } from "./frame/benchmark.js";

export const scenarios: Scenarios = { issuance };

const POLICIES = 100;

/**
 * Every policy selects every request and may be used, and only the last allows it. A tenth judge names by
 * CEL, the last among them, and the others by patterns.
 */
async function applyPolicies(cluster: Cluster): Promise<void> {
  const [{ apiVersion, kind }, role, binding] = objectsIn(OWN_NAMES);
  const policies = Array.from({ length: POLICIES }, (_, index) => {
    const domain = index === POLICIES - 1 ? "example.test" : `team-${index}.test`;
    const rule = `self.endsWith('.${domain}') && cr.namespace != ''`;
    const dnsNames = index % 10 === 9 ? { validations: [{ rule }] } : { values: [`*.${domain}`] };
    const metadata = { name: `team-${String(index).padStart(3, "0")}` };
    return { apiVersion, kind, metadata, spec: { selector: { issuerRef: {} }, allowed: { dnsNames } } };
  });
  const { resourceNames: _, ...useOfAll } = role.rules[0];
  await cluster.apply([...policies, { ...role, rules: [useOfAll] }, binding]);
}

async function rate(count: number, hasPolicies: boolean): Promise<number> {
  await cleanUp();
  const cluster = await startCluster({ realistic: true });
  // First, so that the policies are Ready before the time starts, as the issuers are.
  if (hasPolicies) await applyPolicies(cluster);
  const namespace = await namespaceWithIssuers(cluster);
  await cluster.store.delete(CertificateRequestPolicy, POLICY.metadata);
  await createCertificates(cluster, namespace, count, P256);
  const { seconds } = await issue(cluster, namespace, count);

  const requests = await cluster.store.list(CertificateRequest, { namespace });
  const byPolicy = requests.filter((request) => decisionOn(request)?.by?.kind === "policy").length;
  if (byPolicy !== (hasPolicies ? count : 0)) throw new Error(`policies approved ${byPolicy} of ${count}`);
  return count / seconds;
}

async function issuance({ small, report }: Bench): Promise<void> {
  const count = small ? 50 : 1000;
  let goesFirst = false;
  const rounds = await inRounds(small, async () => {
    // The two take turns at going first, since the machine's speed drifts.
    goesFirst = !goesFirst;
    const first = await rate(count, goesFirst);
    const second = await rate(count, !goesFirst);
    return goesFirst ? { rate: first, baseline: second } : { rate: second, baseline: first };
  });
  reportShare(report, rounds, {
    baseline: `${count} P-256 Certificates with no policy`,
    rate: `the same with ${POLICIES} policies`,
    atLeast: 0.9,
  });
}
