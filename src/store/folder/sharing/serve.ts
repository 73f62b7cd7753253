import type { Socket } from "node:net";
import type { Kind } from "../../../api/kind.js";
import type { Store } from "../../store.js";
import { StoreError } from "../../store-error.js";
import { CALLS, type NumberedQuestion, receive, send } from "./protocol.js";

/** What the lock's holder offers to other processes. */
export interface SharedFolder {
  readonly store: Store;
  /** Serves these kinds too, such as an outside issuer's. */
  learn(kinds: readonly Kind[]): void;
  /** Gives up the lock, if the holder is only a guest. */
  leave(): void;
}

/** Answers one other process until it hangs up. */
export function serveConnection(socket: Socket, { store, learn, leave }: SharedFolder): void {
  const watches = new Map<number, AbortController>();
  socket.on("close", () => {
    for (const watch of watches.values()) watch.abort();
  });

  const answer = async (request: NumberedQuestion): Promise<unknown> => {
    const { id } = request;
    switch (request.method) {
      case "hello":
        return learn(request.kinds);
      case "leave":
        return leave();
      case "unwatch":
        watches.get(id)?.abort();
        return watches.delete(id);
      case "watch": {
        const watch = new AbortController();
        watches.set(id, watch);
        return store.watch(
          request.kind,
          request.selection,
          (event) => send(socket, { id, event }),
          watch.signal,
        );
      }
      default: {
        if (!CALLS.includes(request.method))
          throw new StoreError("Unserved", "certloom local knows no such call");
        // JSON has made null of an argument that was left out.
        const args = request.args.map((argument) => argument ?? undefined);
        return Reflect.apply(store[request.method], store, args);
      }
    }
  };

  receive<NumberedQuestion>(socket, (request) => {
    answer(request).then(
      (result) => send(socket, { id: request.id, result }),
      (error: Error) => {
        const reason = error instanceof StoreError ? error.reason : "Invalid";
        send(socket, { id: request.id, error: { reason, message: error.message } });
      },
    );
  });
}
