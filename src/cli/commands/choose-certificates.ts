import { Certificate } from "../../api/cert-manager/certificate.js";
import { type LabelSelector, matchesLabels } from "../../api/label-selector.js";
import { closestWord } from "../../api/schema/suggestion.js";
import type { OpenedStore } from "../connect.js";
import { UsageError } from "../exit.js";

/** The Certificates with these names, or without names all in scope; of those, the ones that match `selector`. */
export async function chooseCertificates(
  { store, scope, namespace }: OpenedStore,
  names: readonly string[],
  selector: LabelSelector = {},
): Promise<Certificate[]> {
  if (names.length > 0 && !scope.namespace) {
    throw new UsageError("a name cannot be used with --all-namespaces; give its namespace with -n");
  }
  const named = async (name: string): Promise<Certificate> => {
    const certificate = await store.get(Certificate, { namespace, name });
    if (certificate) return certificate;

    const others = await store.list(Certificate, { namespace, metadataOnly: true }).catch(() => []);
    const meant = closestWord(
      name,
      others.map(({ metadata }) => metadata.name),
    );
    throw new Error(`Certificate ${namespace}/${name} not found${meant ? `; did you mean ${meant}?` : ""}`);
  };

  const found = await (names.length > 0
    ? Promise.all([...new Set(names)].map(named))
    : store.list(Certificate, scope));
  return found.filter(({ metadata }) => matchesLabels(selector, metadata.labels));
}

/** What to tell a person when nothing was chosen. */
export function noneFound({ scope }: OpenedStore): string {
  return scope.namespace
    ? `No Certificates found in namespace ${scope.namespace}; -A looks in all namespaces.\n`
    : "No Certificates found.\n";
}
