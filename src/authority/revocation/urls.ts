import type { IssuerUrls, ParsedCertificate } from "../../pki/index.js";
import { caIdOf } from "./crl-record.js";

/** Where the OCSP responder is, below `--revocation-url`. */
export const OCSP_PATH = "/ocsp";

/** Where a CA's CRL is, below `--revocation-url`. */
export function crlPath(ca: ParsedCertificate): string {
  return `/crl/${caIdOf(ca)}.crl`;
}

/** The ID of the CA whose CRL a path asks for, if it asks for one. */
export function caIdInPath(path: string): string | undefined {
  return /^\/crl\/([0-9a-f]{32})\.crl$/.exec(path)?.[1];
}

/** Reads the value of `--revocation-url`. The result has no slash at its end. */
export function parseRevocationUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new Error("It must be an HTTP URL without a user or a query, such as http://pki.example.com.");
  }
  return url.href.replace(/\/+$/, "");
}

/** The addresses for a new certificate of `ca`: those that its issuer names, and ours for each kind that it does not. */
export function withRevocationUrls(own: IssuerUrls = {}, ca: ParsedCertificate, base: string): IssuerUrls {
  const { crlDistributionPoints, ocspServers } = own;
  return {
    ...own,
    crlDistributionPoints: crlDistributionPoints?.length ? crlDistributionPoints : [base + crlPath(ca)],
    ocspServers: ocspServers?.length ? ocspServers : [base + OCSP_PATH],
  };
}
