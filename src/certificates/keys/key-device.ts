import type { Certificate } from "../../api/cert-manager/certificate.js";
import { KEY_DEVICE_ANNOTATION, keyDeviceOf } from "../../api/certloom/key-device.js";
import { generatedName } from "../../api/generated-name.js";
import type { Secret } from "../../api/kubernetes/core.js";
import {
  type Device,
  type DeviceKey,
  namesKey,
  readDevice,
  withLogin,
} from "../../authority/keys/device-key.js";
import { PkiError, type PrivateKey } from "../../pki/index.js";
import type { Reader } from "../../runtime/reader.js";
import { keptKey } from "../decide/barred-key.js";
import type { Cause } from "../decide/cause.js";
import type { Observed } from "../decide/observed.js";
import { nextRevision } from "../request.js";
import type { StoredSecret } from "../secret/stored-secret.js";

/** A Certificate's key: in its Secret, or in a device that the Secret names. */
export type CertificateKey = PrivateKey | DeviceKey;

/** Whether a key has no private half that we could read. */
export function isInDevice(key: CertificateKey): key is DeviceKey {
  return "device" in key;
}

/** The device in which a Certificate's keys are made, or why it cannot be used. */
export type DeviceState =
  | { readonly found: Device; readonly problem?: undefined }
  | { readonly found?: undefined; readonly problem: string };

/** Reads the Secret that the annotation names. It never throws. */
export function readDeviceSecret(secret: Secret): DeviceState {
  try {
    const found = readDevice(secret);
    return namesKey(found) ? { problem: `key.uri must name no key; write ${found.name}` } : { found };
  } catch (error) {
    if (error instanceof PkiError) return { problem: error.message };
    throw error;
  }
}

/** Nothing for a Certificate that names no device. */
export async function deviceOf(
  certificate: Certificate,
  secrets: Reader<Secret, DeviceState>,
): Promise<DeviceState | undefined> {
  const ref = keyDeviceOf(certificate);
  return ref && ((await secrets.read(ref)) ?? { problem: "it does not exist" });
}

/** A Secret whose key has the device's present login, so that a new PIN or token is passed on to it. */
export function withDeviceLogin(
  secret: StoredSecret | undefined,
  device: DeviceState | undefined,
): StoredSecret | undefined {
  if (!secret?.key || !isInDevice(secret.key)) return secret;
  const key = withLogin(secret.key, device?.found);
  return secret.pair ? { ...secret, key, pair: { ...secret.pair, key } } : { ...secret, key };
}

/**
 * What the next key is called in its device. Every try at one issuance gives the same name, so none leaves a key
 * behind. The present key counts too: a Certificate that has lost its status must not go back to an earlier key.
 */
export function deviceKeyName({ certificate, wanted, secret }: Observed): string {
  const { namespace, name, uid = "" } = certificate.metadata;
  const identity = [
    uid,
    nextRevision(certificate),
    JSON.stringify(wanted.key),
    secret?.key?.spki.toString("hex") ?? "",
  ];
  return generatedName(`${namespace}.${name}`, identity);
}

/** A reason to re-issue. */
export function keyIsOutsideDevice({ device, secret }: Observed): Cause | undefined {
  if (!device || !secret?.key || isInDevice(secret.key)) return undefined;
  return {
    reason: "SecretMismatch",
    message: `The key is in the Secret, and ${KEY_DEVICE_ANNOTATION} asks for one in a device`,
  };
}

/** An obstacle to a new certificate. */
export function deviceIsUnfit(seen: Observed): Cause | undefined {
  const { certificate, device, secret } = seen;
  const reason = "CannotRegenerateKey";
  if (device?.problem) {
    const message = `Secret ${keyDeviceOf(certificate)?.name}, named by ${KEY_DEVICE_ANNOTATION}, cannot be used: ${device.problem}`;
    return { reason: "KeyUnavailable", message };
  }
  if (!device && secret?.key && isInDevice(secret.key)) {
    const message = `The key is in a device; add the annotation ${KEY_DEVICE_ANNOTATION}, or delete the Secret to get a key outside it`;
    return { reason, message };
  }
  if (!keyIsOutsideDevice(seen) || !keptKey(seen)) return undefined;
  return {
    reason,
    message: "spec.privateKey.rotationPolicy is Never, so no key is made in the device; set it to Always",
  };
}
