import type { TokenSelector } from "./uri.js";

/** The token that a job is for. */
export interface TokenLogin {
  readonly token: TokenSelector;
  readonly pin: string;
  /** Whether the token has taken this PIN before. If not, it does not get the last try before a lock-out. */
  readonly isKnownPin: boolean;
}

/** Sign what is already in the form that the mechanism takes. The result is the signature. */
export interface SignJob {
  readonly kind: "sign";
  readonly label?: Uint8Array;
  readonly id?: Uint8Array;
  readonly algorithm: "RSA" | "ECDSA";
  readonly data: Uint8Array;
}

/** Make a key, unless it is there. The results are the modulus and the exponent, or the curve and the point. */
export interface GenerateJob {
  readonly kind: "generate";
  readonly label: Uint8Array;
  readonly id: Uint8Array;
  readonly key: { readonly modulusBits: number } | { readonly ecParams: Uint8Array };
}

/** What the operator asks of the process that has loaded the module. */
export type Job = TokenLogin & (SignJob | GenerateJob);

/** How a job ended. Only after `token` may the module be in a bad state. */
export type JobResult =
  | { readonly results: readonly Uint8Array[] }
  | { readonly fault: "pin" | "key" | "token"; readonly message: string };
