import { type Kind, resourceName } from "../../api/kind.js";
import { Namespace } from "../../api/kubernetes/core.js";
import { ObjectTable } from "./object-table.js";
import type { Lock } from "./sharing/lock.js";
import { serveConnection } from "./sharing/serve.js";
import { type FolderLog, StateFolder } from "./state/state-folder.js";
import { type ServedKinds, TableStore } from "./table-store.js";

/** A state folder that this process has locked and loaded, and serves to others. */
export class HeldState {
  readonly table: ObjectTable;
  readonly kinds: ServedKinds = new Map();
  readonly store: TableStore;
  readonly #lock: Lock;

  /** Takes over `lock`, and releases it if the state cannot be loaded. */
  constructor(state: string, lock: Lock, kinds: readonly Kind[], log: FolderLog) {
    this.#lock = lock;
    try {
      this.table = new ObjectTable(new StateFolder(state, lock.isIntact, log));
    } catch (error) {
      lock.release();
      throw error;
    }
    this.#add([...kinds, Namespace]);
    this.store = new TableStore(this.table, this.kinds);
  }

  /** Starts to answer other processes. */
  serve(on: { readonly newKinds?: () => void; readonly askedToLeave?: () => void }): void {
    const learn = (kinds: readonly Kind[]): void => {
      if (this.#add(kinds)) on.newKinds?.();
    };
    const host = { store: this.store, learn, leave: () => on.askedToLeave?.() };
    this.#lock.accept((socket) => serveConnection(socket, host));
  }

  release(): void {
    void this.store.close();
    this.table.state.settle();
    this.#lock.release();
  }

  #add(kinds: readonly Kind[]): boolean {
    const before = this.kinds.size;
    for (const kind of kinds) {
      const name = resourceName(kind);
      if (!this.kinds.has(name) && /^[a-z][-a-z0-9.]*$/.test(name)) this.kinds.set(name, kind);
    }
    return this.kinds.size > before;
  }
}
