import type { LabelSelector } from "../label-selector.js";
import type { Container, Projection, Volume, Workload } from "./apps.js";

/** Something that a Pod reads, and that may hold certificates. */
export type Mount =
  | { readonly kind: "Secret" | "ConfigMap"; readonly name: string; readonly keys?: readonly string[] }
  | {
      readonly kind: "ClusterTrustBundle";
      readonly name?: string;
      readonly signerName?: string;
      readonly labelSelector?: LabelSelector;
    };

/** All that a workload's Pods read, as files or through their environment. */
export function mountsOf({ spec }: Workload): Mount[] {
  const { volumes = [], containers = [], initContainers = [] } = spec?.template?.spec ?? {};
  return [...volumes.flatMap(ofVolume), ...[...initContainers, ...containers].flatMap(ofContainer)];
}

/**
 * Identifies a mount, including its keys. A change of keys counts as a new mount, since that edit restarts
 * the Pods anyway.
 */
export function mountLabel(mount: Mount): string {
  if (mount.kind !== "ClusterTrustBundle")
    return `${mount.kind}/${mount.name}${mount.keys ? `:${mount.keys}` : ""}`;
  return `${mount.kind}/${mount.name ?? `${mount.signerName}:${JSON.stringify(mount.labelSelector ?? null)}`}`;
}

function ofVolume({ secret, configMap, projected }: Volume): Mount[] {
  return [
    ...mountOf("Secret", secret && { name: secret.secretName, items: secret.items }),
    ...mountOf("ConfigMap", configMap),
    ...(projected?.sources ?? []).flatMap((source): Mount[] => [
      ...mountOf("Secret", source.secret),
      ...mountOf("ConfigMap", source.configMap),
      ...(source.clusterTrustBundle
        ? [{ ...source.clusterTrustBundle, kind: "ClusterTrustBundle" as const }]
        : []),
    ]),
  ];
}

function ofContainer({ env = [], envFrom = [] }: Container): Mount[] {
  const oneEntry = (ref?: { name?: string; key: string }): Projection | undefined =>
    ref && { name: ref.name, items: [ref] };
  return [
    ...env.flatMap(({ valueFrom }) => mountOf("Secret", oneEntry(valueFrom?.secretKeyRef))),
    ...env.flatMap(({ valueFrom }) => mountOf("ConfigMap", oneEntry(valueFrom?.configMapKeyRef))),
    ...envFrom.flatMap(({ secretRef }) => mountOf("Secret", secretRef)),
    ...envFrom.flatMap(({ configMapRef }) => mountOf("ConfigMap", configMapRef)),
  ];
}

function mountOf(kind: "Secret" | "ConfigMap", projection: Projection | undefined): Mount[] {
  const keys = projection?.items?.length ? projection.items.map(({ key }) => key).sort() : undefined;
  return projection?.name ? [{ kind, name: projection.name, keys }] : [];
}
