import type { Workload } from "../api/kubernetes/apps.js";

/** Whether a workload is still replacing its Pods, by the rules of `kubectl rollout status`. */
export function isRollingOut({ kind, metadata, spec, status }: Workload): boolean {
  // No controller has ever acted on it, or its controller replaces no Pod by itself.
  if (status?.observedGeneration === undefined) return false;
  if (spec?.paused || spec?.updateStrategy?.type === "OnDelete") return false;
  if (status.observedGeneration < (metadata.generation ?? 0)) return true;

  if (kind === "DaemonSet") {
    const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = status;
    return Math.min(updatedNumberScheduled, numberAvailable) < desiredNumberScheduled;
  }
  const wanted = spec?.replicas ?? 1;
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0, availableReplicas = 0 } = status;
  if (kind === "StatefulSet") {
    return (
      readyReplicas < wanted ||
      updatedReplicas < wanted - (spec?.updateStrategy?.rollingUpdate?.partition ?? 0)
    );
  }
  return updatedReplicas < Math.max(wanted, replicas) || availableReplicas < updatedReplicas;
}
