/**
 * HAProxy has no setting for the length of a chain. But OpenSSL applies the path length of a root, and never
 * checks a root's own signature. So HAProxy is given copies of the roots that have the limit as their path
 * length. That holds in the handshake, for clients and for endpoints, and costs a request nothing.
 */
import { children, constructedTag, decode, explicit, integer, readOid, sequence } from "../../pki/der.js";
import { encodeCertificates, memo, type ParsedCertificate, parseCertificates } from "../../pki/index.js";
import { basicConstraintsExtension, ExtensionId } from "../../pki/profile.js";
import type { TrustedCas } from "../model/material.js";
import { allowsLongerChains } from "../model/roots.js";
import { type Layout, routeMap } from "./layout.js";

const VERSION = constructedTag(0);
const EXTENSIONS = constructedTag(3);

/** OpenSSL's error for a peer whose certificate is self-signed and is not among the CAs. */
export const SELF_SIGNED_ERROR = 18;

/** The variable that is `root` for a client whose own certificate is one of its host's roots. */
export const CLIENT_IS_ROOT = "sess.is_root";

/** The DER of a root with another path length. Its signature no longer fits. */
function withPathLength(root: ParsedCertificate, maxPathLength: number): Buffer {
  const [body, ...signature] = children(decode(root.der));
  const fields = children(body);
  const wrapper = fields.find(({ tag }) => tag === EXTENSIONS);
  const others = (wrapper ? children(decode(wrapper.content)) : []).filter(
    (extension) => readOid(children(extension)[0]) !== ExtensionId.basicConstraints,
  );
  const constraints = basicConstraintsExtension({ ...root, isCA: true, maxPathLength });
  const changed = sequence(
    explicit(0, integer(2)),
    ...fields.filter(({ tag }) => tag !== VERSION && tag !== EXTENSIONS).map(({ der }) => der),
    explicit(3, sequence(constraints, ...others.map(({ der }) => der))),
  );
  return sequence(changed, ...signature.map(({ der }) => der));
}

/** CAs as HAProxy is given them. */
interface LimitedCas {
  readonly certificates: string;
  /** The SHA-256 fingerprints of the roots that were replaced by copies. */
  readonly replaced: readonly string[];
}

const limited = memo(
  ({ certificates, depth }: { certificates: string; depth: number }) => `${depth} ${certificates}`,
  ({ certificates, depth }): LimitedCas => {
    const all = parseCertificates(certificates);
    const roots = all.filter((each) => allowsLongerChains(each, depth));
    const copies = all.map((each) => (roots.includes(each) ? { der: withPathLength(each, depth) } : each));
    return {
      certificates: encodeCertificates(copies),
      replaced: roots.map(({ fingerprint }) => fingerprint),
    };
  },
);

/** An authority's CAs, with its limit in their path lengths. */
export function limitedCas({ certificates, maxIntermediates: depth }: TrustedCas): LimitedCas {
  return depth === undefined ? { certificates, replaced: [] } : limited({ certificates, depth });
}

/**
 * The entries of the route map for a site's replaced roots. A client may show a root as its own certificate,
 * which OpenSSL does not recognise in the copy.
 */
export function rootEntries(site: string, authority: TrustedCas): [key: string, value: string][] {
  return limitedCas(authority).replaced.map((root) => [`~o${site}?${root.toUpperCase()}`, "root"]);
}

/**
 * The rules that look for a client among those entries. They need `sess.site`. HAProxy reports the last error
 * of a handshake, so an expired or revoked root has another.
 */
export function clientIsRootRules(layout: Layout): string[] {
  const isSelfSigned = `if { ssl_c_verify ${SELF_SIGNED_ERROR} }`;
  const key = "str(~o),concat(,sess.site),concat(?,sess.fingerprint)";
  return [
    `tcp-request session set-var(sess.fingerprint) ssl_c_der,sha2,hex ${isSelfSigned}`,
    `tcp-request session set-var(${CLIENT_IS_ROOT}) ${key},map_beg(${routeMap(layout)}) ${isSelfSigned}`,
  ];
}
