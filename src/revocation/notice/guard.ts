import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { isRefusedAddress } from "../../network/guarded-address.js";

type Resolve = (host: string) => Promise<LookupAddress[]>;

const REFUSAL = "link-local addresses are not asked";

/** An address from a certificate as a URL. Throws if it must not be asked. */
export function checkedUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") throw new Error("only HTTP is spoken");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && isRefusedAddress(host)) throw new Error(REFUSAL);
  return url;
}

/** Resolves names for a connection, which goes to the very addresses that were checked. */
export function guardedLookup(resolve: Resolve = (host) => lookup(host, { all: true })): LookupFunction {
  return (host, { all }, done) => {
    resolve(host).then(
      (found) => {
        const [first] = found;
        if (!first || found.some(({ address }) => isRefusedAddress(address))) done(new Error(REFUSAL), []);
        else if (all) done(null, found);
        else done(null, first.address, first.family);
      },
      (error: Error) => done(error, []),
    );
  };
}
