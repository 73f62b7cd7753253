import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { onCleanup } from "./cleanup.js";

/** A port that no other test of this run has. It lies below those that the kernel gives to clients. */
export function freePort(): number {
  return claim("port", 20_000, 32_000);
}

/** A local address, 192.0.2.x, that no other running test file has. EndpointSlices accept it. */
export function freeAddress(): string {
  return `192.0.2.${claim("address", 2, 254)}`;
}

/** Has a server of this process listen until the test file ends. Resolves to its port. */
export async function listen(server: Server, host = "127.0.0.1", port = freePort()): Promise<number> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen(port, host), "listening");
  onCleanup(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return port;
}

/** Whether something listens at a TCP port. */
export async function isListening(port: number, host = "127.0.0.1"): Promise<boolean> {
  const socket = connect(port, host);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/** Test files run in several processes, so a number is taken by being the first to create its file. */
function claim(sort: string, lowest: number, highest: number): number {
  const run = process.env.CERTLOOM_TEST_RUN;
  if (!run) throw new Error("Tests with servers need their own network: run them with `npm test -- FILE`.");

  const size = highest - lowest + 1;
  const start = Math.floor(Math.random() * size);
  for (let step = 0; step < size; step += 1) {
    const number = lowest + ((start + step) % size);
    const file = join(run, `${sort}-${number}`);
    try {
      writeFileSync(file, "", { flag: "wx" });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EEXIST") continue;
      throw error;
    }
    onCleanup(() => rmSync(file));
    return number;
  }
  throw new Error(`Every ${sort} is taken`);
}
