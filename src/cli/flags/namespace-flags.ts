import type { Command } from "commander";

/** The two namespaces that have a meaning to the operator. */
export interface NamespaceFlags {
  readonly clusterResourceNamespace: string;
  readonly trustNamespace: string;
}

/** Adds `--cluster-resource-namespace` and `--trust-namespace`. */
export function addNamespaceFlags(command: Command): Command {
  return command
    .option("--cluster-resource-namespace <name>", "where the Secrets of ClusterIssuers are", "cert-manager")
    .option("--trust-namespace <name>", "where the sources of Bundles are", "cert-manager");
}
