import { Certificate } from "../../api/cert-manager/certificate.js";
import { COPIED_BY_LABEL } from "../../api/certloom/secret-copy.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectMeta } from "../../api/object.js";
import type { Store } from "../../store/store.js";
import { finding, type List, type MigrationFinding } from "./finding.js";

const named = (namespace?: string, name?: string): string | undefined =>
  namespace && name && `${namespace}/${name}`;

/** How the common tools mark a copy with its source, as `NAMESPACE/NAME`. */
const SOURCE_MARKS: Readonly<Record<string, (copy: ObjectMeta) => string | undefined>> = {
  Reflector: ({ annotations }) => annotations?.["reflector.v1.k8s.emberstack.com/reflects"],
  "kubernetes-replicator": ({ annotations }) => annotations?.["replicator.v1.mittwald.de/replicate-from"],
  "Config Syncer": ({ labels }) =>
    named(labels?.["kubed.appscode.com/origin.namespace"], labels?.["kubed.appscode.com/origin.name"]),
  Kyverno: ({ labels }) =>
    named(labels?.["generate.kyverno.io/source-namespace"], labels?.["generate.kyverno.io/source-name"]),
};

/** Copies of Certificates' Secrets that another tool keeps, found by its marks or by their equal `tls.crt`. */
export async function foreignCopyFindings(store: Store, list: List): Promise<MigrationFinding[]> {
  const originals = new Set(
    (await list(Certificate)).map(({ metadata, spec }) => `${metadata.namespace}/${spec?.secretName}`),
  );
  const secrets = await store.list(Secret, { fields: { type: "kubernetes.io/tls" } });
  const originalWith = new Map(
    secrets
      .filter(({ metadata, data }) => originals.has(keyOf(metadata)) && data?.["tls.crt"])
      .map(({ metadata, data }) => [data?.["tls.crt"], keyOf(metadata)]),
  );

  return secrets.flatMap((secret) => {
    const { metadata, data } = secret;
    if (originals.has(keyOf(metadata)) || metadata.labels?.[COPIED_BY_LABEL]) return [];
    const marked = Object.entries(SOURCE_MARKS).find(([, sourceOf]) =>
      originals.has(sourceOf(metadata) ?? ""),
    );
    const source = marked ? marked[1](metadata) : originalWith.get(data?.["tls.crt"]);
    if (!source) return [];
    const message = `It is a copy of ${source} by ${marked?.[0] ?? "another tool"}. A CA's rotation does not wait for it; use a SecretSync`;
    return [finding("prepare", secret, message)];
  });
}
