import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { SECOND } from "../../time/clock.js";
import { commandLine } from "./text.js";

const PROMPT = "\n> ";
/** A command and its payload must fit HAProxy's buffer of 16 kB. */
const LONGEST_COMMAND = 15_000;

/** Called with the number of seconds that a command took. */
export type CommandTimer = (command: string, seconds: number) => void;

/**
 * A connection to one worker's runtime API. It stays open, so that no command can go to another worker,
 * as it might on a new connection around a reload.
 */
export class Admin {
  /** How many commands `run` has been given. */
  changes = 0;

  #received = "";
  #awaiting: { resolve(answer: string): void; reject(error: Error): void } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  readonly #socket: Socket;
  readonly #timed: CommandTimer;
  readonly #timeout: number;

  private constructor(socket: Socket, timed: CommandTimer, timeout: number) {
    this.#socket = socket;
    this.#timed = timed;
    this.#timeout = timeout;
    socket.setEncoding("utf8");
    socket.on("data", (chunk: string) => {
      this.#received += chunk;
      if (this.#received.endsWith(PROMPT)) this.#awaiting?.resolve(this.#received.slice(0, -PROMPT.length));
    });
    socket.on("timeout", () => socket.destroy());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.#awaiting?.reject(new Error("HAProxy closed its runtime API")));
  }

  /** The connection is closed if an answer takes longer than `timeout` milliseconds. */
  static async open(path: string, timed: CommandTimer, timeout: number): Promise<Admin> {
    const socket = connect(path);
    await once(socket, "connect");
    const admin = new Admin(socket, timed, timeout);
    await admin.ask(["prompt"]);
    return admin;
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  close(): void {
    this.#socket.destroy();
  }

  /** Runs a command and gives its answer. */
  ask(words: readonly string[], payload?: string): Promise<string> {
    const answer = this.#queue.then(() => this.#send(words, payload));
    this.#queue = answer.catch(() => undefined);
    return answer;
  }

  /**
   * Runs a command that changes something, and throws unless the answer is as expected. The runtime API has
   * no status codes, so the answer's text is the only sign of success.
   */
  async run(words: readonly string[], expected = /^$/, payload?: string): Promise<void> {
    this.changes++;
    const answer = await this.ask(words, payload);
    if (!expected.test(answer))
      throw new Error(`HAProxy answered "${words.slice(0, 3).join(" ")}" with: ${answer}`);
  }

  async #send(words: readonly string[], payload: string | undefined): Promise<string> {
    // A blank line would end the payload, and what follows would be run as commands.
    const lines = payload?.split(/\r?\n/).filter((line) => line.trim() !== "");
    const text = lines ? `${commandLine(words)} <<\n${lines.join("\n")}\n\n` : `${commandLine(words)}\n`;
    if (Buffer.byteLength(text) > LONGEST_COMMAND)
      throw new Error("a command is too long for the runtime API");
    if (this.closed) throw new Error("HAProxy closed its runtime API");

    const start = performance.now();
    this.#received = "";
    this.#socket.setTimeout(this.#timeout).write(text);
    const answer = await new Promise<string>((resolve, reject) => {
      this.#awaiting = { resolve, reject };
    });
    this.#socket.setTimeout(0);
    this.#timed(words.slice(0, words[1] === "ssl" ? 3 : 2).join("_"), (performance.now() - start) / SECOND);
    // Each line of a payload is answered with a prompt of its own.
    return answer.replace(/^(\n?\+ )+/, "").trim();
  }
}
