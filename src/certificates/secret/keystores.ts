import type { KeystoresSpec } from "../../api/cert-manager/certificate-secret.js";
import { base64, type Secret, secretText } from "../../api/kubernetes/core.js";
import { caEntries, jksKeystore, jksTruststore, pkcs12Keystore, pkcs12Truststore } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import type { Cause } from "../decide/cause.js";
import { isInDevice } from "../keys/key-device.js";
import type { KeyPair } from "./stored-secret.js";

type Format = keyof KeystoresSpec;

/** The entries that keystores add to a Secret, and why one could not be made. */
export interface Keystores {
  readonly data: Record<string, string>;
  readonly problem?: Cause;
}

const EXTENSIONS: Record<Format, string> = { jks: "jks", pkcs12: "p12" };
const FORMATS = Object.keys(EXTENSIONS) as Format[];

/** The names of the Secrets that hold a Certificate's keystore passwords. */
export function passwordSecretNames(spec: KeystoresSpec = {}): string[] {
  return FORMATS.flatMap((format) => (spec[format]?.create && spec[format].passwordSecretRef?.name) || []);
}

/**
 * The keystores for a key pair. They are byte-stable, so they are compared by making them again.
 * One that cannot be made stays as `stored` has it, and holds up neither the other nor the certificate.
 */
export async function keystoresFor(
  spec: KeystoresSpec,
  pair: KeyPair,
  stored: Secret | undefined,
  readSecret: (name: string) => Promise<Secret | undefined>,
): Promise<Keystores> {
  const data: Record<string, string> = {};
  let problem: Cause | undefined;

  for (const format of FORMATS.filter((each) => spec[each]?.create)) {
    const keys = ["keystore", "truststore"].map((file) => `${file}.${EXTENSIONS[format]}`);
    const passwordRef = spec[format]?.passwordSecretRef;
    const passwordSecret = passwordRef?.name ? await readSecret(passwordRef.name) : undefined;

    let values: (string | undefined)[];
    try {
      const files = await encodeStores(format, spec, pair, passwordOf(spec[format], passwordSecret));
      values = files.map((file) => file && base64(file));
    } catch (error) {
      problem ??= {
        reason: "KeystoreFailed",
        message: `spec.keystores.${format} cannot be written: ${messageOf(error)}`,
      };
      values = keys.map((key) => stored?.data?.[key]);
    }
    for (const [index, key] of keys.entries()) if (values[index]) data[key] = values[index];
  }
  return { data, problem };
}

function passwordOf(spec: KeystoresSpec[Format], secret: Secret | undefined): string {
  if (!spec?.passwordSecretRef?.name) return spec?.password ?? "";
  const { name, key = "" } = spec.passwordSecretRef;
  if (!secret) throw new Error(`Secret ${name}, which passwordSecretRef names, does not exist`);
  const password = secretText(secret, key);
  if (!password)
    throw new Error(`Secret ${name} has no password under the key "${key}", which passwordSecretRef names`);
  return password;
}

async function encodeStores(
  format: Format,
  spec: KeystoresSpec,
  { key, chain, cas }: KeyPair,
  password: string,
): Promise<(Uint8Array | undefined)[]> {
  if (isInDevice(key)) throw new Error("the key stays in its device");
  const keystore = { key, chain, cas, password };
  const truststore = cas.length > 0 ? { entries: caEntries(cas), password } : undefined;
  if (format === "jks") {
    return [
      jksKeystore({ ...keystore, alias: spec.jks?.alias || "certificate" }),
      truststore && jksTruststore(truststore),
    ];
  }
  const profile = spec.pkcs12?.profile ?? "LegacyRC2";
  return [
    await pkcs12Keystore({ ...keystore, profile }),
    truststore && (await pkcs12Truststore({ ...truststore, profile })),
  ];
}
