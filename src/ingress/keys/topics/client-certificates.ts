import { authorityOf } from "../../inputs/certificates.js";
import type { TrustedCas } from "../../model/material.js";
import type { CertificateRefusal, Header, Policy } from "../../model/policies.js";
import type { TlsHost } from "../../model/routing.js";
import type { Transform } from "../../model/template.js";
import { type Context, key, RouteRefusal, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { boolean, location, oneOf, secretName, token } from "../values.js";
import { sslPassthrough } from "./passthrough.js";
import { certificatePage } from "./responses.js";

const keys = {
  secret: key({
    name: "auth-tls-secret",
    scope: "host",
    type: secretName,
    guards: true,
    meaning: "A Secret whose `ca.crt`, and `ca.crl` if it has one, verify clients' certificates.",
  }),
  verify: key({
    name: "auth-tls-verify-client",
    scope: "host",
    type: oneOf("on", "optional", "optional_no_ca", "off"),
    default: "on",
    guards: true,
    meaning:
      "`on` needs a valid certificate: a client with none gets 496, and one with an invalid certificate gets 495. `optional` also lets in a client with no certificate. `optional_no_ca` lets in every client, even with an invalid certificate. `off` asks for no certificate.",
  }),
  strict: key({
    name: "auth-tls-strict",
    scope: "host",
    type: boolean,
    default: "true",
    meaning:
      "Closes the host while that Secret cannot be used. If `false`, every client is let in during that time.",
  }),
  errorPage: key({
    name: "auth-tls-error-page",
    scope: "host",
    type: location,
    meaning: "Where to redirect a client instead of answering 495 or 496.",
  }),
  defaultSecret: key({
    name: "auth-tls-default-secret",
    scope: "global",
    type: secretName,
    meaning:
      "A Secret of CAs for clients that send no server name. They reach the hosts that trust the same CAs.",
  }),
  prefix: key({
    name: "ssl-headers-prefix",
    scope: "global",
    type: token,
    default: "X-SSL",
    meaning:
      "The prefix of the headers `-Client-CN`, `-Client-DN` and `-Client-SHA1`, which describe the certificate to endpoints. If a client sends such headers, they are removed.",
  }),
  certHeader: key({
    name: "auth-tls-cert-header",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Adds `-Client-Cert`, with the certificate in base64.",
  }),
  sha2: key({
    name: "ssl-fingerprint-sha2-bits",
    scope: "backend",
    type: oneOf("224", "256", "384", "512"),
    meaning: "Adds `-Client-SHA2`, a fingerprint of this length.",
  }),
  lower: key({
    name: "ssl-fingerprint-lower",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Writes fingerprints in lower case.",
  }),
};

/** The key that asks for client certificates. */
export const authTlsSecret = keys.secret;

/** What the headers about a client's certificate begin with. */
export function certificateHeaderPrefix({ settings }: Context): string {
  return `${settings.get(keys.prefix)}-Client-`;
}

function unlessRefused<T>(read: () => T, { view }: Context): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    view.warn(error.object, "InvalidKey", `${error.message}; it is ignored`);
    return undefined;
  }
}

/** The CAs for clients that ask for no known server name. */
export function defaultClientAuthority(context: Context): TrustedCas | undefined {
  return unlessRefused(() => secretOfKey(keys.defaultSecret, "ca", context, authorityOf), context);
}

/** What the keys ask of clients' certificates, if anything. */
export function clientAuthorityOf(context: Context): TlsHost["clientAuthority"] {
  const verify = context.settings.get(keys.verify);
  if (verify === "off") return undefined;
  const read = (): TrustedCas | undefined => secretOfKey(keys.secret, "ca", context, authorityOf);
  const authority = context.settings.get(keys.strict) ? read() : unlessRefused(read, context);
  return authority && { authority, verify: verify === "on" ? "required" : "optional" };
}

function guardsOf(authority: TrustedCas, context: Context): Policy[] {
  const { settings } = context;
  const page = settings.get(keys.errorPage);
  const refusal = (status: 495 | 496): CertificateRefusal =>
    page ? { redirect: page } : { page: certificatePage(status, context) };
  const verify = settings.get(keys.verify);

  return [
    // The server name decides which CAs the handshake trusts, so refuse a request made under another host's
    // name.
    {
      type: "sameServerName",
      allowsNone: JSON.stringify(defaultClientAuthority(context)) === JSON.stringify(authority),
    },
    {
      type: "clientCertificate",
      ifMissing: verify === "on" ? refusal(496) : undefined,
      ifInvalid: verify === "optional_no_ca" ? undefined : refusal(495),
    },
  ];
}

/** The headers that tell endpoints of a client's certificate. */
export function certificateHeaders(context: Context): Policy {
  const { settings } = context;
  const prefix = certificateHeaderPrefix(context);
  const hex: Transform[] = settings.get(keys.lower) ? ["hex", "lower"] : ["hex"];
  const certificateAs = (name: string, ...transforms: Transform[]): Header => [
    prefix + name,
    [{ field: "clientCertificate", transforms }],
  ];
  const set: Header[] = [
    [`${prefix}CN`, [{ field: "clientCommonName" }]],
    [`${prefix}DN`, [{ field: "clientSubject" }]],
    certificateAs("SHA1", "sha1", ...hex),
  ];
  const bits = settings.get(keys.sha2);
  if (bits) set.push(certificateAs("SHA2", `sha${bits}`, ...hex));
  if (settings.get(keys.certHeader)) set.push(certificateAs("Cert", "base64"));
  return { type: "requestHeaders", set, onlyWithClientCertificate: true };
}

export const clientCertificates: Topic = {
  title: "Client certificates",
  keys: Object.values(keys),

  host(host, context) {
    const asked = clientAuthorityOf(context);
    if (!asked) return;
    if (!host.tls)
      throw new RouteRefusal(host.owner, `auth-tls-secret needs ${host.name} to be listed under spec.tls`);
    const { settings, view } = context;
    if (settings.get(sslPassthrough) && settings.isLocal(keys.secret)) {
      const message =
        "auth-tls-secret cannot guard TLS that is passed through; the backend must check clients";
      view.warn(settings.origin(keys.secret)?.object, "MisplacedKey", message);
    }
    // The routes, not the handshake, refuse a client without a certificate, so that it gets a readable error.
    host.tls.clientAuthority = { ...asked, verify: "optional" };
  },

  route(_route, { policies }, { tls }, context) {
    if (tls?.clientAuthority)
      policies.push(...guardsOf(tls.clientAuthority.authority, context), certificateHeaders(context));
  },
};
