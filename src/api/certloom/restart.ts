import type { KubeObject } from "../object.js";

/** The annotations of a workload that is restarted when its certificates change. */
export const restartAnnotations = {
  /** `true` switches it on. */
  optIn: "certloom.dev/restart-on-renewal",
  /** The marks of the certificates that its Pods were last started with. */
  record: "certloom.dev/mounted-certificates",
  /** While it waits for its turn: what has changed, as `KIND/NAME`, with spaces between. */
  pending: "certloom.dev/restart-pending",
  /** On the Pod template: changing it is what rolls the Pods. */
  restartedAt: "certloom.dev/restarted-at",
} as const;

/** The Secrets, ConfigMaps and ClusterTrustBundles whose change a workload's Pods have not been restarted for. */
export function pendingRestartOf({ metadata }: KubeObject): { kind: string; name: string }[] {
  return (metadata.annotations?.[restartAnnotations.pending]?.split(" ") ?? []).map((entry) => {
    const [kind = "", ...name] = entry.split("/");
    return { kind, name: name.join("/") };
  });
}
