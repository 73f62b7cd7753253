import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { reasonIn } from "./check.js";
import type { Layout } from "./layout.js";
import { section } from "./text.js";

/** Where something listens. */
export interface BoundAddress {
  readonly host: string;
  readonly port: number;
}

/** The TCP addresses that a configuration binds. */
export function boundAddresses(config: string): BoundAddress[] {
  const addresses = [...config.matchAll(/^ *bind +(\S+)/gm)].flatMap(([, list = ""]) =>
    list.replaceAll("'", "").split(","),
  );
  return addresses.flatMap((address) => {
    const [, host, port] = /^(?:ipv[46]@)?\[?([\da-f.:*]*?)\]?:(\d+)$/i.exec(address) ?? [];
    return port ? [{ host: host && host !== "*" ? host : "0.0.0.0", port: Number(port) }] : [];
  });
}

/** Whether one of two listeners could take connections that are meant for the other. */
export function overlap(a: BoundAddress, b: BoundAddress): boolean {
  const isWildcard = ({ host }: BoundAddress): boolean => host === "0.0.0.0" || host === "::";
  return a.port === b.port && (a.host === b.host || isWildcard(a) || isWildcard(b));
}

/**
 * Why an address cannot be listened on, if it cannot. `haproxy -c` does not detect this, and a reload that
 * fails on it takes every other listener down for seconds.
 */
export async function bindProblem(
  address: BoundAddress,
  { layout, external }: { layout: Layout; external: boolean },
): Promise<string | undefined> {
  const code = await errorOfListening(address);
  if (!code) return undefined;

  const problem = (cause: string): string => `cannot listen on ${address.host}:${address.port}: ${cause}`;
  if (code === "EADDRINUSE") return problem("another program listens there");
  if (code !== "EACCES") return problem("this machine has no such address");

  // HAProxy may have the right to low ports, by a capability or in its own container, where we lack it.
  const refusal = external ? undefined : await refusalOfHAProxy(address, layout);
  return refusal && problem(`${refusal}; choose a port from 1024, or give HAProxy CAP_NET_BIND_SERVICE`);
}

function errorOfListening(address: BoundAddress): Promise<string | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", ({ code }: NodeJS.ErrnoException) => resolve(code));
    server.listen(address, () => server.close(() => resolve(undefined)));
  });
}

/** Starts a HAProxy that only listens there, and ends it at once. */
async function refusalOfHAProxy({ host, port }: BoundAddress, layout: Layout): Promise<string | undefined> {
  const folder = mkdtempSync(`${layout.runFolder}/trial-`);
  const config = section("global", ["maxconn 1"]) + section("frontend trial", [`bind ${host}:${port}`]);
  try {
    writeFileSync(`${folder}/haproxy.cfg`, config);
    await promisify(execFile)("haproxy", ["-D", "-p", `${folder}/pid`, "-f", `${folder}/haproxy.cfg`]);
    process.kill(Number(readFileSync(`${folder}/pid`, "utf8")));
    return undefined;
  } catch (error) {
    const { stderr = "" } = error as { stderr?: string };
    return /cannot bind socket \((.*?)\)/.exec(stderr)?.[1]?.toLowerCase() ?? reasonIn(stderr);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
