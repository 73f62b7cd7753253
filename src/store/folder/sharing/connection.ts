import type { Socket } from "node:net";
import type { Kind } from "../../../api/kind.js";
import type { KubeObject } from "../../../api/object.js";
import { MINUTE } from "../../../time/clock.js";
import type { Selection, WatchEvent } from "../../store.js";
import { StoreError } from "../../store-error.js";
import type { LockHolder } from "./lock.js";
import { type Question, type Reply, receive, send } from "./protocol.js";

/** Long enough for a holder that is loading a large folder; a suspended one never answers. */
const PATIENCE = MINUTE;

/** A line to the process that holds a state folder's lock. */
export class HolderConnection {
  readonly #socket: Socket;
  readonly #pid: string;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #lastId = 0;

  constructor({ socket, pid }: LockHolder) {
    this.#socket = socket;
    this.#pid = pid;
    receive<Reply>(socket, (reply) => this.#waiting.get(reply.id)?.(reply));
    socket.on("close", () => {
      const message = `process ${pid}, which held the state folder, has gone`;
      for (const [id, hear] of this.#waiting) hear({ id, error: { reason: "Unavailable", message } });
    });
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  async ask(question: Question): Promise<unknown> {
    const id = ++this.#lastId;
    let timer: NodeJS.Timeout | undefined;
    const { result, error } = await new Promise<Reply>((resolve) => {
      const message = `process ${this.#pid} holds the state folder but does not answer; is it suspended?`;
      timer = setTimeout(resolve, PATIENCE, { id, error: { reason: "Unavailable", message } });
      this.#waiting.set(id, resolve);
      send(this.#socket, { ...question, id });
    });
    clearTimeout(timer);
    this.#waiting.delete(id);
    if (error) throw new StoreError(error.reason, error.message);
    return result;
  }

  /** Reports until `signal` aborts or the holder goes. */
  async watch(
    kind: Kind,
    selection: Selection,
    report: (event: WatchEvent<KubeObject>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    if (signal.aborted || !this.isOpen) return;
    const id = ++this.#lastId;
    await new Promise<void>((resolve) => {
      const stop = (): void => {
        signal.removeEventListener("abort", stop);
        this.#waiting.delete(id);
        send(this.#socket, { id, method: "unwatch" });
        resolve();
      };
      signal.addEventListener("abort", stop);
      this.#waiting.set(id, ({ event }) => (event ? report(event) : stop()));
      send(this.#socket, { id, method: "watch", kind, selection });
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}
