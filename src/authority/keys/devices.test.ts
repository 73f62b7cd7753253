import { expect, it, vi } from "vitest";
import { MINUTE, systemClock } from "../../time/clock.js";
import { LoginRefused } from "./device-driver.js";
import type { Device } from "./device-key.js";
import { KeyDevices } from "./devices.js";

const withPin = (pin: string): Device => ({
  name: "pkcs11:token=ca",
  access: { type: "pkcs11", uri: { token: { token: "ca" } }, pin },
  loginData: { "key.pin": pin },
});

it("spends one try on a wrong PIN however many ask, until a lock-out has passed or the PIN is another", async () => {
  let now = 0;
  const refuse = vi.fn(() => Promise.reject(new LoginRefused("wrong PIN")));
  const clock = { ...systemClock, now: () => new Date(now) };
  const devices = new KeyDevices({ pkcs11: async () => ({ sign: refuse, generate: refuse }) }, clock);
  const use = (pin: string) =>
    expect(devices.generate(withPin(pin), "key", { algorithm: "ECDSA", size: 256 })).rejects.toThrow(
      "wrong PIN",
    );

  await Promise.all([use("1"), use("1"), use("1")]);
  now = 15 * MINUTE;
  await use("1");
  expect(refuse).toHaveBeenCalledTimes(1);

  await use("2");
  now = 17 * MINUTE;
  await use("1");
  expect(refuse).toHaveBeenCalledTimes(3);
});
