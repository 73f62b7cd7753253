import { resourceName } from "../../api/kind.js";
import { Namespace } from "../../api/kubernetes/core.js";
import { StoreError } from "../store-error.js";
import { ObjectTable } from "./object-table.js";
import { StateFolder } from "./state/state-folder.js";
import { TableStore } from "./table-store.js";
import type { VisitedStore, VisitOptions } from "./visit-state.js";

/** A state folder as it is now, read without its lock. Each record is whole, since a write is a rename. */
export function readOnlyStore({ state, kinds, log }: VisitOptions): VisitedStore {
  const table = new ObjectTable(new StateFolder(state, () => false, log));
  const store = new TableStore(
    table,
    new Map([...kinds, Namespace].map((kind) => [resourceName(kind), kind])),
  );
  const refuse = async (): Promise<never> => {
    throw new StoreError(
      "Forbidden",
      `${state} is read-only; run this command as a user who may write to it`,
    );
  };
  return {
    servedVersion: store.servedVersion.bind(store),
    get: store.get.bind(store),
    list: store.list.bind(store),
    watch: store.watch.bind(store),
    call: store.call.bind(store),
    close: store.close.bind(store),
    create: refuse,
    patch: refuse,
    apply: refuse,
    delete: refuse,
    isAttended: async () => false,
  };
}
