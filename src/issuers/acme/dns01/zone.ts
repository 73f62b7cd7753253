import { canonicalName } from "../dns/nameserver.js";
import { aliasIn, type Resolver } from "../dns/resolver.js";

/** The zone that holds `name`: the nearest name at or above it with an SOA record of its own. */
export async function findZone(resolver: Resolver, name: string): Promise<string> {
  const labels = name.split(".");
  for (const start of labels.keys()) {
    const candidate = labels.slice(start).join(".");
    const records = await resolver.query(candidate, "SOA").catch(async (error) => {
      // A resolver follows a CNAME, and fails if its target does. But an alias is never a zone's apex.
      if (aliasIn(await resolver.query(candidate, "CNAME"), candidate)) return [];
      throw error;
    });
    if (records.some(({ type, name }) => type === "SOA" && canonicalName(name) === candidate))
      return candidate;
  }
  throw new Error(`No zone holds ${name}: neither it nor any name above it has an SOA record`);
}

/**
 * The end of the chain of CNAME records that starts at `name`. An answer that only a wildcard gave
 * is not a delegation: a record at the name itself takes the wildcard's place.
 */
export async function followAliases(resolver: Resolver, name: string): Promise<string> {
  const aliasOf = async (owner: string) => aliasIn(await resolver.query(owner, "CNAME"), owner);
  const chain: string[] = [];

  for (let current = name; !chain.includes(current) && chain.length < LONGEST_CHAIN; ) {
    chain.push(current);
    const target = await aliasOf(current);
    if (!target || target === (await aliasOf(current.replace(/^[^.]+/, "*")))) return current;
    current = target;
  }
  throw new Error(`The CNAME records of ${name} never end: ${chain.join(" → ")}`);
}

/** More CNAME records in a row than any resolver follows. */
export const LONGEST_CHAIN = 16;
