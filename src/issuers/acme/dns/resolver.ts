import { randomInt } from "node:crypto";
import { getServers } from "node:dns";
import packet, { type Answer } from "dns-packet";
import { exchange } from "./exchange.js";
import { canonicalName, type Nameserver, nameserverText, parseHostAndPort } from "./nameserver.js";

type QuestionType = "A" | "AAAA" | "CNAME" | "NS" | "SOA" | "TXT";

/** Asks a list of DNS servers, in order, until one gives a clear answer. Each piece of work makes its own. */
export class Resolver {
  readonly #servers: readonly Nameserver[];
  readonly #signal: AbortSignal;
  readonly #addresses = new Map<string, Promise<string[]>>();

  /** With no servers, it asks those of `/etc/resolv.conf`. */
  constructor(servers: readonly Nameserver[], signal: AbortSignal) {
    this.#servers = servers.length > 0 ? servers : getServers().map(parseHostAndPort);
    this.#signal = signal;
  }

  /** One resolver for each of the servers. */
  each(): Resolver[] {
    return this.#servers.map((server) => new Resolver([server], this.#signal));
  }

  /** The answer section. A name that does not exist has an empty one; a server's failure is thrown. */
  async query(name: string, type: QuestionType): Promise<Answer[]> {
    let failure: unknown = new Error("No nameserver is configured");
    for (const server of this.#servers) {
      try {
        return await this.#ask(server, name, type);
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  /** A host's IPv4 addresses, then its IPv6 ones. They are asked for once. */
  addresses(host: string): Promise<string[]> {
    const addresses = this.#addresses.get(host) ?? this.#lookUp(host);
    this.#addresses.set(host, addresses);
    return addresses;
  }

  async #lookUp(host: string): Promise<string[]> {
    const results = await Promise.allSettled([this.query(host, "A"), this.query(host, "AAAA")]);
    const addresses = results
      .flatMap((result) => (result.status === "fulfilled" ? result.value : []))
      .flatMap((record) => (record.type === "A" || record.type === "AAAA" ? [record.data] : []));
    if (addresses.length > 0) return addresses;

    const failed = results.find((result) => result.status === "rejected");
    throw failed?.reason ?? new Error(`${host} has no address in DNS`);
  }

  async #ask(server: Nameserver, name: string, type: QuestionType): Promise<Answer[]> {
    const question = packet.encode({
      type: "query",
      id: randomInt(0x10000),
      flags: packet.RECURSION_DESIRED,
      questions: [{ name, type }],
    });
    const answer = await exchange(server, question, "UDP", this.#signal);

    const code = responseCode(answer);
    if (code !== "NOERROR" && code !== "NXDOMAIN") {
      throw new Error(`The nameserver ${nameserverText(server)} answered ${code} for ${type} ${name}`);
    }
    return packet.decode(answer).answers ?? [];
  }
}

/** RFC 1035 §4.1.1 and RFC 2136 §2.2, by number. */
const responseCodes = [
  ...["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"],
  ...["YXDOMAIN", "YXRRSET", "NXRRSET", "NOTAUTH", "NOTZONE"],
];

/** The name of a message's response code. */
export function responseCode(message: Buffer): string {
  const code = message.readUInt16BE(2) & 0xf;
  return responseCodes[code] ?? `RCODE${code}`;
}

/** Where the CNAME record of `name` points, if `records` hold one. */
export function aliasIn(records: readonly Answer[], name: string): string | undefined {
  const alias = records.find((record) => record.type === "CNAME" && canonicalName(record.name) === name);
  return alias?.type === "CNAME" ? canonicalName(alias.data) : undefined;
}
