import * as z from "zod";
import type { Signed, SigningRequest } from "../../issuer-sdk/index.js";
import { encodeCertificates, type ParsedRequest, parseCertificates, splitChain } from "../../pki/index.js";
import { SECOND } from "../../time/clock.js";

/** What the `sign` endpoint of a PKI engine answers. */
export const signAnswer = z.object({
  data: z.object({
    certificate: z.string(),
    issuing_ca: z.string().optional(),
    ca_chain: z.array(z.string()).nullish(),
  }),
});
export type SignAnswer = z.infer<typeof signAnswer>;

/** What that endpoint is sent. The names go too, for roles that don't take them from the request. */
export function parametersOf(
  { csr, duration }: SigningRequest,
  { commonName, names }: ParsedRequest,
): object {
  return {
    csr,
    ttl: `${Math.ceil(duration / SECOND)}s`,
    common_name: commonName,
    alt_names: [...names.dnsNames, ...names.emailAddresses].join(","),
    ip_sans: names.ipAddresses.join(","),
    uri_sans: names.uris.join(","),
    exclude_cn_from_sans: true,
  };
}

/** Vault's `ca_chain` is every certificate above the leaf that it knows, and need not be one path. */
export function signedOf({ data }: SignAnswer, { spki }: ParsedRequest, now: Date): Signed {
  const pem = [data.certificate, data.issuing_ca ?? "", ...(data.ca_chain ?? [])].join("\n");
  const { chain, ca } = splitChain(parseCertificates(pem), { spki, now });
  return { chain: encodeCertificates(chain), ca: encodeCertificates(ca) };
}
