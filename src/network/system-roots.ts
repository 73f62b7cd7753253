import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { rootCertificates } from "node:tls";

/** Where Linux distributions keep all their roots in one file. The first that exists is used. */
const BUNDLE_FILES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/**
 * The roots that a Go program would trust, as PEM: those of one bundle file and of every file in some folders.
 * `SSL_CERT_FILE` replaces the file and `SSL_CERT_DIR` the folders. Node's built-in list is added unless both
 * are replaced, because an image may have no roots of its own.
 */
export function systemRoots(env: NodeJS.ProcessEnv): string[] {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders, NODE_EXTRA_CA_CERTS: extra } = env;
  const texts = [
    (file ? [file] : BUNDLE_FILES).map(textOf).find(Boolean) ?? "",
    ...(folders ? folders.split(":") : FOLDERS).flatMap(filesIn).map(textOf),
    ...(file && folders ? [] : rootCertificates),
    extra ? textOf(extra) : "",
  ];
  // A folder holds most roots several times. Each is given by itself, so that a damaged one hides no other.
  const blocks = texts.join("\n").matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g);
  const bodies = new Set([...blocks].map(([, body = ""]) => body.replace(/\s/g, "")));
  return [...bodies].map(
    (body) => `-----BEGIN CERTIFICATE-----\n${body.replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`,
  );
}

/** Most of the usual places do not exist on any one system, so what cannot be read counts as empty. */
function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
