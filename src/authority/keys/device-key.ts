import { base64, type Secret, secretBytes, secretText } from "../../api/kubernetes/core.js";
import { encodeCertificates, type KeySpec, PkiError, parseCertificates, writePem } from "../../pki/index.js";
import { parseBlock, requirePem } from "../../pki/pem.js";
import { readKeySpec } from "../../pki/public-key.js";
import { formatPkcs11Uri, type Pkcs11Uri, parsePkcs11Uri } from "./pkcs11/uri.js";
import { parseSecretEntry } from "./secret-entry.js";
import { formatTransitUri, parseTransitUri, type TransitUri } from "./transit-uri.js";

/** The entries of a Secret that log in to a device. */
export const LOGIN_ENTRIES = ["key.pin", "key.token", "key.role-id", "key.secret-id", "key.ca"];

/** A PKCS#11 token, and how to log in to it. */
export interface Pkcs11Access {
  readonly type: "pkcs11";
  readonly uri: Pkcs11Uri;
  readonly pin: string;
}

/** A transit engine of Vault, and how to log in to it. */
export interface TransitAccess {
  readonly type: "transit";
  readonly uri: TransitUri;
  readonly login: { readonly token: string } | { readonly roleId: string; readonly secretId: string };
  /** PEM roots for Vault's own certificate. */
  readonly ca?: string;
}

/** A device as a Secret names it. All that logs in comes from that Secret, never from the operator. */
export interface Device {
  readonly access: Pkcs11Access | TransitAccess;
  /** Its URI without a key. It holds nothing secret. */
  readonly name: string;
  /** The Secret's `LOGIN_ENTRIES`, as base64. */
  readonly loginData: Readonly<Record<string, string>>;
}

/** A key that stays in its device. `KeyDevices` signs with it. */
export interface DeviceKey {
  readonly device: Device;
  readonly uri: string;
  /** The public half that the Secret claims. Only a signature proves it. */
  readonly spki: Buffer;
  readonly spec: KeySpec;
}

/** Whether a Secret has `key.uri` in place of `tls.key`. */
export function hasDeviceKey(secret: Secret): boolean {
  return Boolean(secret.data?.["key.uri"]) && !secretText(secret, "tls.key")?.trim();
}

function textIn(secret: Secret, entry: string): string | undefined {
  return secretText(secret, entry)?.trim() || undefined;
}

function transitLogin(secret: Secret): TransitAccess["login"] {
  const [token, roleId, secretId] = ["token", "role-id", "secret-id"].map((name) =>
    textIn(secret, `key.${name}`),
  );
  if (token) return { token };
  if (roleId && secretId) return { roleId, secretId };
  throw new PkiError("a key in Vault needs key.token, or key.role-id and key.secret-id");
}

function accessOf(secret: Secret): Device["access"] {
  const text = textIn(secret, "key.uri") ?? "";
  if (/^https?:/i.test(text)) {
    const uri = parseSecretEntry(secret, "key.uri", () => parseTransitUri(text));
    const roots = textIn(secret, "key.ca") && parseSecretEntry(secret, "key.ca", parseCertificates);
    return {
      type: "transit",
      uri,
      login: transitLogin(secret),
      ca: roots ? encodeCertificates(roots) : undefined,
    };
  }
  if (!/^pkcs11:/i.test(text))
    throw new PkiError("key.uri must be a pkcs11: URI, or the URL of a key in Vault");

  const uri = parseSecretEntry(secret, "key.uri", () => parsePkcs11Uri(text));
  const pin = textIn(secret, "key.pin");
  if (!pin) throw new PkiError("a key in a PKCS#11 token needs key.pin");
  return { type: "pkcs11", uri, pin };
}

function uriIn(access: Device["access"], key?: string): string {
  return access.type === "pkcs11"
    ? formatPkcs11Uri(access.uri.token, key)
    : formatTransitUri(access.uri, key);
}

/** The device that a Secret names. A `PkiError` says which entry is wrong. */
export function readDevice(secret: Secret): Device {
  const access = accessOf(secret);
  const login = Object.entries(secret.data ?? {}).filter(([entry]) => LOGIN_ENTRIES.includes(entry));
  return { access, name: uriIn(access), loginData: Object.fromEntries(login) };
}

/** Whether a device's URI goes on to name a key. */
export function namesKey({ access }: Device): boolean {
  return Boolean(access.type === "pkcs11" ? (access.uri.object ?? access.uri.id) : access.uri.key);
}

function parsePublicKey(pem: Buffer): Buffer {
  const [block] = requirePem(pem, /^PUBLIC KEY$/, "public key");
  parseBlock(block, readKeySpec);
  return block.der;
}

/** The key that a Secret names. Its public half is in `key.pub`, or else in the first certificate of `tls.crt`. */
export function readDeviceKey(secret: Secret): DeviceKey {
  const device = readDevice(secret);
  if (!namesKey(device)) throw new PkiError(`key.uri names no key; write ${uriIn(device.access, "NAME")}`);

  const spki = secretBytes(secret, "key.pub")?.length
    ? parseSecretEntry(secret, "key.pub", parsePublicKey)
    : parseSecretEntry(secret, "tls.crt", parseCertificates)[0].spki;
  const spec = readKeySpec(spki);
  if (spec.algorithm === "Ed25519") throw new PkiError("a key in a device must be RSA or ECDSA, not Ed25519");
  return { device, uri: textIn(secret, "key.uri") ?? "", spki, spec };
}

/** The key with this name in a device. */
export function keyInDevice(device: Device, name: string, spki: Buffer): DeviceKey {
  const { access } = device;
  const named: Device["access"] =
    access.type === "pkcs11"
      ? { ...access, uri: { token: access.uri.token, object: Buffer.from(name) } }
      : { ...access, uri: { ...access.uri, key: name } };
  return { device: { ...device, access: named }, uri: uriIn(access, name), spki, spec: readKeySpec(spki) };
}

/** `key` with the login of `other`, if that is the device that it is in. */
export function withLogin(key: DeviceKey, other: Device | undefined): DeviceKey {
  if (other?.name !== key.device.name) return key;
  // One name means one type of URI.
  const access = { ...other.access, uri: key.device.access.uri } as Device["access"];
  return { ...key, device: { ...other, access } };
}

/** The entries, as base64, that give a Secret this key. One of type `kubernetes.io/tls` must have a `tls.key`. */
export function deviceKeyData({ device, uri, spki }: DeviceKey): Record<string, string> {
  return {
    "tls.key": "",
    "key.uri": base64(uri),
    "key.pub": base64(writePem("PUBLIC KEY", spki)),
    ...device.loginData,
  };
}
