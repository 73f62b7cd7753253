import { base64, type Secret } from "../../api/kubernetes/core.js";
import { encodePrivateKey, memorySigner, parsePrivateKey, type SigningKey } from "../../pki/index.js";
import {
  type DeviceKey,
  deviceKeyData,
  hasDeviceKey,
  LOGIN_ENTRIES,
  readDeviceKey,
  withLogin,
} from "./device-key.js";
import type { KeyDevices } from "./devices.js";
import { parseSecretEntry } from "./secret-entry.js";

/** The key of a CA. */
export interface CaKey extends SigningKey {
  /** Set if the key stays in a device. */
  readonly inDevice?: DeviceKey;
  /** Rejects unless the key can sign now, and is the one that its Secret claims. */
  check(): Promise<void>;
  /** The same key, with the login of `other` if both are in one device. A copy's own PIN or token may be old. */
  withLoginOf(other: CaKey | undefined): CaKey;
  /** The entries, as base64, that give another Secret the same key. */
  secretData(): Record<string, string>;
}

/** All entries in which a Secret may hold its key. */
export const KEY_ENTRIES = ["tls.key", "key.uri", "key.pub", ...LOGIN_ENTRIES];

/** The entries of a Secret, as base64, that hold its key. */
export function keyEntriesOf({ data = {} }: Secret): Record<string, string> {
  return Object.fromEntries(Object.entries(data).filter(([entry]) => KEY_ENTRIES.includes(entry)));
}

/** The patch of a Secret's data that puts `key` in place of the key that it has, wherever that is. */
export function keyPatch(key: CaKey): Record<string, string | null> {
  return { ...Object.fromEntries(KEY_ENTRIES.map((entry) => [entry, null])), ...key.secretData() };
}

/** What a key signs to prove itself. It is no DER, so it cannot pass for a certificate, a CRL or an OCSP answer. */
const PROOF = Buffer.from("Certloom checks that this key can sign.");

function inDevice(key: DeviceKey, devices: KeyDevices): CaKey {
  const signer = devices.signer(key);
  return {
    ...signer,
    inDevice: key,
    check: async () => void (await signer.sign(PROOF)),
    withLoginOf: (other) => inDevice(withLogin(key, other?.inDevice?.device), devices),
    secretData: () => deviceKeyData(key),
  };
}

/** The key in a Secret's `tls.key`, or the one that its `key.uri` names. It does no I/O. */
export function keyInSecret(secret: Secret, devices: KeyDevices): CaKey {
  if (hasDeviceKey(secret)) return inDevice(readDeviceKey(secret), devices);
  const privateKey = parseSecretEntry(secret, "tls.key", parsePrivateKey);
  const key: CaKey = {
    ...memorySigner(privateKey),
    check: async () => {},
    withLoginOf: () => key,
    secretData: () => ({ "tls.key": base64(encodePrivateKey(privateKey, "PKCS8")) }),
  };
  return key;
}
