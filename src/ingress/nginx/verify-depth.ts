/** HAProxy cannot limit the length of a chain. The path length in a root's certificate can, since OpenSSL applies it. */
import { isSelfSigned, parseCertificates } from "../../pki/index.js";
import type { KeyWithDefault } from "../keys/key.js";
import { boolean, wholeNumber } from "../keys/values.js";
import type { TrustedCas } from "../model/material.js";
import { annotation, type RouteContext } from "./annotation.js";
import { refuse } from "./layers.js";

/** ingress-nginx applies it where no depth is set, and for 0. */
const DEFAULT_DEPTH = 1;

export const ignoreVerifyDepth = annotation(
  "ignore-verify-depth",
  boolean,
  "Certloom's own key. Accepts a chain of any length that leads to the CA, without a Warning.",
  { scope: "global", default: "false" },
);

/** Declares an annotation that limits the length of a chain. */
export function verifyDepthAnnotation(name: string, scope: "host" | "path") {
  return annotation(name, wholeNumber(), "The most intermediate CAs that a chain may have.", {
    scope,
    default: String(DEFAULT_DEPTH),
    guards: true,
    partial: true,
    differs:
      "Only the path length of the root can enforce it. If that allows more, the default depth gets a Warning and any other closes the route. `ignore-verify-depth` in the ConfigMap accepts both.",
    // The migration report already shows the Warning or the refusal.
    differsIf: () => false,
  });
}

const knownDepths = new WeakMap<TrustedCas, number>();

/** The most intermediate CAs that any of these roots allows. */
function depthAllowedBy(authority: TrustedCas): number {
  const known = knownDepths.get(authority);
  if (known !== undefined) return known;
  const roots = parseCertificates(authority.certificates).filter(isSelfSigned);
  const lengths = roots.map(({ maxPathLength }) => maxPathLength ?? Infinity);
  const depth = lengths.length > 0 ? Math.max(...lengths) : Infinity;
  knownDepths.set(authority, depth);
  return depth;
}

/**
 * Refuses an explicit depth that the roots do not enforce. The default depth only gets a Warning, even if it
 * is written out: it applies to every Ingress that verifies certificates.
 */
export function checkVerifyDepth(
  key: KeyWithDefault<number>,
  authority: TrustedCas,
  { settings, view, location }: RouteContext,
): void {
  if (settings.get(ignoreVerifyDepth)) return;
  const depth = settings.get(key) || DEFAULT_DEPTH;
  if (depthAllowedBy(authority) <= depth) return;

  const cure = `give the root a path length of at most ${depth}, or set "${ignoreVerifyDepth.name}: true" in the ConfigMap`;
  if (depth !== DEFAULT_DEPTH)
    refuse(key, settings, `is ${depth}, and HAProxy cannot limit the length of a chain; ${cure}`);
  view.warn(
    location.ingress,
    "UnsupportedKey",
    `${key.name} is ${depth} by default, but a chain of any length that leads to the CA is accepted; ${cure}`,
  );
}
