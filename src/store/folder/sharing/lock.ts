import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "../state/format.js";

// The lock is a listening socket in STATE/lock, so the kernel lets go of it when its process dies.
// Each contender listens under a name of its own and then tries the others: whoever finds no other alive
// has the lock. Of two at once at least one sees the other, and nobody removes a live holder's socket.

/** The shortest limit on a socket's path among the systems that we run on (macOS). */
const LONGEST_SOCKET_PATH = 103;

/** An `owner` runs the controllers. A `guest` is a command that found nobody there, and leaves when asked. */
export type Role = "owner" | "guest";

/** A live process at the lock. */
export interface LockHolder {
  readonly role: string;
  readonly pid: string;
  readonly socket: Socket;
}

/** The lock on a state folder. */
export interface Lock {
  /** Hands over every connection, those that have waited included. */
  accept(serve: (socket: Socket) => void): void;
  /** False once the socket has been removed, as it is with the whole state folder. */
  isIntact(): boolean;
  release(): void;
}

/** Connects to the process that holds the lock, if one does. */
export async function findHolder(state: string, except?: string): Promise<LockHolder | undefined> {
  const folder = resolve(state, "lock");
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const [, role, pid] = /^(owner|guest)-(\d+)-\w+$/.exec(name) ?? [];
    if (!role || !pid || name === except) continue;
    try {
      const socket = await byShortPath(folder, name, async (path) => {
        const connecting = connect(path);
        await once(connecting, "connect");
        return connecting.on("error", () => connecting.destroy());
      });
      return { role, pid, socket };
    } catch (error) {
      const { code = "" } = error as NodeJS.ErrnoException;
      if (!["ECONNREFUSED", "ECONNRESET", "ENOENT"].includes(code)) throw error;
      // Only a process that is itself listening removes dead sockets. A process that was just about to listen is then
      // sure to see it.
      if (except) rmSync(join(folder, name), { force: true });
    }
  }
  return undefined;
}

/** Takes the lock, unless another process holds it or is trying at the same moment. */
export async function tryLock(state: string, role: Role): Promise<Lock | undefined> {
  const folder = resolve(state, "lock");
  const name = `${role}-${process.pid}-${randomBytes(4).toString("hex")}`;
  mkdirSync(folder, PRIVATE_FOLDER);
  const sockets = new Set<Socket>();
  let serve: ((socket: Socket) => void) | undefined;

  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    serve?.(socket);
  });
  const lock: Lock = {
    accept(handler) {
      serve = handler;
      for (const socket of sockets) handler(socket);
    },
    isIntact: () => existsSync(join(folder, name)),
    release() {
      rmSync(join(folder, name), { force: true });
      server.close();
      for (const socket of sockets) socket.destroySoon();
    },
  };

  let isHeld = false;
  try {
    await byShortPath(folder, name, (path) => once(server.listen(path).unref(), "listening"));
    const rival = await findHolder(state, name);
    rival?.socket.destroy();
    if (rival || !lock.isIntact()) return undefined;
    chmodSync(join(folder, name), PRIVATE_FILE.mode);
    isHeld = true;
    return lock;
  } finally {
    if (!isHeld) lock.release();
  }
}

/** Reaches a socket whose path is too long through a link, which is needed only to listen or connect. */
async function byShortPath<T>(folder: string, name: string, use: (path: string) => Promise<T>): Promise<T> {
  const fits = (path: string): boolean => Buffer.byteLength(path) <= LONGEST_SOCKET_PATH;
  if (fits(join(folder, name))) return use(join(folder, name));

  const base = fits(join(tmpdir(), "certloom-XXXXXX", "lock", name)) ? tmpdir() : "/tmp";
  const detour = mkdtempSync(join(base, "certloom-"));
  try {
    symlinkSync(folder, join(detour, "lock"));
    return await use(join(detour, "lock", name));
  } finally {
    rmSync(detour, { recursive: true });
  }
}
