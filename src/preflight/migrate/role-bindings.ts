import type { Kind } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import { failedWith } from "../../store/store-error.js";
import { finding, type List, type MigrationFinding } from "./finding.js";

interface Binding extends KubeObject {
  roleRef: { kind: string; name: string };
  subjects?: { kind: string; name: string; namespace?: string }[];
}

const RoleBinding: Kind<Binding> = {
  group: "rbac.authorization.k8s.io",
  versions: ["v1"],
  kind: "RoleBinding",
  plural: "rolebindings",
  namespaced: true,
};
const ClusterRoleBinding: Kind<Binding> = {
  ...RoleBinding,
  kind: "ClusterRoleBinding",
  plural: "clusterrolebindings",
  namespaced: false,
};

/**
 * Bindings that others made for cert-manager's ServiceAccount: for a DNS webhook, an external issuer, a policy or a
 * `serviceAccountRef`. The operator needs the same rights under its own account, `operator`.
 */
export async function roleBindingFindings(
  list: List,
  namespace: string,
  operator: string,
): Promise<MigrationFinding[]> {
  let bindings: Binding[];
  try {
    bindings = [...(await list(RoleBinding)), ...(await list(ClusterRoleBinding))];
  } catch (error) {
    if (!failedWith(error, "Forbidden")) throw error;
    const message = "You may not list role bindings. Look for those that name cert-manager's ServiceAccount";
    return [{ effect: "prepare", kind: RoleBinding.kind, object: "*", message }];
  }
  // cert-manager's ServiceAccount may have any name. Find it through its chart's own bindings.
  const theirs = new Set(bindings.filter(isOfController).flatMap(accountsOf));
  if (theirs.size === 0) theirs.add(`${namespace}:cert-manager`);
  const ours = operator.replace(/^system:serviceaccount:/, "");

  return bindings.flatMap((binding) => {
    const accounts = accountsOf(binding);
    const named = accounts.find((account) => theirs.has(account));
    if (!named || isOfController(binding) || accounts.includes(ours)) return [];
    const { kind, name } = binding.roleRef;
    const message = `It gives the ${kind} ${name} to cert-manager's ServiceAccount ${named}. Add ${ours} to its subjects`;
    return [finding("prepare", binding, message)];
  });
}

function isOfController({ metadata: { labels = {} } }: Binding): boolean {
  const isOfChart =
    labels["app.kubernetes.io/name"] === "cert-manager" ||
    /^cert-manager-v\d/.test(labels["helm.sh/chart"] ?? "");
  return isOfChart && ["controller", "cert-manager"].includes(labels["app.kubernetes.io/component"] ?? "");
}

/** Each as `NAMESPACE:NAME`. */
function accountsOf({ metadata, subjects = [] }: Binding): string[] {
  return subjects.flatMap(({ kind, name, namespace = metadata.namespace }) => {
    if (kind === "ServiceAccount") return [`${namespace}:${name}`];
    return /^system:serviceaccount:(.+)$/.exec(name)?.slice(1) ?? [];
  });
}
