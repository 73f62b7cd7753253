import type { KeySpec } from "../../pki/index.js";
import { SECOND } from "../../time/clock.js";

/** Nothing tells us when a device is back, so it is asked this often. */
export const RETRY_DEVICE = 5 * SECOND;

/** A device cannot be reached, or will not do what is asked. It says nothing against the request in hand. */
export class DeviceError extends Error {
  override readonly name: string = "DeviceError";
}

/** A device has turned down a PIN or a secret ID. More tries would lock its owner out. */
export class LoginRefused extends DeviceError {
  override readonly name = "LoginRefused";
}

/** What a key is to sign. */
export interface Digest {
  readonly hash: "sha256" | "sha384" | "sha512";
  readonly bytes: Buffer;
}

/** One type of device. `Access` has the URI and the login. */
export interface DeviceDriver<Access> {
  /** Signs with the key that the URI names, in the form that X.509 uses. */
  sign(
    access: Access,
    key: { readonly spki: Buffer; readonly spec: KeySpec },
    digest: Digest,
  ): Promise<Buffer>;
  /** Makes a key that cannot be exported, unless one has this name already. Gives its SubjectPublicKeyInfo. */
  generate(access: Access, name: string, spec: KeySpec): Promise<Buffer>;
}
