import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run, tryRun } from "./process.js";
import { tempDir, tempFile } from "./scratch.js";

/** A certificate and its key, as PEM and as files. */
export interface KeyPair {
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
}

export interface CertificateOptions {
  /** In openssl's form: `/O=Shop/CN=shop.test`. */
  subject?: string;
  /** In openssl's form: `DNS:shop.test`, `IP:127.0.0.1`. */
  altNames?: string[];
  /** Self-signed without one. */
  issuer?: KeyPair;
  isCA?: boolean;
  maxPathLength?: number;
  days?: number;
  key?: "ec" | "rsa" | "weak" | "p224" | "ed25519";
  /** False leaves out the key identifiers, as old tools did. */
  keyIds?: boolean;
  /** False leaves out a CA's key usage, as `openssl req -x509` does by default. */
  keyUsage?: boolean;
  /** More values for `-addext`. */
  extensions?: string[];
}

const NEW_KEY = {
  ec: ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
  rsa: ["rsa:2048"],
  weak: ["rsa:512"],
  p224: ["ec", "-pkeyopt", "ec_paramgen_curve:P-224"],
  ed25519: ["ed25519"],
};

/** Runs openssl, which must succeed. Resolves to what it printed. */
export function openssl(args: readonly string[], input?: string | Uint8Array): Promise<string> {
  return run("openssl", args, { input });
}

/** A certificate made by openssl. */
export async function makeCertificate(options: CertificateOptions = {}): Promise<KeyPair> {
  const { subject = "/CN=test", altNames = [], issuer, isCA = false, days = 30, key = "ec" } = options;
  const pathLength = options.maxPathLength === undefined ? "" : `,pathlen:${options.maxPathLength}`;
  const extensions = [
    `basicConstraints=critical,CA:${isCA}${pathLength}`,
    ...(isCA && options.keyUsage !== false ? ["keyUsage=critical,digitalSignature,keyCertSign,cRLSign"] : []),
    ...(altNames.length > 0 ? [`subjectAltName=${altNames.join(",")}`] : []),
    ...(options.extensions ?? []),
  ];
  const folder = tempDir();
  const certFile = join(folder, "tls.crt");
  const keyFile = join(folder, "tls.key");
  await openssl([
    ...["req", "-x509", "-config", "/dev/null", "-nodes", "-newkey", ...NEW_KEY[key]],
    ...["-subj", subject, "-days", String(days), "-keyout", keyFile, "-out", certFile],
    ...(issuer ? ["-CA", issuer.certFile, "-CAkey", issuer.keyFile] : []),
    ...[`subjectKeyIdentifier=${options.keyIds === false ? "none" : "hash"}`, ...extensions].flatMap(
      (extension) => ["-addext", extension],
    ),
  ]);
  return { cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8"), certFile, keyFile };
}

/** A CA made by openssl: a root, or with `issuer` an intermediate. */
export function makeCA(options: CertificateOptions = {}): Promise<KeyPair> {
  return makeCertificate({ subject: "/CN=Test CA", days: 3650, ...options, isCA: true });
}

/** What `openssl x509` says of the first certificate in `pem`: everything, or what `flags` ask for. */
export function describeCertificate(pem: string, ...flags: string[]): Promise<string> {
  return openssl(["x509", "-noout", ...(flags.length > 0 ? flags : ["-text"])], pem);
}

/** "OK" if `openssl verify` accepts a leaf-first chain under `roots`, else its complaint. */
export async function verifyChain(chain: string, roots: string, ...flags: string[]): Promise<string> {
  const file = tempFile(chain);
  const trust = ["-no-CApath", "-no-CAstore", "-CAfile", tempFile(roots)];
  const { status, stderr } = await tryRun("openssl", [
    "verify",
    ...trust,
    "-untrusted",
    file,
    ...flags,
    file,
  ]);
  return status === 0 ? "OK" : stderr;
}

/** Whether openssl finds the same public key in a certificate and in a private key. */
export async function keyMatches(cert: string, key: string): Promise<boolean> {
  return (await describeCertificate(cert, "-pubkey")) === (await openssl(["pkey", "-pubout"], key));
}
