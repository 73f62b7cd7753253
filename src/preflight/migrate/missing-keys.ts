import { ClusterIssuer } from "../../api/cert-manager/issuer.js";
import { Secret } from "../../api/kubernetes/core.js";
import type { Store } from "../../store/store.js";
import { finding, type MigrationFinding } from "./finding.js";

/** ClusterIssuers whose key is not where the operator would look. Without it, an ACME issuer opens a new account. */
export async function missingKeyFindings(store: Store, namespace: string): Promise<MigrationFinding[]> {
  const secrets = await store.list(Secret, { namespace, metadataOnly: true });
  const present = new Set(secrets.map(({ metadata }) => metadata.name));

  return (await store.list(ClusterIssuer)).flatMap((issuer) => {
    const name = issuer.spec?.ca?.secretName ?? issuer.spec?.acme?.privateKeySecretRef?.name;
    if (!name || present.has(name)) return [];
    const message = `Its key, the Secret ${name}, is not in ${namespace}: use cert-manager's --cluster-resource-namespace`;
    return [finding("prepare", issuer, message)];
  });
}
