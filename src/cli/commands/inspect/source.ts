import { createReadStream, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { Secret, secretBytes } from "../../../api/kubernetes/core.js";
import type { Material, Part } from "../../../insight/inspect/material.js";
import { presentedChain } from "../../../network/presented-chain.js";
import { encodeCertificates, PkiError, pemLimits, unpack } from "../../../pki/index.js";
import { messageOf } from "../../../runtime/log.js";
import { type ConnectFlags, withStore } from "../../connect.js";
import { UsageError } from "../../exit.js";

/** The flags of `certloom inspect`. */
export interface InspectFlags extends ConnectFlags {
  readonly key?: string;
  readonly ca?: string;
  readonly passwordFile?: string;
  readonly servername?: string;
}

async function readPart(path: string): Promise<Part> {
  if (path === "-") return { name: "standard input", pem: await buffer(process.stdin) };
  try {
    // One byte past the limit is enough for the PEM reader to refuse the file.
    return { name: path, pem: await buffer(createReadStream(path, { end: pemLimits.bytes })) };
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** The material in something laid out as a TLS Secret. One with `ca.crt` alone is a trust bundle. */
async function fromEntries(
  source: string,
  read: (name: string) => Promise<Buffer | undefined>,
): Promise<Material> {
  const [certificate, key, ca] = await Promise.all(
    ["tls.crt", "tls.key", "ca.crt"].map(async (name) => {
      const pem = await read(name);
      // Some issuers leave ca.crt empty, whereas an empty tls.crt or tls.key is a fault.
      return pem && (pem.length > 0 || name !== "ca.crt") ? { name, pem } : undefined;
    }),
  );
  const isInDevice = !key?.pem.length && (await read("key.uri")) !== undefined;
  if (certificate) return { source, main: certificate, key: isInDevice ? undefined : key, ca };

  const main = key ?? ca;
  if (!main) throw new Error(`${source} has none of tls.crt, tls.key and ca.crt`);
  return { source, main };
}

/** A file may be in any form. The keys of a Secret must be PEM, since that is what its users read. */
async function readAnyForm(path: string, { passwordFile }: InspectFlags): Promise<Part> {
  const { name, pem } = await readPart(path);
  const password =
    passwordFile && new TextDecoder().decode((await readPart(passwordFile)).pem).replace(/\r?\n$/, "");
  try {
    return { name, ...(await unpack(pem, password)) };
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    return { name, pem, failure: error.message };
  }
}

async function readServer(address: string, flags: InspectFlags): Promise<Material> {
  const url = URL.parse(address.includes("://") ? address : `https://${address}`);
  if (!url) throw new UsageError(`${address} is no address; write HOST:PORT`);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const chain = await presentedChain(host, Number(url.port || 443), flags.servername).catch(
    (error: unknown) => {
      throw new Error(`cannot get a certificate from ${address}: ${messageOf(error)}`);
    },
  );
  const pem = Buffer.from(encodeCertificates(chain.map((der) => ({ der }))));
  return { source: address, main: { name: address, pem }, host: flags.servername ?? host };
}

async function readPath(path: string, flags: InspectFlags): Promise<Material> {
  if (path === "-" || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const main = await readAnyForm(path, flags);
    return { source: main.name, main };
  }
  return fromEntries(path, async (name) => {
    const file = join(path, name);
    return existsSync(file) ? (await readPart(file)).pem : undefined;
  });
}

function readSecret(name: string, flags: InspectFlags): Promise<Material> {
  return withStore(flags, [Secret], async ({ store, namespace }) => {
    const source = `Secret ${namespace}/${name}`;
    const secret = await store.get(Secret, { namespace, name });
    if (!secret) throw new Error(`${source} does not exist`);
    return fromEntries(source, async (key) => secretBytes(secret, key));
  });
}

function readCertificateRequest(name: string, flags: InspectFlags): Promise<Material> {
  return withStore(flags, [CertificateRequest], async ({ store, namespace }) => {
    const source = `CertificateRequest ${namespace}/${name}`;
    const certificateRequest = await store.get(CertificateRequest, { namespace, name });
    if (!certificateRequest) throw new Error(`${source} does not exist`);

    const { spec, status: { certificate = "", ca } = {} } = certificateRequest;
    const pems = [spec.request, certificate].map((encoded) => Buffer.from(encoded, "base64").toString());
    return {
      source,
      certificateRequest,
      main: { name: "spec.request or status.certificate", pem: Buffer.from(pems.join("\n")) },
      ca: ca ? { name: "status.ca", pem: Buffer.from(ca, "base64") } : undefined,
    };
  });
}

function readTarget(words: readonly string[], flags: InspectFlags): Promise<Material> {
  const [target = ""] = words;
  const secretName = /^secrets?\/([^/]+)$/.exec(words.join("/"))?.[1];
  if (secretName) return readSecret(secretName, flags);
  const requestName = /^(?:crs?|certificaterequests?)\/([^/]+)$/i.exec(words.join("/"))?.[1];
  if (requestName && !existsSync(words.join("/"))) return readCertificateRequest(requestName, flags);
  if (words.length > 1)
    throw new UsageError("inspect takes one Secret or file; pass others with --key and --ca");

  if (/^https:\/\/|^[^/]+:\d+$/.test(target) && !existsSync(target)) return readServer(target, flags);

  const saysWhere = [flags.state, flags.kubeconfig, flags.context, flags.namespace].some(Boolean);
  const looksLikeFile = existsSync(target) || /\.(pem|crt|cer|key|csr|der|p7b|p12|pfx)$/.test(target);
  const isPath = target === "-" || target.includes("/") || (looksLikeFile && !saysWhere);
  return isPath ? readPath(target, flags) : readSecret(target, flags);
}

/** Reads what the command's arguments name. */
export async function readMaterial(words: readonly string[], flags: InspectFlags): Promise<Material> {
  const material = await readTarget(words, flags);
  return {
    ...material,
    key: flags.key === undefined ? material.key : await readAnyForm(flags.key, flags),
    ca: flags.ca === undefined ? material.ca : await readAnyForm(flags.ca, flags),
  };
}
