import { usableAuthority, usableKeyPair } from "../../inputs/certificates.js";
import { boolean, listOf, matching, oneOf } from "../../keys/values.js";
import type { BackendTls, FastCgi } from "../../model/backend.js";
import type { TlsParameters } from "../../model/material.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { namedBy, refuse } from "../layers.js";
import { headersNamedBy } from "../snippets.js";
import { cipherList, nameOfObject, onOrOff } from "../values.js";
import { verifyDepthAnnotation, withEndpointDepth } from "../verify-depth.js";
import { nginxPassthrough } from "./tls.js";

const guards = { guards: true };

export const tlsVersions = listOf(oneOf("SSLv2", "SSLv3", "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"), /\s/);

export const nginxBackendProtocol = annotation(
  "backend-protocol",
  oneOf("HTTP", "HTTPS", "AUTO_HTTP", "GRPC", "GRPCS", "FCGI"),
  "How endpoints are spoken to: `HTTP`, `HTTPS`, `AUTO_HTTP`, `GRPC`, `GRPCS` or `FCGI`.",
  { ...guards, default: "HTTP" },
);

export const serviceUpstream = annotation(
  "service-upstream",
  boolean,
  "Sends requests to the Service's cluster IP, not to its endpoints.",
  { scope: "backend" },
);

const keys = {
  secret: annotation(
    "proxy-ssl-secret",
    nameOfObject,
    "A Secret with the CA of the endpoints in `ca.crt`, and perhaps a certificate to show them.",
    guards,
  ),
  verify: annotation(
    "proxy-ssl-verify",
    onOrOff,
    "Verifies their certificates. It needs that Secret.",
    guards,
  ),
  depth: verifyDepthAnnotation("proxy-ssl-verify-depth", "path"),
  name: annotation(
    "proxy-ssl-name",
    matching(/^(\$host|[\w.-]+)$/, "a host name or $host"),
    "The name to verify.",
    guards,
  ),
  sendsName: annotation(
    "proxy-ssl-server-name",
    onOrOff,
    "Sends that name, or else the host, in the handshake.",
  ),
  ciphers: annotation("proxy-ssl-ciphers", cipherList, "The ciphers, up to TLS 1.2.", guards),
  versions: annotation(
    "proxy-ssl-protocols",
    tlsVersions,
    "The lowest and the highest version of TLS.",
    guards,
  ),
  index: annotation(
    "fastcgi-index",
    matching(/^[\w.-]+$/, "a file name"),
    "The script for a path that ends with `/`.",
  ),
  parameters: annotation(
    "fastcgi-params-configmap",
    nameOfObject,
    "A ConfigMap of FastCGI parameters.",
    guards,
  ),
};

/** The range from the lowest to the highest of nginx's names for versions. */
export function versionRange(names: readonly string[] = []): TlsParameters {
  const known = (["TLSv1.0", "TLSv1.1", "TLSv1.2", "TLSv1.3"] as const).filter((version) =>
    names.includes(version.replace(".0", "")),
  );
  return { minVersion: known[0], maxVersion: known.at(-1) };
}

function tlsOf(context: RouteContext): BackendTls {
  const { settings } = context;
  const secret = namedBy(keys.secret, "Secret", context);
  const verifies = settings.get(keys.verify);
  if (verifies && !secret) refuse(keys.verify, settings, "needs proxy-ssl-secret");
  const authority = verifies ? usableAuthority(secret) : undefined;
  const pair = secret?.data.get("tls.crt") ? usableKeyPair(secret) : undefined;
  for (const read of [authority, pair]) {
    if (read && !read.value)
      refuse(keys.secret, settings, `names a Secret that cannot be used: ${read.problem}`);
  }

  const name = settings.get(keys.name);
  const fixed = name === "$host" ? undefined : name;
  // HAProxy can verify a name that differs by request only if it sends it.
  const sendsName = settings.get(keys.sendsName) || name === "$host";
  return {
    authority: authority?.value && withEndpointDepth(keys.depth, authority.value, fixed, context),
    clientCertificate: pair?.value,
    verifyName: verifies ? fixed : undefined,
    serverName: sendsName ? (fixed ? { fixed } : "host") : undefined,
    parameters: { ciphers: settings.get(keys.ciphers), ...versionRange(settings.get(keys.versions)) },
  };
}

function fastCgiOf(context: RouteContext): FastCgi {
  return { index: context.settings.get(keys.index), parameters: headersNamedBy(keys.parameters, context) };
}

export const protocols: AnnotationTopic = {
  title: "Protocols and TLS to endpoints",
  annotations: [nginxBackendProtocol, serviceUpstream, ...Object.values(keys)],

  apply(backend, context) {
    const { settings, location, scheme } = context;
    // The proxy's own default backend speaks plain HTTP.
    if (location.isFallback && !location.ingress?.spec?.defaultBackend) return;
    const asked = settings.get(nginxBackendProtocol);
    const passesThrough = context.view.options.nginx?.passthrough && settings.get(nginxPassthrough);
    const byScheme = asked === "AUTO_HTTP" ? scheme.toUpperCase() : asked;
    const protocol = passesThrough && byScheme === "HTTP" ? "HTTPS" : byScheme;
    backend.protocol = protocol.startsWith("GRPC") ? "h2" : "h1";
    if (protocol.endsWith("S")) backend.tls = tlsOf(context);
    if (protocol === "FCGI") backend.fastCgi = fastCgiOf(context);
  },
};
