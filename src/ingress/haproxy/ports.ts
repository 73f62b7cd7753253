import { createServer } from "node:net";

/** The TCP addresses that a configuration binds. */
export function boundAddresses(config: string): { host: string; port: number }[] {
  const addresses = [...config.matchAll(/^ *bind +(\S+)/gm)].flatMap(([, list = ""]) =>
    list.replaceAll("'", "").split(","),
  );
  return addresses.flatMap((address) => {
    const [, host, port] = /^(?:ipv[46]@)?\[?([\da-f.:*]*?)\]?:(\d+)$/i.exec(address) ?? [];
    return port ? [{ host: host && host !== "*" ? host : "0.0.0.0", port: Number(port) }] : [];
  });
}

/**
 * Why an address cannot be listened on, if it cannot. `haproxy -c` does not find that out, and a reload
 * that does takes every other listener down for seconds.
 */
export function bindProblem(address: { host: string; port: number }): Promise<string | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", ({ code }: NodeJS.ErrnoException) => {
      // HAProxy may have the right to low ports, by a capability or in its own container, where we lack it.
      const cause =
        code === "EADDRINUSE" ? "another program listens there" : "this machine has no such address";
      resolve(code === "EACCES" ? undefined : `cannot listen on ${address.host}:${address.port}: ${cause}`);
    });
    server.listen(address, () => server.close(() => resolve(undefined)));
  });
}
