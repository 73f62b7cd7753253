import { type Command, Option } from "commander";
import type { Kind } from "../api/kind.js";
import { createLog, messageOf } from "../runtime/log.js";
import type { Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { UsageError } from "./exit.js";

/** The flags that choose the cluster or state folder for an interactive command. */
export interface ConnectFlags {
  readonly state?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly output?: "json";
}

/** An open store, and the part of it that the flags ask for. */
export interface OpenedStore {
  readonly store: Store;
  /** Where a named object is: `-n`, else the context's namespace, else `default`. */
  readonly namespace: string;
  /** What to list: that namespace, or all of them with `-A`. */
  readonly scope: { readonly namespace?: string };
  /** False when it is certain that no controller is at work: a state folder without `certloom local`. */
  readonly isAttended: boolean;
}

/** Adds `--kubeconfig` and `--context`. */
export function addClusterFlags(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig (default: KUBECONFIG, in-cluster, ~/.kube/config)")
    .option("--context <name>", "the kubeconfig's context");
}

/** Adds `--state`, `--kubeconfig`, `--context` and `-n`, and unless switched off `-A` and `-o json`. */
export function addConnectFlags(command: Command, { allNamespaces = true, output = true } = {}): Command {
  const state = new Option("--state <dir>", "use the state folder of `certloom local` in place of a cluster");
  command.addOption(state.conflicts(["kubeconfig", "context"]));
  addClusterFlags(command).option(
    "-n, --namespace <name>",
    "the namespace (default: the context's, or `default`)",
  );
  if (allNamespaces) command.option("-A, --all-namespaces", "look in every namespace");
  return output ? command.addOption(outputFlag()) : command;
}

/** `-o json`. */
export function outputFlag(): Option {
  return new Option("-o, --output <format>", "print for a program to read").choices(["json"]);
}

/** Opens the store that `flags` name, for as long as `work` runs. A folder serves at least `kinds`. */
export async function withStore<T>(
  flags: ConnectFlags,
  kinds: readonly Kind[],
  work: (connection: OpenedStore) => Promise<T>,
): Promise<T> {
  const { store, defaultNamespace, isAttended } =
    flags.state === undefined ? await openCluster(flags) : await openState(flags.state, kinds);
  const namespace = flags.namespace || defaultNamespace;
  try {
    return await work({ store, namespace, scope: flags.allNamespaces ? {} : { namespace }, isAttended });
  } catch (error) {
    if (flags.state !== undefined || !failedWith(error, "Unserved")) throw error;
    throw new Error(`${error.message}; is this the right cluster, and has it the CRDs of "certloom crds"?`);
  } finally {
    await store.close();
  }
}

interface Opened {
  readonly store: Store;
  readonly defaultNamespace: string;
  readonly isAttended: boolean;
}

async function openState(state: string, kinds: readonly Kind[]): Promise<Opened> {
  const { visitState } = await import("../store/folder/visit-state.js");
  try {
    const store = await visitState({ state, kinds, log: createLog("warn") });
    return { store, defaultNamespace: "default", isAttended: await store.isAttended() };
  } catch (error) {
    throw failedWith(error, "NotFound") ? new UsageError(error.message) : error;
  }
}

async function openCluster({ kubeconfig, context }: ConnectFlags): Promise<Opened> {
  const { openKubernetesStore } = await import("../store/kubernetes/kubernetes-store.js");
  try {
    const store = await openKubernetesStore({ kubeconfig, context, log: createLog("warn") });
    return { store, defaultNamespace: store.defaultNamespace, isAttended: true };
  } catch (error) {
    const hint = kubeconfig || context ? "" : '\nFor the state of "certloom local", pass --state .certloom';
    throw new UsageError(messageOf(error) + hint);
  }
}
