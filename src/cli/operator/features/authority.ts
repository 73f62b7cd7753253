import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Option } from "commander";
import type { Authority } from "../../../authority/authority.js";
import { publicKeySha256 } from "../../../authority/history/entry.js";
import { HistoryRecorder } from "../../../authority/history/recorder.js";
import { CaLoader } from "../../../authority/keys/ca-loader.js";
import { KeyDevices } from "../../../authority/keys/devices.js";
import { followRevocations } from "../../../authority/revocation/index.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { flagValue } from "../../exit.js";

/** The authority of an operator, which all its features share. */
export interface OperatorAuthority extends Authority {
  readonly history: HistoryRecorder;
}

/** The flags that say how our CAs sign. */
export interface AuthorityFlags {
  readonly revocationUrl?: string;
  readonly clusterResourceNamespace: string;
  readonly pkcs11Module?: string;
}

/** The flag that names the PKCS#11 module. */
export function pkcs11Flag(): Option {
  return new Option("--pkcs11-module <file>", "the library that reaches the tokens of CA keys").argParser(
    flagValue((path) => {
      if (!existsSync(path)) throw new Error("There is no such file.");
      return resolve(path);
    }),
  );
}

function createDevices(runtime: Runtime, module: string | undefined): KeyDevices {
  const transit = async () => (await import("../../../issuers/vault/transit.js")).transitDriver(runtime);
  const pkcs11 = module
    ? async () => (await import("../../../authority/keys/pkcs11/driver.js")).pkcs11Driver(module)
    : undefined;
  return new KeyDevices({ transit, pkcs11 }, runtime.clock);
}

/** Makes the authority of an operator. */
export function createAuthority(runtime: Runtime, flags: AuthorityFlags): OperatorAuthority {
  const { revocations, cache } = followRevocations(runtime, flags.clusterResourceNamespace);
  const devices = createDevices(runtime, flags.pkcs11Module);
  return {
    cas: new CaLoader(devices),
    devices,
    revocationUrl: flags.revocationUrl,
    history: new HistoryRecorder(runtime),
    revocations: {
      async isCompromised(read) {
        await cache.loaded();
        return revocations.hasCompromisedKeys && revocations.isCompromised(publicKeySha256(read()));
      },
      async revoke(caKey, entries) {
        await cache.loaded();
        await revocations.revoke(caKey, entries);
      },
    },
  };
}
