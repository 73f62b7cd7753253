import { createPublicKey, type KeyObject } from "node:crypto";
import { calculateJwkThumbprint, exportJWK, FlattenedSign, type JWK, type JWSHeaderParameters } from "jose";

/** The JWS algorithm for each type of key, or curve (RFC 7518 §3.1, RFC 8037). */
const algorithms: Readonly<Record<string, string>> = {
  RSA: "RS256",
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
  Ed25519: "EdDSA",
};

/** The credentials that tie a new account to one that the CA already knows (RFC 8555 §7.3.4). */
export interface ExternalAccount {
  readonly keyID: string;
  readonly key: Uint8Array;
  readonly algorithm: string;
}

/** An account's key, ready to sign requests. */
export interface AccountKey {
  readonly jwk: JWK;
  /** RFC 7638. A key authorization is a token, a dot and this. */
  readonly thumbprint: string;
  /** Signs a request. No payload makes it a POST-as-GET (RFC 8555 §6.3). */
  sign(header: JWSHeaderParameters, payload?: object): Promise<object>;
  /** The `externalAccountBinding` of a request to `url`. */
  bind(account: ExternalAccount, url: string): Promise<object>;
}

/** Prepares a private key for signing. */
export async function accountKey(privateKey: KeyObject): Promise<AccountKey> {
  const jwk = await exportJWK(createPublicKey(privateKey));
  const type = jwk.crv ?? jwk.kty ?? "";
  const alg = algorithms[type];
  if (!alg) throw new Error(`An ACME account key must be RSA, ECDSA or Ed25519, not ${type}`);

  return {
    jwk,
    thumbprint: await calculateJwkThumbprint(jwk),
    sign: (header, payload) => sign({ ...header, alg }, payload, privateKey),
    bind: ({ keyID, key, algorithm }, url) => sign({ alg: algorithm, kid: keyID, url }, jwk, key),
  };
}

function sign(
  header: JWSHeaderParameters,
  payload: object | undefined,
  key: KeyObject | Uint8Array,
): Promise<object> {
  const bytes = new TextEncoder().encode(payload ? JSON.stringify(payload) : "");
  return new FlattenedSign(bytes).setProtectedHeader(header).sign(key);
}
