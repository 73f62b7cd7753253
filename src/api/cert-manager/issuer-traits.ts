import type { Issuer } from "./issuer.js";

/** How an issuer behaves, for those who ask it for certificates. Nothing is assumed of an external one. */
export interface IssuerTraits {
  /** It signs in this process, with our clock. It signs exactly what is requested, and returns its CA. */
  readonly signsLocally?: boolean;
  /** Signing again costs nothing, so it is acceptable to lose a request in a crash. */
  readonly isFreeToRepeat?: boolean;
  /**
   * It updates a request's status quickly. So a request without a status is only waiting in our own queues.
   */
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
