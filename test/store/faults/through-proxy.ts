import {
  type KubernetesStoreOptions,
  openKubernetesStore,
} from "../../../src/store/kubernetes/kubernetes-store.js";
import { type Cluster, onCleanup, startFaultProxy } from "../../harness/index.js";

/** A store behind a fault proxy of its own, with what it logs, and an empty namespace. */
export async function throughProxy(cluster: Cluster, options: KubernetesStoreOptions = {}) {
  const proxy = await startFaultProxy(cluster);
  const warnings: string[] = [];
  const log = { warn: ({ error }) => warnings.push(error) };
  const store = await openKubernetesStore({ kubeconfig: proxy.kubeconfig, log, ...options });
  onCleanup(() => store.close());

  const namespace = await cluster.namespace();
  return { proxy, store, warnings, namespace, metadata: { namespace, name: "a" } };
}
