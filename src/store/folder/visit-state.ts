import type { Kind } from "../../api/kind.js";
import type { KubeObject } from "../../api/object.js";
import { SECOND, sleep, systemClock } from "../../time/clock.js";
import type { Store, WatchEvent } from "../store.js";
import { failedWith, StoreError } from "../store-error.js";
import { HeldState } from "./held-state.js";
import { readOnlyStore } from "./read-only-store.js";
import { HolderConnection } from "./sharing/connection.js";
import { findHolder, tryLock } from "./sharing/lock.js";
import type { CALLS } from "./sharing/protocol.js";
import { checkFormat, checkUser, isWritable } from "./state/format.js";
import type { FolderLog } from "./state/state-folder.js";

const READS: readonly string[] = ["servedVersion", "get", "list"];

/** How long a guest that was asked to leave keeps away from the lock, for the owner to take it. */
const COURTESY = SECOND;

/** Which state folder to visit. */
export interface VisitOptions {
  readonly state: string;
  /** A kind that `certloom local` does not know is served, and read from the manifests, from now on. */
  readonly kinds: readonly Kind[];
  readonly log: FolderLog;
}

/** A store on a state folder that another process may be running. */
export interface VisitedStore extends Store {
  /** Whether `certloom local` is at work on the folder, so that a write will be acted on. */
  isAttended(): Promise<boolean>;
}

/**
 * Opens a state folder beside `certloom local`, whether that runs now, later or never.
 * Calls go to whoever holds the lock. If nobody does, this process holds it until `local` asks for it.
 * Where it may not take the lock, it reads the folder as it is now, and refuses every write.
 */
export async function visitState(options: VisitOptions): Promise<VisitedStore> {
  checkFormat(options.state);
  if (!isWritable(options.state) && !(await hasHolder(options.state))) return readOnlyStore(options);
  const visit = new Visit(options);
  await visit.connection();

  const forward =
    (method: (typeof CALLS)[number]) =>
    async (...args: unknown[]): Promise<never> => {
      const ask = async (): Promise<never> =>
        (await (await visit.connection()).ask({ method, args })) as never;
      return ask().catch((error: unknown) => {
        if (READS.includes(method) && failedWith(error, "Unavailable")) return ask();
        throw error;
      });
    };

  return {
    servedVersion: forward("servedVersion"),
    get: forward("get"),
    list: forward("list"),
    create: forward("create"),
    patch: forward("patch"),
    apply: forward("apply"),
    delete: forward("delete"),

    async watch(kind, selection, report, signal) {
      while (!signal.aborted && !visit.isOver) {
        const connection = await visit.connection().catch((error: Error) => {
          if (!visit.isOver) options.log.warn({ cause: error.message }, "cannot reach the state folder");
        });
        await connection?.watch(kind, selection, report as (event: WatchEvent<KubeObject>) => void, signal);
        if (!visit.isOver) await sleep(systemClock, connection ? SECOND / 10 : 5 * SECOND, signal);
      }
    },

    async call(path) {
      throw new StoreError("Unserved", `${path} needs a cluster; a folder has no such API`);
    },

    async isAttended() {
      await visit.connection();
      return visit.holderRole === "owner";
    },

    close: () => visit.end(),
  };
}

/** A holder whose socket is closed to this user counts as none. */
async function hasHolder(state: string): Promise<boolean> {
  const holder = await findHolder(state).catch(() => undefined);
  holder?.socket.destroy();
  return holder !== undefined;
}

/** Keeps a connection to the lock's holder, and is the holder when there is no other. */
class Visit {
  isOver = false;
  holderRole: string | undefined;
  readonly #options: VisitOptions;
  #current: HolderConnection | undefined;
  #connecting: Promise<HolderConnection> | undefined;
  #held: HeldState | undefined;
  #awayUntil = 0;

  constructor(options: VisitOptions) {
    this.#options = options;
  }

  async connection(): Promise<HolderConnection> {
    if (this.#current?.isOpen) return this.#current;
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async end(): Promise<void> {
    this.isOver = true;
    await this.#connecting?.catch(() => undefined);
    this.#current?.close();
    this.#leave();
  }

  async #connect(): Promise<HolderConnection> {
    const { state, kinds } = this.#options;
    while (!this.isOver) {
      // Looking for the holder makes the lock's folder, which must not bring back a state folder that was removed.
      checkFormat(state);
      const holder = await findHolder(state);
      if (holder) {
        const connection = new HolderConnection(holder);
        try {
          await connection.ask({ method: "hello", kinds });
          this.holderRole = holder.role;
          this.#current = connection;
          return connection;
        } catch (error) {
          const hasGone = !connection.isOpen;
          connection.close();
          if (!hasGone) throw error;
        }
      } else if (performance.now() >= this.#awayUntil && (await this.#host())) {
        continue;
      }
      await sleep(systemClock, 10 + Math.random() * 60);
    }
    throw new StoreError("Unavailable", "the state folder is closed");
  }

  async #host(): Promise<boolean> {
    const { state, kinds, log } = this.#options;
    this.#leave();
    checkFormat(state);
    checkUser(state);
    const lock = await tryLock(state, "guest");
    if (!lock) return false;

    this.#held = new HeldState(state, lock, kinds, log);
    this.#held.serve({
      askedToLeave: () => {
        this.#awayUntil = performance.now() + COURTESY;
        this.#leave();
      },
    });
    return true;
  }

  #leave(): void {
    this.#held?.release();
    this.#held = undefined;
  }
}
