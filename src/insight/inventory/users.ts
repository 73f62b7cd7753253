import { caSecretOf } from "../../api/certloom/rotation.js";
import { workloadKinds } from "../../api/kubernetes/apps.js";
import { Secret } from "../../api/kubernetes/core.js";
import { mountsOf } from "../../api/kubernetes/mounts.js";
import { keyOf } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { frontLabel } from "../fronts.js";
import { groupBy } from "../group-by.js";
import type { Overview } from "../health/overview.js";
import type { ObjectSource } from "../objects/object-source.js";
import type { FoundCertificate } from "./find-certificates.js";

/** Loads what it takes to say who uses a certificate, such as `Ingress shop/web` or `Deployment shop/api`. */
export async function loadUsers(
  source: ObjectSource,
  overview: Overview,
): Promise<(found: FoundCertificate) => string[]> {
  const { namespace, clusterResourceNamespace } = overview.options;
  const tables = await Promise.all(workloadKinds.map((kind) => source.table(kind, namespace)));
  const uses = tables
    .flatMap((table) => table?.list() ?? [])
    .flatMap((workload) =>
      mountsOf(workload).flatMap(({ kind, name }) => {
        const user = `${workload.kind} ${keyOf(workload.metadata)}`;
        // The target of a Bundle has its name, in every namespace.
        const places = [`${kind} ${workload.metadata.namespace}/${name}`, `${kind} ${name}`];
        return places.map((place) => ({ place, user }));
      }),
    );
  for (const issuer of overview.issuers) {
    const secret = caSecretOf(issuer, clusterResourceNamespace);
    if (secret)
      uses.push({ place: `Secret ${keyOf(secret)}`, user: `${issuer.kind} ${keyOf(issuer.metadata)}` });
  }
  const byPlace = groupBy(uses, ({ place }) => place);
  const usersAt = (place: string): string[] => (byPlace.get(place) ?? []).map(({ user }) => user);

  const usersOf = (found: FoundCertificate): string[] => {
    const { kind, name } = found;
    if (kind === Secret.kind) {
      const bundles = overview.bundlesReading(found).map(({ metadata }) => `Bundle ${metadata.name}`);
      return [...overview.frontsOf(found).map(frontLabel), ...usersAt(`Secret ${keyOf(found)}`), ...bundles];
    }
    if (kind === Bundle.kind) {
      const { configMap, secret } =
        overview.bundles.find(({ metadata }) => metadata.name === name)?.spec?.target ?? {};
      return [
        ...(configMap ? usersAt(`ConfigMap ${name}`) : []),
        ...(secret ? usersAt(`Secret ${name}`) : []),
      ];
    }
    if (kind === "ClusterTrustBundle") return usersAt(`${kind} ${name}`);
    return [kind.endsWith("Issuer") ? `${kind} ${keyOf(found)}` : "the API server"];
  };
  return (found) => [...new Set(usersOf(found))];
}
