import { type Bind, startBind } from "../harness/bind.js";
import type { Manifest } from "../harness/index.js";
import { type Pebble, type PebbleOptions, startPebble } from "../harness/pebble.js";

/** A CA and the DNS that it trusts. */
export interface Setting {
  bind: Bind;
  pebble: Pebble;
  /** Has Certloom ask that DNS and no other. */
  flags: string[];
}

/** Starts BIND with these zones, and a Pebble that asks it. */
export async function startSetting(
  zones: Record<string, string>,
  options: Omit<PebbleOptions, "nameserver"> = {},
): Promise<Setting> {
  const bind = await startBind({ zones, brokenZones: ["broken.test"] });
  const pebble = await startPebble({ nameserver: bind.nameserver, ...options });
  const flags = ["dns01-recursive-nameservers", "acme-http01-solver-nameservers"];
  return { bind, pebble, flags: flags.map((flag) => `--${flag}=${bind.nameserver}`) };
}

export function secret(name: string, stringData: Record<string, string>): Manifest {
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, stringData };
}

/** An Issuer named `acme`. */
export function issuer({ server, caBundle }: Pebble, acme: Manifest): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "Issuer",
    metadata: { name: "acme" },
    spec: { acme: { server, caBundle, privateKeySecretRef: { name: "account" }, ...acme } },
  };
}

/** A solver that updates BIND with the key in the Secret `tsig`. */
export function rfc2136({ nameserver }: Bind, dns01: Manifest = {}): Manifest {
  const key = { tsigKeyName: "sha256", tsigAlgorithm: "HMACSHA256" };
  const tsigSecretSecretRef = { name: "tsig", key: "secret" };
  return { dns01: { rfc2136: { nameserver, ...key, tsigSecretSecretRef }, ...dns01 } };
}

/** An Issuer that solves by DNS-01, and its TSIG Secret. */
export function dnsIssuer({ bind, pebble }: Setting, acme: Manifest = {}): Manifest[] {
  return [
    secret("tsig", { secret: `${bind.tsigSecret}\n` }),
    issuer(pebble, { solvers: [rfc2136(bind)], ...acme }),
  ];
}

/** A Certificate from the Issuer `acme`, kept in a Secret of its own name. */
export function certificate(
  name: string,
  dnsNames: string[],
  spec: Manifest = {},
  metadata: Manifest = {},
): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name, ...metadata },
    spec: {
      secretName: name,
      dnsNames,
      issuerRef: { name: "acme" },
      privateKey: { algorithm: "ECDSA" },
      ...spec,
    },
  };
}
