import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type KeyPair, openssl, tempDir, tempFile } from "../harness/index.js";

/** A line of the index of `openssl ca`. With a reason, the certificate is revoked. */
export function indexLine(serial: string, reason?: string): string {
  const digits = serial.replace(/^00/, "").toUpperCase();
  const revocation = reason ? `250102030405Z,${reason}` : "";
  return [reason ? "R" : "V", "490101000000Z", revocation, digits, "unknown", `/CN=${digits}\n`].join("\t");
}

/** The arguments that make `openssl ca` print a CRL of these index lines. */
export function gencrlArguments(ca: KeyPair, index: string, extensions = ""): string[] {
  const config = `[ca]\ndefault_ca=own\n[own]\ndatabase=${tempFile(index)}\ncrlnumber=${tempFile("1000\n")}
default_md=default\ndefault_crl_days=1\ncrl_extensions=more\n[more]\nauthorityKeyIdentifier=keyid\n${extensions}`;
  return ["ca", "-gencrl", "-config", tempFile(config), "-cert", ca.certFile, "-keyfile", ca.keyFile];
}

/** What `openssl ocsp`, signing as `signer`, answers to a request. */
export async function opensslAnswer(ca: KeyPair, signer: KeyPair, index: string, request: Buffer) {
  const response = join(tempDir(), "response.der");
  await openssl([
    ...["ocsp", "-index", tempFile(index), "-CA", ca.certFile, "-nmin", "60"],
    ...["-rsigner", signer.certFile, "-rkey", signer.keyFile],
    ...["-reqin", tempFile(request), "-respout", response],
  ]);
  return readFileSync(response);
}
