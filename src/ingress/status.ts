import { Ingress, IngressClass, type LoadBalancerAddress } from "../api/kubernetes/networking.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { unlessAborted } from "../runtime/abort.js";
import type { Runtime } from "../runtime/runtime.js";
import { watch } from "../runtime/watch.js";
import type { PublishedAddresses } from "./addresses.js";
import type { SourceOptions } from "./options.js";
import { isOurs } from "./sources/ingress-class.js";

/** Options for writing the status of Ingresses. */
export interface StatusOptions {
  readonly sources: SourceOptions;
  readonly addresses: PublishedAddresses;
  /** Our own Pod, if the addresses are to be taken back when the last replica stops. */
  readonly withdrawOnStop?: { readonly podName: string | undefined };
}

const textOf = (addresses: readonly LoadBalancerAddress[] = []): string =>
  addresses
    .map(({ ip, hostname }) => ip ?? hostname)
    .sort()
    .join();

/** Makes the leader write the proxy's addresses into the status of each Ingress that it serves. */
export function addIngressStatus(
  runtime: Runtime,
  { sources, addresses, withdrawOnStop }: StatusOptions,
): void {
  const ingresses = runtime.cache(Ingress);
  const classes = sources.ingressClassApi ? runtime.cache(IngressClass) : undefined;
  const all = (): ObjectRef[] => ingresses.list().map(({ metadata }) => metadata);
  const served = new Set<string>();

  async function write(ingress: Ingress, wanted: readonly LoadBalancerAddress[]): Promise<void> {
    if (textOf(ingress.status?.loadBalancer?.ingress) === textOf(wanted)) return;
    const status = { loadBalancer: { ingress: wanted.length > 0 ? [...wanted] : null } };
    await runtime.store.patch(Ingress, ingress.metadata, { status }, { subresource: "status" });
  }

  runtime.controller({
    name: "ingress-status",
    // Few at a time, so that a flood of statuses leaves room for the reads that routes wait on.
    concurrency: 4,
    watches: [
      watch(ingresses),
      addresses.watch(all),
      ...(classes ? [watch(classes, all, { optional: true })] : []),
    ],

    async reconcile(ref) {
      const ingress = ingresses.get(ref);
      const { current } = addresses;
      if (!current) return;
      if (ingress && isOurs(ingress, classes?.list() ?? [], sources)) {
        served.add(keyOf(ref));
        await write(ingress, current);
        return;
      }
      // If an Ingress has moved to another controller, remove our addresses, unless it already shows new
      // ones.
      const showsOurs = textOf(ingress?.status?.loadBalancer?.ingress) === textOf(current);
      if (ingress && served.has(keyOf(ref)) && showsOurs) await write(ingress, []);
      served.delete(keyOf(ref));
    },
  });

  async function withdraw(podName: string | undefined): Promise<void> {
    if ((await addresses.replicas()).some(({ metadata }) => metadata.name !== podName)) return;
    const ours = ingresses.list().filter(({ metadata }) => served.has(keyOf(metadata)));
    await Promise.all(ours.map((ingress) => write(ingress, [])));
  }

  if (!withdrawOnStop) return;
  runtime.task({
    async run(term) {
      await unlessAborted(term);
      // A term also ends when the Lease is lost, and then another replica carries on.
      if (!runtime.leading) return;
      await withdraw(withdrawOnStop.podName).catch((error: unknown) =>
        runtime.log.warn({ err: error }, "cannot take the addresses out of the Ingresses' status"),
      );
    },
  });
}
