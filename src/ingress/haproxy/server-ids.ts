import { fingerprint } from "../model/material.js";

/** HAProxy multiplies an ID by 4096 in 32 bits, so IDs that differ by this have the same points on its hash ring. */
const DISTINCT_IDS = 2 ** 20;

interface ServerLine {
  readonly name: string;
  /** Its address, then its options. */
  readonly words: readonly string[];
}

function givenId({ words }: ServerLine): number | undefined {
  const at = words.lastIndexOf("id");
  return (at > 0 && Number(words[at + 1])) || undefined;
}

/**
 * Gives each server of a backend an `id` that follows from its name and address.
 *
 * `random` and the hashing algorithms place a server on a ring by its ID. HAProxy 2.6 places a server that
 * is added at run time before it numbers it, so all such servers would share one place. With these IDs the
 * ring is the same at run time, after a reload, and on every replica.
 */
export function withServerIds<T extends ServerLine>(
  servers: readonly T[],
  backendLines: readonly string[],
): T[] {
  // `first` has no ring. It fills servers in the order of their IDs, which must stay the order of the list.
  if (backendLines.includes("balance first")) return [...servers];

  const taken = new Set([0, ...servers.map((server) => (givenId(server) ?? 0) % DISTINCT_IDS)]);
  return servers.map((server) => {
    if (givenId(server)) return server;
    let id = Number.parseInt(fingerprint(`${server.name} ${server.words[0]}`).slice(0, 8), 16) % DISTINCT_IDS;
    while (taken.has(id)) id = (id + 1) % DISTINCT_IDS;
    taken.add(id);
    return { ...server, words: [...server.words, "id", String(id)] };
  });
}
