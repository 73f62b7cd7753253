import type { KubeObject } from "../object.js";

/** The annotations of a workload that is restarted when its certificates change. */
export const restartAnnotations = {
  /** `true` switches it on. */
  optIn: "certloom.dev/restart-on-renewal",
  /** Identifies the certificates that its Pods were last started with. */
  record: "certloom.dev/mounted-certificates",
  /** While the restart is queued: the objects that changed, as `KIND/NAME`, separated by spaces. */
  pending: "certloom.dev/restart-pending",
  /** On the Pod template: changing it is what rolls the Pods. */
  restartedAt: "certloom.dev/restarted-at",
} as const;

/**
 * The Secrets, ConfigMaps and ClusterTrustBundles that have changed since a workload's Pods were last
 * restarted.
 */
export function pendingRestartOf({ metadata }: KubeObject): { kind: string; name: string }[] {
  return (metadata.annotations?.[restartAnnotations.pending]?.split(" ") ?? []).map((entry) => {
    const [kind = "", ...name] = entry.split("/");
    return { kind, name: name.join("/") };
  });
}
