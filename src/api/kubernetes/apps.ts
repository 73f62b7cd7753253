import type { Kind } from "../kind.js";
import type { LabelSelector } from "../label-selector.js";
import type { KubeObject } from "../object.js";

/** Entries of a Secret or ConfigMap as files: all of them, unless `items` chooses. */
export interface Projection {
  name?: string;
  items?: { key: string }[];
}

/** The fields of a volume that can refer to certificates. */
export interface Volume {
  secret?: { secretName?: string; items?: { key: string }[] };
  configMap?: Projection;
  projected?: {
    sources?: {
      secret?: Projection;
      configMap?: Projection;
      clusterTrustBundle?: { name?: string; signerName?: string; labelSelector?: LabelSelector };
    }[];
  };
}

/** The fields of a container's environment that can refer to certificates. */
export interface Container {
  env?: { valueFrom?: Partial<Record<"secretKeyRef" | "configMapKeyRef", { name?: string; key: string }>> }[];
  envFrom?: { secretRef?: { name?: string }; configMapRef?: { name?: string } }[];
}

/** The fields that we read of a Deployment, StatefulSet or DaemonSet. */
export interface Workload extends KubeObject {
  spec?: {
    replicas?: number;
    paused?: boolean;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
    template?: {
      metadata?: { annotations?: Record<string, string> };
      spec?: { volumes?: Volume[]; containers?: Container[]; initContainers?: Container[] };
    };
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
  };
}

/** The kinds that replace their Pods when their template changes. */
export const workloadKinds: readonly Kind<Workload>[] = ["Deployment", "StatefulSet", "DaemonSet"].map(
  (kind) => ({
    group: "apps",
    versions: ["v1"],
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: true,
  }),
);
