import { z } from "zod";

const url = z.url({ protocol: /^https?$/ });
const time = z.iso.datetime({ offset: true });
const identifier = z.object({ type: z.string(), value: z.string() });

const problemFields = {
  type: z.string().optional(),
  detail: z.string().optional(),
  identifier: identifier.optional(),
};

/** What the server says went wrong (RFC 8555 §6.7). */
export const AcmeProblem = z.object({
  ...problemFields,
  subproblems: z.array(z.object(problemFields)).nullish(),
});
export type AcmeProblem = z.infer<typeof AcmeProblem>;

/** A DNS name or an IP address (RFC 8738) to certify. */
export type Identifier = z.infer<typeof identifier>;

/** Where a server's operations are (RFC 8555 §7.1.1). */
export const Directory = z.object({
  newNonce: url,
  newAccount: url,
  newOrder: url,
  renewalInfo: url.optional(),
  keyChange: url.optional(),
  revokeCert: url.optional(),
  meta: z
    .object({
      externalAccountRequired: z.boolean().optional(),
      profiles: z.record(z.string(), z.unknown()).optional(),
    })
    .optional(),
});
export type Directory = z.infer<typeof Directory>;

/** An account (RFC 8555 §7.1.2). */
export const ServerAccount = z.object({
  status: z.string(),
  contact: z.array(z.string()).nullish(),
  orders: z.string().optional(),
});
export type ServerAccount = z.infer<typeof ServerAccount>;

/** One page of an account's orders (RFC 8555 §7.1.2.1). step-ca gives the array by itself. */
export const OrderList = z.union([
  z.array(url),
  z.object({ orders: z.array(url).nullish() }).transform(({ orders }) => orders ?? []),
]);

/** An order (RFC 8555 §7.1.3). */
export const ServerOrder = z.object({
  status: z.enum(["pending", "ready", "processing", "valid", "invalid", "expired", "deactivated"]),
  identifiers: z.array(identifier).default([]),
  authorizations: z.array(url).default([]),
  finalize: url.optional(),
  certificate: z.string().optional(),
  profile: z.string().optional(),
  error: AcmeProblem.nullish(),
});
export type ServerOrder = z.infer<typeof ServerOrder>;

/** One way to prove control of an identifier (RFC 8555 §7.1.5). */
export const ServerChallenge = z.object({
  type: z.string(),
  url,
  status: z.string().optional(),
  token: z.string().optional(),
  error: AcmeProblem.nullish(),
});
export type ServerChallenge = z.infer<typeof ServerChallenge>;

/** An authorization (RFC 8555 §7.1.4). */
export const Authorization = z.object({
  status: z.string(),
  identifier,
  wildcard: z.boolean().optional(),
  challenges: z.array(ServerChallenge).nullish(),
});
export type Authorization = z.infer<typeof Authorization>;

/** When the server would like a certificate renewed (RFC 9773 §4.2). */
export const RenewalInfo = z.object({
  suggestedWindow: z
    .object({ start: time, end: time })
    .refine(({ start, end }) => new Date(start) < new Date(end), "the window must end after it starts"),
  explanationURL: z.string().optional(),
});
export type RenewalInfo = z.infer<typeof RenewalInfo>;
