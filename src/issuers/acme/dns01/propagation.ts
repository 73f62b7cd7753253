import type { Answer } from "dns-packet";
import { SECOND } from "../../../time/clock.js";
import { canonicalName } from "../dns/nameserver.js";
import { aliasIn, Resolver } from "../dns/resolver.js";
import { findZone, LONGEST_CHAIN } from "./zone.js";

/** The TXT records that a CA would find. */
export interface Published {
  /** Where they are, after any CNAME. */
  readonly name: string;
  /** The values that every server has. */
  readonly values: readonly string[];
  /** How long a resolver may keep them, in milliseconds. */
  readonly ttl: number;
}

/** What all the authoritative servers say of `name`, following CNAME records from zone to zone. */
export async function publishedAtSource(
  resolver: Resolver,
  name: string,
  signal: AbortSignal,
): Promise<Published> {
  let current = name;
  for (let hop = 0; hop < LONGEST_CHAIN; hop++) {
    const servers = await authoritativeServers(resolver, await findZone(resolver, current), signal);
    const answers = await Promise.all(servers.map((server) => server.query(current, "TXT")));

    const [alias, ...others] = answers.map((records) => aliasIn(records, current));
    if (!alias || others.some((other) => other !== alias)) return common(current, answers);
    current = alias;
  }
  throw new Error(`The CNAME records of ${name} never end`);
}

/** What each of some recursive resolvers says of `name`. */
export async function publishedAtResolvers(resolvers: readonly Resolver[], name: string): Promise<Published> {
  const answers = await Promise.all(resolvers.map((resolver) => resolver.query(name, "TXT")));
  const owner = answers.flat().find(({ type }) => type === "TXT")?.name ?? name;
  return common(canonicalName(owner), answers);
}

/** One resolver for each of a zone's nameservers. Any of a server's addresses may answer for it. */
async function authoritativeServers(
  resolver: Resolver,
  zone: string,
  signal: AbortSignal,
): Promise<Resolver[]> {
  const records = await resolver.query(zone, "NS");
  const hosts = records.flatMap((record) => (record.type === "NS" ? [record.data] : []));
  if (hosts.length === 0) throw new Error(`The zone ${zone} has no NS records`);

  return Promise.all(
    hosts.map(async (name) => {
      const addresses = await resolver.addresses(name);
      return new Resolver(
        addresses.map((host) => ({ host, port: 53 })),
        signal,
      );
    }),
  );
}

function common(name: string, answers: readonly Answer[][]): Published {
  const texts = answers.map((records) =>
    records.flatMap((record) =>
      record.type === "TXT" && canonicalName(record.name) === name
        ? [{ value: [record.data].flat().join(""), ttl: record.ttl ?? 0 }]
        : [],
    ),
  );
  const isEverywhere = (wanted: string) => texts.every((list) => list.some(({ value }) => value === wanted));
  return {
    name,
    values: (texts[0] ?? []).map(({ value }) => value).filter(isEverywhere),
    ttl: Math.max(0, ...texts.flat().map(({ ttl }) => ttl)) * SECOND,
  };
}
