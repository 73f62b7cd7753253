import { randomBytes } from "node:crypto";
import { publicKeySha256 } from "../../src/authority/history/entry.js";
import { loadRevocations, type RevocationEntry } from "../../src/authority/revocation/index.js";
import { parseCertificates } from "../../src/pki/index.js";
import type { Store } from "../../src/store/store.js";
import { freePort, tempFile, tryRun, verifyChain } from "../harness/index.js";

/** The part of a Certificate's spec that makes it a CA whose CRLs clients accept. */
export const SIGNS_CRLS = { isCA: true, usages: ["digital signature", "cert sign", "crl sign"] };

/** The first certificate of a PEM text. */
export const first = (pem: string) => parseCertificates(pem)[0];

/** An address for the revocation server, and the flags that have it listen there and put it into certificates. */
export function revocationServer(path = "") {
  const address = `127.0.0.1:${freePort()}`;
  const url = `http://${address}${path}`;
  return { url, flags: ["--revocation-listen", address, "--revocation-url", url] };
}

/** Stores revocations of the CA in `ca`. */
export async function storeRevocations(store: Store, ca: string, entries: readonly RevocationEntry[]) {
  const { revocations } = await loadRevocations(store, "cert-manager");
  await revocations.revoke(publicKeySha256(first(ca)), entries);
}

/** Revokes the first certificate of `chain`, which the CA in `ca` signed, as compromised. */
export function revoke(store: Store, ca: string, chain: string) {
  const { serialNumber: serial, notAfter } = first(chain);
  return storeRevocations(store, ca, [{ serial, notAfter, revokedAt: new Date(), reason: "keyCompromise" }]);
}

/** A serial number like those of our CAs. */
export const randomSerial = () => `4${randomBytes(16).toString("hex").slice(1)}`;

/** Revocations of made-up certificates, each at another time. */
export function manyRevocations(count: number): RevocationEntry[] {
  const now = Date.now();
  return Array.from({ length: count }, (_, index) => ({
    serial: randomSerial(),
    revokedAt: new Date(now - index * 1000),
    notAfter: new Date(now + 86_400_000),
    reason: "keyCompromise",
  }));
}

/** What `openssl verify` says of a chain when every certificate in it must pass `crls`. */
export function verifyWithCrls(chain: string, roots: string, crls: string) {
  return verifyChain(chain, roots, "-crl_check_all", "-CRLfile", tempFile(crls));
}

/** All that `openssl ocsp` prints when it asks `url` about a certificate of `ca`, and trusts `root`. */
export async function askOpenssl(url: string, ca: string, chain: string, root = ca, ...flags: string[]) {
  const files = ["-issuer", tempFile(ca), "-cert", tempFile(chain), "-CAfile", tempFile(root)];
  const { stdout, stderr } = await tryRun("openssl", ["ocsp", ...flags, ...files, "-url", url]);
  return stderr + stdout;
}

/** The bytes that a server gives. With a body it is an OCSP request by POST. */
export async function download(url: string, body?: Buffer) {
  const post = { method: "POST", body, headers: { "content-type": "application/ocsp-request" } };
  const response = await fetch(url, body && post);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${await response.text()}`);
  return Buffer.from(await response.arrayBuffer());
}
