import { describe, expect, it, vi } from "vitest";
import type { ParsedCertificate } from "../../pki/index.js";
import { Prober } from "./probe.js";

/** The network is a stand-in that only counts, so no test here opens a socket. */
async function probe(host: string, resolved: string[] = []) {
  const handshake = vi.fn(async (_options: object): Promise<Buffer> => {
    throw Object.assign(new Error("refused"), { code: "ECONNREFUSED" });
  });
  const prober = new Prober({ resolve: async () => resolved, handshake });
  const result = await prober.probe(
    { host, port: 443 },
    {} as ParsedCertificate,
    new AbortController().signal,
  );
  return { result, handshake };
}

describe("a probe", () => {
  const refusal = { failure: "link-local addresses are not probed" };

  it.each(["169.254.7.7", "::ffff:169.254.7.7", "::ffff:a9fe:707", "fe80::7", "FEBF::7", "fe80::7%lo"])(
    "refuses %s without connecting",
    async (address) => {
      const { result, handshake } = await probe(address);
      expect(result).toEqual(refusal);
      expect(handshake).not.toHaveBeenCalled();
    },
  );

  it("refuses a name of which any address is link-local", async () => {
    const { result, handshake } = await probe("lb.test", ["192.0.2.7", "169.254.7.7"]);
    expect(result).toEqual(refusal);
    expect(handshake).not.toHaveBeenCalled();
  });

  it("connects to the addresses that it checked, one after the other, and never to the name", async () => {
    const { result, handshake } = await probe("lb.test", ["192.0.2.7", "2001:db8::7"]);
    expect(result).toEqual({ failure: "ECONNREFUSED" });
    expect(handshake.mock.calls.map(([options]) => options)).toMatchObject([
      { host: "192.0.2.7" },
      { host: "2001:db8::7" },
    ]);
  });
});
