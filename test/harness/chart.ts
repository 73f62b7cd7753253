import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Cluster } from "./cluster.js";
import { eventually } from "./eventually.js";
import { type Manifest, objectsIn } from "./manifests.js";
import { run } from "./process.js";

/** The Helm chart's folder. */
export const CHART = fileURLToPath(new URL("../../deploy/chart", import.meta.url));

/** The user that the operator of a whole cluster runs as, for `cluster.grant`. */
export const OPERATOR_USER = "system:serviceaccount:cert-manager:certloom";

/** What a Pod of the chart is given. */
export interface PodIdentity {
  kubeconfig: string;
  args: string[];
}

/** A release of the chart, and which of its Deployments is wanted. */
export interface Release {
  component: "operator" | "ingress";
  name: string;
  namespace: string;
  values: Manifest;
}

interface Account {
  token: string;
  args: string[];
}

/** Stands for the namespace, so that one rendering serves for all. */
const ANY_NAMESPACE = "release-namespace";

const renderings = new Map<string, Promise<string>>();
const accounts = new WeakMap<Cluster, Map<string, Promise<Account>>>();

/** What `helm template` prints for these values. */
export function renderChart(name: string, namespace: string, values: Manifest): Promise<string> {
  return run("helm", ["template", name, CHART, "--namespace", namespace, "--values", "-"], {
    input: JSON.stringify(values),
    env: { KUBECONFIG: "/nonexistent/kubeconfig" },
  });
}

/**
 * Installs a component's ServiceAccount and roles, once for a cluster, and gives its kubeconfig and
 * arguments. An administrator's `kubeconfig`, such as a fault proxy's, gives only the way to the server.
 * With any other user's, or with `CERTLOOM_TEST_AS_ADMIN` set, the chart is left out.
 */
export async function podIdentity(
  cluster: Cluster,
  release: Release,
  kubeconfig = cluster.kubeconfig,
): Promise<PodIdentity> {
  const [{ users, clusters }] = objectsIn(readFileSync(kubeconfig, "utf8"));
  if (users[0].user.token !== cluster.token || process.env.CERTLOOM_TEST_AS_ADMIN)
    return { kubeconfig, args: [] };

  const known = accounts.get(cluster) ?? new Map<string, Promise<Account>>();
  accounts.set(cluster, known);
  const { token, args } = await once(known, release, () => install(cluster, release));
  const parts = { user: { token }, cluster: clusters[0].cluster, namespace: release.namespace };
  return { kubeconfig: cluster.writeKubeconfig(parts), args };
}

async function install(cluster: Cluster, { component, name, namespace, values }: Release): Promise<Account> {
  const rendering = await once(renderings, [name, values], () =>
    renderChart(name, ANY_NAMESPACE, { crds: false, admissionPolicies: false, ...values }),
  );
  const objects = objectsIn(rendering.replaceAll(ANY_NAMESPACE, namespace)).filter(
    ({ metadata }) => metadata.labels["app.kubernetes.io/component"] === component,
  );
  const [pod] = objects.filter(({ kind }) => kind === "Deployment").map(({ spec }) => spec.template.spec);
  const roles = objects.filter(({ kind }) => kind.includes("Role"));

  await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
  await Promise.all(roles.map((role) => cluster.apply(role)));
  const user = `system:serviceaccount:${namespace}:${pod.serviceAccountName}`;
  await Promise.all(roles.filter(({ rules }) => rules).map((role) => untilGranted(cluster, user, role)));

  // The first argument is the command. No kubelet is here to fill in $(POD_IP).
  const args = pod.containers[0].args.slice(1).filter((arg: string) => !arg.includes("$("));
  return { token: await cluster.serviceAccountToken(namespace, pod.serviceAccountName), args };
}

function untilGranted(cluster: Cluster, user: string, { metadata, rules }: Manifest) {
  return eventually(() => cluster.allows(user, rules.at(-1), metadata.namespace));
}

function once<T>(known: Map<string, T>, identity: unknown, make: () => T): T {
  const key = JSON.stringify(identity);
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
