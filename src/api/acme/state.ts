import * as z from "zod";

/** The API group of Orders and Challenges. */
export const ACME_GROUP = "acme.cert-manager.io";

/** The states of RFC 8555, section 7.1.6, and `errored` for a failure on our side. */
export const acmeState = z.enum(["valid", "ready", "pending", "processing", "invalid", "expired", "errored"]);
