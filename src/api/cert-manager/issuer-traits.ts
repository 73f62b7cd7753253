import type { Issuer } from "./issuer.js";

/** How an issuer behaves, for those who ask it for certificates. Nothing is assumed of an external one. */
export interface IssuerTraits {
  /** It signs with a key of ours and by our clock: exactly what it is asked, and it names its CA. */
  readonly signsLocally?: boolean;
  /** A second signature costs nothing, so a request may be lost in a crash. */
  readonly isFreeToRepeat?: boolean;
  /** It soon says something about a request, so silence only means that the request is in our own queues. */
  readonly isQuickToAnswer?: boolean;
  /** Its server counts failed attempts against a limit. */
  readonly limitsFailures?: boolean;
}

/** The traits of a built-in issuer. */
export function traitsOf({ spec }: Issuer): IssuerTraits {
  if (spec?.ca) return { signsLocally: true, isFreeToRepeat: true, isQuickToAnswer: true };
  if (spec?.selfSigned) return { signsLocally: true, isQuickToAnswer: true };
  return spec?.acme ? { isQuickToAnswer: true, limitsFailures: true } : {};
}
