import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { eventually, type Folder } from "../harness/index.js";
import { verifyWithCrls } from "../revocation/objects.js";

/** The part of a Certificate's spec that keeps its key through renewals. */
export const KEEPS_KEY = { privateKey: { algorithm: "ECDSA", rotationPolicy: "Never" } };

export const serialOf = (pem: string) => new X509Certificate(pem).serialNumber;
export const publicKeyOf = (pem: string) =>
  new X509Certificate(pem).publicKey.export({ type: "spki", format: "pem" });

/** Waits until a Secret of the folder has a certificate other than `former`, and gives it. */
export function issued(folder: Folder, name: string, former?: string): Promise<string> {
  return eventually(() => {
    const pem = folder.secret(name)["tls.crt"];
    expect([undefined, former]).not.toContain(pem);
    return pem;
  });
}

/** What openssl says of each certificate under a CRL: `good`, `revoked`, or its complaint. */
export function verdicts(certificates: readonly string[], root: string, crl: string): Promise<string[]> {
  return Promise.all(
    certificates.map(async (pem) => {
      const verdict = await verifyWithCrls(pem, root, crl);
      return verdict === "OK" ? "good" : verdict.includes("certificate revoked") ? "revoked" : verdict;
    }),
  );
}
