import { isIP, type LookupFunction } from "node:net";
import { request } from "undici";
import { Outbound } from "../../../network/outbound.js";
import { SECOND } from "../../../time/clock.js";
import type { Resolver } from "../dns/resolver.js";

const TIMEOUT = 10 * SECOND;
const MOST_REDIRECTS = 10;
const LONGEST_BODY = 1024;

interface Page {
  readonly status: number;
  readonly location?: string;
  readonly body: string;
}

/**
 * Fetches a challenge's URL as a CA does, and throws unless it holds `expected`. Whoever owns the name
 * chooses where the request goes, so the page's text is never quoted.
 */
export async function selfCheck(
  start: URL,
  expected: string,
  resolver: Resolver | undefined,
  signal: AbortSignal,
): Promise<void> {
  let url = start;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const { status, location, body } = await get(url, resolver, signal).catch((cause) => {
      throw new Error(`GET ${url} failed: ${cause.message || cause.code}`);
    });
    if (status === 200 && body.trim() === expected) return;
    if (status === 200) throw new Error(`GET ${url} gave a page that is not the challenge's answer`);
    if (status < 300 || status >= 400 || !location) throw new Error(`GET ${url} gave HTTP ${status}`);

    url = new URL(location, url);
    if (!/^https?:$/.test(url.protocol) || !["", "80", "443"].includes(url.port)) {
      throw new Error(`${start} redirects to ${url}, but a CA follows redirects only to ports 80 and 443`);
    }
  }
  throw new Error(`${start} redirects more than ${MOST_REDIRECTS} times`);
}

/** Each request has a connection of its own, so that several reach several replicas of a proxy. */
async function get(url: URL, resolver: Resolver | undefined, signal: AbortSignal): Promise<Page> {
  const dispatcher = new Outbound({
    // The host has no certificate yet, or an expired one. CAs do not check it either.
    tls: { rejectUnauthorized: false },
    lookup: resolver && lookupThrough(resolver),
  });
  const deadline = AbortSignal.timeout(TIMEOUT);
  const abandon = (): void => void dispatcher.destroy();
  deadline.addEventListener("abort", abandon);
  try {
    const response = await request(url, { dispatcher, signal, headers: { "user-agent": "certloom" } });
    let body = "";
    for await (const chunk of response.body) {
      body += chunk;
      if (body.length > LONGEST_BODY) break;
    }
    return { status: response.statusCode, location: [response.headers.location].flat()[0], body };
  } catch (error) {
    throw deadline.aborted ? new Error("no answer in time") : error;
  } finally {
    deadline.removeEventListener("abort", abandon);
    await dispatcher.destroy();
  }
}

function lookupThrough(resolver: Resolver): LookupFunction {
  return (host, _options, done) => {
    resolver.addresses(host).then(
      (addresses) =>
        done(
          null,
          addresses.map((address) => ({ address, family: isIP(address) })),
        ),
      (error) => done(error, []),
    );
  };
}
