import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { HistoryBatch } from "../../api/certloom/history-batch.js";
import type { Kind } from "../../api/kind.js";
import type { ObjectRef } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { readHistory } from "../../authority/history/read.js";
import { failedWith } from "../../store/store-error.js";
import { systemClock } from "../../time/clock.js";
import { explain } from "../explain/explain.js";
import { explainedKinds } from "../explain/kinds.js";
import { bundleStatus } from "../explain/secret.js";
import { rootsOfBundle } from "../inventory/find-certificates.js";
import { describeFound, inventoryKinds, takeInventory } from "../inventory/inventory.js";
import { Lookup, NO_OBJECT } from "../objects/lookup.js";
import { issuerTree } from "./issuer-tree.js";
import type { StoreWatch } from "./store-watch.js";

/** Works out what one part of the page shows, when the page asks. */
type View<Subject extends unknown[]> = (watch: StoreWatch, ...subject: Subject) => Promise<object>;

/** Every kind that the page reads. */
export const dashboardKinds: readonly Kind[] = [
  ...new Set([...explainedKinds, ...inventoryKinds, HistoryBatch]),
];

const MOST_HISTORY_ENTRIES = 50;

/** The views at `/NAME`. */
export const views: ReadonlyMap<string, View<[]>> = new Map<string, View<[]>>([
  ["issuers", issuers],
  ["bundles", bundles],
  ["inventory", ({ store, options }) => takeInventory(new Lookup(store), options, systemClock.now())],
]);

/** The views of one Certificate, at `/NAME/NAMESPACE/CERTIFICATE`. */
export const certificateViews: ReadonlyMap<string, View<[Required<ObjectRef>]>> = new Map([
  ["chain", chain],
  ["history", history],
]);

async function issuers(watch: StoreWatch): Promise<object> {
  const tree = await issuerTree(await watch.overview(), systemClock.now());
  return { issuers: tree, unseen: await unseenOf(watch, [Issuer, ClusterIssuer]) };
}

async function bundles(watch: StoreWatch): Promise<object> {
  const overview = await watch.overview();
  const now = systemClock.now();
  const described = overview.bundles.map(async (bundle) => {
    const { target, sources = [] } = bundle.spec ?? {};
    const certificates = await rootsOfBundle(watch.source, overview, bundle);
    return {
      ...bundleStatus(bundle),
      name: bundle.metadata.name,
      targets: [target?.configMap ? "a ConfigMap" : [], target?.secret ? "a Secret" : []].flat(),
      isEverywhere: !target?.namespaceSelector,
      hasPublicRoots: sources.some(({ useDefaultCAs }) => useDefaultCAs),
      roots: certificates.map((found) => describeFound(found, now)),
    };
  });
  return { bundles: await Promise.all(described), unseen: await unseenOf(watch, [Bundle]) };
}

/** Those of `kinds` that the user may not list, so that a view does not claim that there are none. */
async function unseenOf({ store, options }: StoreWatch, kinds: readonly Kind[]): Promise<string[]> {
  const lookup = new Lookup(store);
  await Promise.all(kinds.map((kind) => lookup.list(kind, { namespace: options.namespace, ...NO_OBJECT })));
  return [...lookup.unseen].sort();
}

function chain({ store, options, operator }: StoreWatch, ref: Required<ObjectRef>): Promise<object> {
  const context = { ...options, lookup: new Lookup(store), now: systemClock.now(), operator };
  return explain(context, { kind: "certificate", ...ref });
}

async function history({ store }: StoreWatch, { namespace, name }: Required<ObjectRef>): Promise<object> {
  try {
    const entries = await readHistory(store, { namespace, certificate: name });
    return { total: entries.length, entries: entries.slice(-MOST_HISTORY_ENTRIES).reverse() };
  } catch (error) {
    if (failedWith(error, "Forbidden")) return { unavailable: "You may not read the history." };
    if (failedWith(error, "Unserved"))
      return { unavailable: "This cluster lacks the CRD in which the history is kept." };
    throw error;
  }
}
