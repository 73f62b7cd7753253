import type { Option, OptionValues } from "commander";
import type { Kind } from "../../api/kind.js";
import type { JointApprovals } from "../../issuer-sdk/joint-approvals.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { ManifestProblem } from "../../store/folder/manifests/problem.js";
import type { OperatorAuthority } from "./features/authority.js";

/** Where the controllers run. */
export type Mode = "cluster" | "folder";

/** The settings that several features share. */
export interface Setting {
  readonly mode: Mode;
  /** The keys of our CAs, and the history. */
  readonly authority: OperatorAuthority;
  /** Where the approver stores its decisions, so that our own CAs can answer in the same write. */
  readonly approvals: JointApprovals;
  /** Where the Secrets of ClusterIssuers are. */
  readonly clusterResourceNamespace: string;
  /** Where the sources of Bundles are. */
  readonly trustNamespace: string;
  /** In a folder: the state folder. */
  readonly stateFolder?: string;
  /** In a folder: what is wrong in its manifests at present. */
  readonly manifestProblems?: () => readonly ManifestProblem[];
  /** On a cluster: the PEM roots that the API server's certificate chains to, if they are known. */
  readonly apiServerCa?: string;
}

/** A part of `certloom run` and `certloom local`: its flags, and the controllers that they set up. */
export interface OperatorFeature<Flags = OptionValues> {
  /** The kinds that a folder must hold for it. */
  readonly kinds: readonly Kind[];
  flags?(mode: Mode): Option[];
  setUp(runtime: Runtime, flags: Flags, setting: Setting): void | Promise<void>;
}
