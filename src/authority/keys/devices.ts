import { createHash, verify } from "node:crypto";
import { defaultSignatureAlgorithm, type KeySpec, type SigningKey } from "../../pki/index.js";
import { importPublicKey } from "../../pki/public-key.js";
import { hashOfAlgorithm, type SignatureAlgorithm } from "../../pki/signature.js";
import { messageOf } from "../../runtime/log.js";
import { type Clock, MINUTE, systemClock } from "../../time/clock.js";
import { type DeviceDriver, DeviceError, LoginRefused } from "./device-driver.js";
import { type Device, type DeviceKey, keyInDevice } from "./device-key.js";

type Access = Device["access"];

/** Loads the driver of each type of device. Each is called once, when a key first needs it. */
export type DeviceDrivers = {
  readonly [Type in Access["type"]]?: () => Promise<DeviceDriver<Extract<Access, { type: Type }>>>;
};

/** Vault locks an AppRole after five failures that are each within 15 minutes of the last. Tokens lock too. */
const RETRY_REFUSED_LOGIN = 16 * MINUTE;

/** Signs with keys that stay in their device, and makes such keys. Whatever fails is a `DeviceError`. */
export class KeyDevices {
  readonly #load: DeviceDrivers;
  readonly #clock: Clock;
  readonly #drivers = new Map<Access["type"], Promise<DeviceDriver<Access>>>();
  /** By a hash of the device and the login. */
  readonly #refused = new Map<string, { readonly until: number; readonly error: DeviceError }>();
  /** The first use of each login, which all others wait for. A wrong PIN then costs one try, however many ask. */
  readonly #trials = new Map<string, Promise<unknown>>();
  readonly #accepted = new Set<string>();

  /** Without drivers, keys can be read and cannot sign, which is enough for a command. */
  constructor(drivers: DeviceDrivers = {}, clock: Clock = systemClock) {
    this.#load = drivers;
    this.#clock = clock;
  }

  /** The signer of a key. It reaches the device only when it signs. */
  signer(key: DeviceKey): SigningKey {
    const { spki, spec } = key;
    return {
      spki,
      spec,
      sign: (bytes, algorithm = defaultSignatureAlgorithm(spec)) => this.#sign(key, bytes, algorithm),
    };
  }

  /** The key with this name, made if the device has none. So a second call after a crash gives the same key. */
  async generate(device: Device, name: string, spec: KeySpec): Promise<DeviceKey> {
    const spki = await this.#use(device, (driver) => driver.generate(device.access, name, spec));
    return keyInDevice(device, name, spki);
  }

  async #sign(key: DeviceKey, bytes: Buffer, algorithm: SignatureAlgorithm): Promise<Buffer> {
    const hash = hashOfAlgorithm(algorithm);
    if (!hash) throw new DeviceError(`a key in a device cannot sign with ${algorithm}`);
    const digest = { hash, bytes: createHash(hash).update(bytes).digest() };
    const signature = await this.#use(key.device, (driver) => driver.sign(key.device.access, key, digest));

    // Anybody can put another CA's certificate beside a key of their own.
    if (verify(hash, bytes, importPublicKey(key.spki), signature)) return signature;
    throw new DeviceError(`${key.uri} is not the key of the certificate`);
  }

  async #use<T>(device: Device, work: (driver: DeviceDriver<Access>) => Promise<T>): Promise<T> {
    const login = createHash("sha256")
      .update(JSON.stringify([device.name, device.loginData]))
      .digest("hex");
    while (this.#trials.has(login)) await this.#trials.get(login);

    const now = this.#clock.now().getTime();
    for (const [other, { until }] of this.#refused) if (until <= now) this.#refused.delete(other);
    const refusal = this.#refused.get(login);
    if (refusal) throw refusal.error;

    const result = this.#driver(device.access.type)
      .then(work)
      .then(
        (value) => {
          this.#accepted.add(login);
          return value;
        },
        (cause: unknown) => {
          const error = new DeviceError(`${device.name}: ${messageOf(cause)}`);
          if (cause instanceof LoginRefused)
            this.#refused.set(login, { until: now + RETRY_REFUSED_LOGIN, error });
          throw error;
        },
      );
    if (!this.#accepted.has(login)) {
      const end = (): boolean => this.#trials.delete(login);
      this.#trials.set(login, result.then(end, end));
    }
    return await result;
  }

  #driver(type: Access["type"]): Promise<DeviceDriver<Access>> {
    const load = this.#load[type];
    if (!load) {
      const why =
        type === "pkcs11" ? "Certloom was started without --pkcs11-module" : "this command cannot sign";
      return Promise.reject(new Error(why));
    }
    const driver = this.#drivers.get(type) ?? load();
    this.#drivers.set(type, driver);
    return driver;
  }
}
