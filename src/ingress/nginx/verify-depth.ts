/** The limits on the length of a chain. */
import { type ParsedCertificate, parseCertificates } from "../../pki/index.js";
import { anyCovers } from "../inputs/certificates.js";
import type { KeyWithDefault } from "../keys/key.js";
import type { Settings } from "../keys/settings.js";
import { boolean, wholeNumber } from "../keys/values.js";
import type { TrustedCas } from "../model/material.js";
import { allowsLongerChains } from "../model/roots.js";
import { annotation, type RouteContext } from "./annotation.js";
import { refuse } from "./layers.js";

/** ingress-nginx applies it where no depth is set, and for 0. */
const DEFAULT_DEPTH = 1;

export const ignoreVerifyDepth = annotation(
  "ignore-verify-depth",
  boolean,
  "Certloom's own key. Accepts a chain of any length that leads to the CA.",
  { scope: "global", default: "false" },
);

/** Declares an annotation that limits the length of a chain. */
export function verifyDepthAnnotation(name: string, scope: "host" | "path") {
  return annotation(name, wholeNumber(), "The most intermediate CAs that a chain may have.", {
    scope,
    default: String(DEFAULT_DEPTH),
    guards: true,
  });
}

/** The limit that a key sets, unless the ConfigMap lifts it. */
export function depthLimit(key: KeyWithDefault<number>, settings: Settings): number | undefined {
  return settings.get(ignoreVerifyDepth) ? undefined : settings.get(key) || DEFAULT_DEPTH;
}

/** An authority with the limit that a key sets. */
export function withDepth(
  key: KeyWithDefault<number>,
  authority: TrustedCas,
  settings: Settings,
): TrustedCas {
  return { ...authority, maxIntermediates: depthLimit(key, settings) };
}

const knownCertificates = new WeakMap<TrustedCas, readonly ParsedCertificate[]>();

function certificatesOf(authority: TrustedCas): readonly ParsedCertificate[] {
  const certificates = knownCertificates.get(authority) ?? parseCertificates(authority.certificates);
  knownCertificates.set(authority, certificates);
  return certificates;
}

/** Whether a certificate is for this host name or, if none is given, for any. */
function namesHost({ names, commonName }: ParsedCertificate, host: string | undefined): boolean {
  const hosts = [...names.dnsNames, commonName].map((name) => name.toLowerCase());
  if (host) return anyCovers(hosts, host.toLowerCase());
  return names.dnsNames.length > 0 || /^[\w*.-]+$/.test(commonName);
}

/**
 * Like `withDepth`, for endpoints that are verified under the name `host`. A root with that name may be their own
 * certificate, which the limit would refuse. Then the default depth gets a Warning, and any other is refused.
 */
export function withEndpointDepth(
  key: KeyWithDefault<number>,
  authority: TrustedCas,
  host: string | undefined,
  { settings, view, location }: RouteContext,
): TrustedCas {
  const limited = withDepth(key, authority, settings);
  const depth = limited.maxIntermediates;
  const isObstacle = (root: ParsedCertificate): boolean =>
    depth !== undefined && namesHost(root, host) && allowsLongerChains(root, depth);
  if (!certificatesOf(authority).some(isObstacle)) return limited;

  const cause = "cannot be applied, since a root in ca.crt may be the endpoint's own certificate";
  const cure = `give that root a path length of at most ${depth}, or set "${ignoreVerifyDepth.name}: true" in the ConfigMap`;
  if (depth !== DEFAULT_DEPTH) refuse(key, settings, `is ${depth} and ${cause}; ${cure}`);
  view.warn(
    location.ingress,
    "UnsupportedKey",
    `${key.name} ${cause}, so a chain of any length is accepted; ${cure}`,
  );
  return authority;
}
