import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { type ConnectionOptions, connect, createSecureContext, type SecureContext } from "node:tls";
import { isRefusedAddress } from "../../network/guarded-address.js";
import { type ParsedCertificate, parseCertificate } from "../../pki/index.js";
import { unlessAborted } from "../../runtime/abort.js";
import { messageOf } from "../../runtime/log.js";
import { SECOND } from "../../time/clock.js";

/** Where to shake hands. */
export interface ProbeTarget {
  /** An IP address or a host name. */
  readonly host: string;
  readonly port: number;
  readonly serverName?: string;
}

/** What a server presented, or why that is not known. */
export type ProbeResult = { readonly leaf: ParsedCertificate } | { readonly failure: string };

/** The two things that a probe does on the network. */
export interface Network {
  resolve(host: string): Promise<string[]>;
  /** Resolves to the DER of the server's certificate. */
  handshake(options: ConnectionOptions, signal: AbortSignal): Promise<Buffer>;
}

const TIMEOUT = 5 * SECOND;

/** The signature schemes that make a server with several certificates choose the one with this type of key. */
const SCHEMES: Readonly<Record<string, string | undefined>> = {
  RSA: "RSA-PSS+SHA256:RSA-PSS+SHA384:RSA+SHA256",
  ECDSA: "ECDSA+SHA256:ECDSA+SHA384:ECDSA+SHA512",
  Ed25519: "ed25519",
};

/** Finds out which certificate a server presents. It verifies nothing, and sends no application data. */
export class Prober {
  readonly #network: Network;
  readonly #contexts = new Map<string | undefined, SecureContext>();

  constructor(network: Network = { resolve, handshake }) {
    this.#network = network;
  }

  /** Never rejects. `expected` only helps to choose among the certificates of one server. */
  async probe(target: ProbeTarget, expected: ParsedCertificate, signal: AbortSignal): Promise<ProbeResult> {
    const first = await this.#look(target, undefined, signal);
    if ("failure" in first || first.leaf.key.algorithm === expected.key.algorithm) return first;
    const second = await this.#look(target, SCHEMES[expected.key.algorithm], signal);
    return "failure" in second ? first : second;
  }

  async #look(target: ProbeTarget, sigalgs: string | undefined, stop: AbortSignal): Promise<ProbeResult> {
    const deadline = new AbortController();
    const giveUp = (): void => deadline.abort();
    const timer = setTimeout(giveUp, TIMEOUT);
    stop.addEventListener("abort", giveUp);

    let result: ProbeResult = { failure: `no handshake within ${TIMEOUT / SECOND}s` };
    try {
      const work = this.#leafAt(target, sigalgs, deadline.signal).then((leaf) => {
        result = { leaf };
      });
      await unlessAborted(deadline.signal, work);
    } catch (error) {
      // Codes stay the same from one try to the next, where OpenSSL's messages hold a thread's number.
      if (!deadline.signal.aborted)
        result = { failure: (error as { code?: string }).code ?? messageOf(error) };
    } finally {
      clearTimeout(timer);
      stop.removeEventListener("abort", giveUp);
    }
    return result;
  }

  /** It connects to the very addresses that it checked, so a name cannot change its meaning in between. */
  async #leafAt(
    target: ProbeTarget,
    sigalgs: string | undefined,
    signal: AbortSignal,
  ): Promise<ParsedCertificate> {
    const addresses = isIP(target.host) ? [target.host] : await this.#network.resolve(target.host);
    if (addresses.some(isRefusedAddress)) throw new Error("link-local addresses are not probed");

    const secureContext = this.#contexts.get(sigalgs) ?? createSecureContext({ ca: [], sigalgs });
    this.#contexts.set(sigalgs, secureContext);
    const options = { port: target.port, servername: target.serverName, secureContext };

    let failure: unknown;
    for (const host of addresses) {
      try {
        signal.throwIfAborted();
        return parseCertificate(await this.#network.handshake({ ...options, host }, signal));
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }
}

async function resolve(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

function handshake(options: ConnectionOptions, signal: AbortSignal): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const socket = connect({ ...options, rejectUnauthorized: false });
    let presented: Buffer | undefined;
    let failure: Error | undefined;
    const note = (): void => {
      presented = socket.getPeerCertificate()?.raw ?? presented;
    };

    // With TLS 1.2, a server that demands a client certificate ends the handshake after showing its own.
    socket.on("keylog", note);
    socket.once("secureConnect", () => {
      note();
      socket.destroySoon();
    });
    socket.on("error", (error: Error) => {
      failure = error;
    });
    socket.once("close", () => {
      if (presented) resolve(presented);
      else reject(failure ?? new Error("no certificate was presented"));
    });
    signal.addEventListener("abort", () => socket.destroy(), { once: true });
  });
}
