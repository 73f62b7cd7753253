import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Kind } from "../../../api/kind.js";
import type { KubeObject } from "../../../api/object.js";
import type { Selection, WatchEvent } from "../../store.js";
import type { StoreFailure } from "../../store-error.js";

/** The methods of a store that answer once. */
export const CALLS = ["servedVersion", "get", "list", "create", "patch", "apply", "delete"] as const;

/** What is asked of the lock's holder. `hello` comes first, with the kinds that the caller works on. */
export type Question =
  | { readonly method: "hello"; readonly kinds: readonly Kind[] }
  | { readonly method: (typeof CALLS)[number]; readonly args: readonly unknown[] }
  | { readonly method: "watch"; readonly kind: Kind; readonly selection: Selection }
  | { readonly method: "unwatch" | "leave" };

/** A question, and the number that its replies carry. */
export type NumberedQuestion = Question & { readonly id: number };

/** The answer to a call, or one report of a watch. */
export interface Reply {
  readonly id: number;
  readonly result?: unknown;
  readonly event?: WatchEvent<KubeObject>;
  readonly error?: { readonly reason: StoreFailure; readonly message: string };
}

/** Sends one message, as a line of JSON. */
export function send(socket: Socket, message: NumberedQuestion | Reply): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** Hands over each message that arrives. A line that is none, as a dying process may leave, ends the connection. */
export function receive<T extends NumberedQuestion | Reply>(
  socket: Socket,
  handle: (message: T) => void,
): void {
  const lines = createInterface({ input: socket });
  lines.on("error", () => socket.destroy());
  lines.on("line", (line) => {
    let message: T;
    try {
      message = { ...JSON.parse(line) };
    } catch {
      socket.destroy();
      return;
    }
    handle(message);
  });
}
