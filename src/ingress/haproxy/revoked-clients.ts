import { basename } from "node:path";
import { parseCrls } from "../../pki/crl.js";
import { decode } from "../../pki/der.js";
import { PkiError } from "../../pki/index.js";
import { attributeTypes, readSubject } from "../../pki/subject.js";
import { SELF_SIGNED_ERROR } from "./chain-depth.js";
import type { ProxyFile } from "./files.js";
import { clientHostsMap, type Layout, revokedMap } from "./layout.js";
import type { RenderedSite } from "./site.js";

// OpenSSL looks at a CRL only in a full handshake. For resumed sessions and open connections, two maps repeat
// what the CRLs say: one leads from a site to its list, and the other has each list's certificates. A list counts
// only for the sites that name it, since nobody has checked its signature.

/** The list of a site that verifies clients without a CRL. */
const NO_LIST = "-";

/** What the CRLs of one file revoke. */
export interface RevokedList {
  /** Lines of the map. */
  readonly lines: readonly string[];
  /** How many of them are for a compromised CA. */
  readonly compromisedCas: number;
}

/** The file with the CRLs for a site's clients, if it has one. */
export function crlFileOf(site: RenderedSite | undefined): ProxyFile | undefined {
  return site?.files.find(({ type }) => type === "crl-file");
}

/** The name of a site's list, or nothing if it asks clients for no certificate. */
export function listNameOf(site: RenderedSite | undefined): string | undefined {
  const file = crlFileOf(site);
  if (file) return basename(file.path);
  return site?.files.some(({ type }) => type === "ca-file") ? NO_LIST : undefined;
}

/** The bytes of the first common name, as `ssl_c_i_dn(CN),hex` gives them. Two CAs may use one serial number. */
function commonNameInHex(name: Buffer): string {
  const found = readSubject(name)
    .flat()
    .find(({ type }) => type === attributeTypes.CN);
  return found ? decode(found.der).content.toString("hex").toUpperCase() : "";
}

/** Reads a file of CRLs. One that only OpenSSL can read still counts in handshakes. */
export function readRevokedList({ path, content }: ProxyFile): RevokedList {
  try {
    const entries = parseCrls(content).flatMap(({ issuer, revoked }) => {
      const ca = commonNameInHex(issuer);
      return [...revoked.values()].map(({ serial, reason }) => ({
        // HAProxy leaves out the zero that keeps a DER integer positive.
        line: `${basename(path)}/${serial.replace(/^00(?=.)/, "").toUpperCase()}/${ca} 1`,
        reason,
      }));
    });
    const compromisedCas = entries.filter(({ reason }) => reason === "cACompromise").length;
    return { lines: entries.map(({ line }) => line), compromisedCas };
  } catch (error) {
    if (error instanceof PkiError) return { lines: [], compromisedCas: 0 };
    throw error;
  }
}

/** The contents of the two maps, by path. */
export function renderRevokedMaps(sites: readonly RenderedSite[], layout: Layout): [string, string][] {
  const hosts = sites.flatMap((site) => (listNameOf(site) ? `${site.key} ${listNameOf(site)}` : []));
  const files = new Map(sites.flatMap((site) => crlFileOf(site) ?? []).map((file) => [file.path, file]));
  const revoked = [...files.values()].flatMap((file) => readRevokedList(file).lines);
  const text = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");
  return [
    [clientHostsMap(layout), text(hosts)],
    [revokedMap(layout), text(revoked)],
  ];
}

/** The rules that drop a revoked client: when its session starts, and on an HTTP port at each request. */
export function revokedClientRules(port: number, layout: Layout): { session: string[]; request: string } {
  const hosts = `map_str(${clientHostsMap(layout)})`;
  // A self-signed client may yet turn out to be one of the site's roots.
  const mayPass = `{ ssl_c_used } { ssl_c_verify 0 ${SELF_SIGNED_ERROR} }`;
  const note = (name: string, value: string, more = ""): string =>
    `tcp-request session set-var(sess.${name}) ${value} if ${mayPass}${more}`;
  // The last of these that matches wins, just as the more specific name wins in the certificate list.
  const sites = [`str(${port}/)`, `str(${port}/*.),concat(,sess.domain)`, `str(${port}/),concat(,sess.name)`];
  const isRevoked = `{ var(sess.site),${hosts},concat(/,sess.serial),concat(/,sess.issuer),map_str(${revokedMap(layout)}) -m found }`;

  return {
    session: [
      note("serial", "ssl_c_serial,hex"),
      note("issuer", "ssl_c_i_dn(CN),hex"),
      note("domain", "var(sess.name),field(2,.,0)"),
      ...sites.map((site) => note("site", site, ` { ${site},${hosts} -m found }`)),
      `tcp-request session reject if ${isRevoked}`,
    ],
    request: `http-request reject if ${isRevoked}`,
  };
}
