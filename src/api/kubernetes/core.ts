import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** A Secret. The values of `data` are base64. */
export interface Secret extends KubeObject {
  type?: string;
  data?: Record<string, string>;
  immutable?: boolean;
}
export const Secret: Kind<Secret> = {
  group: "",
  versions: ["v1"],
  kind: "Secret",
  plural: "secrets",
  namespaced: true,
};

/** The bytes under one key of a Secret. */
export function secretBytes(secret: Secret | undefined, key: string): Buffer | undefined {
  const value = secret?.data && Object.hasOwn(secret.data, key) ? secret.data[key] : undefined;
  return value === undefined ? undefined : Buffer.from(value ?? "", "base64");
}

/** The text under one key of a Secret. */
export function secretText(secret: Secret | undefined, key: string): string | undefined {
  return secretBytes(secret, key)?.toString();
}

/** Text or bytes as a Secret's `data` holds them. */
export function base64(value: string | Uint8Array): string {
  return Buffer.from(value).toString("base64");
}

/** A ConfigMap. The values of `binaryData` are base64. */
export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
  immutable?: boolean;
}
export const ConfigMap: Kind<ConfigMap> = {
  group: "",
  versions: ["v1"],
  kind: "ConfigMap",
  plural: "configmaps",
  namespaced: true,
};

/** A Namespace. */
export interface Namespace extends KubeObject {
  status?: { phase?: string };
}
export const Namespace: Kind<Namespace> = {
  group: "",
  versions: ["v1"],
  kind: "Namespace",
  plural: "namespaces",
  namespaced: false,
};

/** An Event, as `kubectl describe` shows it. */
export interface Event extends KubeObject {
  involvedObject: { apiVersion: string; kind: string; name: string; namespace?: string; uid?: string };
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  source?: { component?: string };
  count?: number;
  firstTimestamp?: string;
  lastTimestamp?: string;
}
export const Event: Kind<Event> = {
  group: "",
  versions: ["v1"],
  kind: "Event",
  plural: "events",
  namespaced: true,
};

/** A Lease, through which replicas choose a leader. */
export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}
export const Lease: Kind<Lease> = {
  group: "coordination.k8s.io",
  versions: ["v1"],
  kind: "Lease",
  plural: "leases",
  namespaced: true,
};
