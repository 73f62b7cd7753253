import * as z from "zod";
import { issuerRef, issuerRefSelectors } from "../cert-manager/issuer-ref.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn } from "../schema/crd.js";
import { flag, text, timeField } from "../schema/fields.js";
import { solver } from "./solver.js";
import { ACME_GROUP, acmeState } from "./state.js";

const spec = z
  .object({
    issuerRef,
    type: z.enum(["HTTP-01", "DNS-01"]).describe("The type of challenge."),
    dnsName: z.string().describe("The name or address to prove control of, without `*.`."),
    wildcard: flag("Whether it is for the wildcard below that name."),
    url: z.string().describe("The challenge's URL."),
    authorizationURL: z.string().describe("The URL of the authorization that it belongs to."),
    token: z.string().describe("The challenge's token."),
    key: z.string().describe("The answer: the body to serve, or the value of the TXT record."),
    solver: solver.describe("The issuer's solver that was chosen."),
  })
  .describe("What is to be proved, and how.");

const status = z
  .object({
    state: acmeState.optional().describe("The challenge's state."),
    reason: text("Why it is in that state."),
    processing: flag("Whether it is being worked on."),
    presented: flag("Whether the answer has been put in place. It may not be visible yet."),
    presentedAt: timeField.optional().describe("When the answer was put in place."),
  })
  .describe("How far the proof has come.");

export type ChallengeSpec = z.infer<typeof spec>;
export type ChallengeStatus = z.infer<typeof status>;

/** The proof of control of one name. */
export type Challenge = Resource<ChallengeSpec, ChallengeStatus>;
export const Challenge = defineKind({
  group: ACME_GROUP,
  version: "v1",
  kind: "Challenge",
  plural: "challenges",
  namespaced: true,
  description: "The proof of control of one name. The ACME issuer makes it for an Order.",
  categories: ["cert-manager", "cert-manager-acme"],
  columns: [
    { name: "State", type: "string", jsonPath: ".status.state" },
    { name: "Domain", type: "string", jsonPath: ".spec.dnsName" },
    { name: "Reason", type: "string", jsonPath: ".status.reason", priority: 1 },
    ageColumn,
  ],
  selectableFields: issuerRefSelectors,
  spec,
  status,
});
