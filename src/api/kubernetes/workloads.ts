import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** A Pod, as far as we read it. */
export interface Pod extends KubeObject {
  spec?: { nodeName?: string; serviceAccountName?: string };
  status?: {
    phase?: string;
    podIP?: string;
    hostIP?: string;
    conditions?: { type: string; status: "True" | "False" | "Unknown" }[];
  };
}
export const Pod: Kind<Pod> = {
  group: "",
  versions: ["v1"],
  kind: "Pod",
  plural: "pods",
  namespaced: true,
};

/** A Node, as far as we read it. */
export interface Node extends KubeObject {
  status?: { addresses?: { type: string; address: string }[] };
}
export const Node: Kind<Node> = {
  group: "",
  versions: ["v1"],
  kind: "Node",
  plural: "nodes",
  namespaced: false,
};
